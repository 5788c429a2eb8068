package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/setting"
)

// workspace is the files of the session's backend, with the gate that guards them.
type workspace struct {
	disk
	gate *gate.Gate
}

func (u *use) workspace(ctx context.Context) (*workspace, error) {
	current, err := u.Gate()
	if err != nil {
		return nil, err
	}
	if current.Config.Terminal.Backend == setting.BackendLocal {
		return &workspace{disk: localDisk{}, gate: current}, nil
	}
	p, current, err := u.connect(ctx)
	if err != nil {
		return nil, err
	}
	return &workspace{disk: remoteDisk{p.Backend}, gate: current}, nil
}

// locate returns where a path really leads, and the actions that have to be allowed for it.
func (w *workspace) locate(ctx context.Context, a action.Action) (resolved string, actions []action.Action, err error) {
	a.Text = w.gate.Abs(w.gate.Session.Dir, a.Text)
	if a.Text == "" || strings.Contains(a.Text, "\x00") {
		return "", nil, errors.New("the path is empty, or holds a NUL")
	}
	if resolved, err = w.resolve(ctx, a.Text); err != nil {
		return "", nil, err
	}
	// The resolved path is the one that is opened, so it is judged by itself too.
	if actions = []action.Action{a}; resolved != word.Abs("/", a.Text) {
		a.Text = resolved
		actions = append(actions, a)
	}
	return resolved, actions, nil
}

// redactorFor masks what a model may not see of a file.
func redactorFor(current *gate.Gate, name string) *secrets.Redactor {
	if current.Paths.Is(name, paths.ProjectEnv) || secrets.IsSecretFile(word.Base(name)) {
		return current.Redactor().In(secrets.EnvFile)
	}
	return current.Redactor().In(secrets.Source)
}

// textFile is a file's text with LF line ends, and how it was saved.
type textFile struct {
	text      string
	crlf, bom bool
}

const byteOrderMark = "\uFEFF"

func decodeText(data []byte) (textFile, error) {
	if isBinary(data) {
		return textFile{}, errors.New("it is a binary file")
	}
	if !utf8.Valid(data) {
		return textFile{}, errors.New("it is not valid UTF-8; convert it with iconv first")
	}
	var file textFile
	file.text, file.bom = strings.CutPrefix(string(data), byteOrderMark)
	// A file with mixed line ends stays as it is, so that no line changes unasked.
	if crlf := strings.Count(file.text, "\r\n"); crlf > 0 && crlf == strings.Count(file.text, "\n") {
		file.text, file.crlf = strings.ReplaceAll(file.text, "\r\n", "\n"), true
	}
	return file, nil
}

// encode returns text as this file would have saved it.
func (f textFile) encode(text string) []byte {
	if f.crlf {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	}
	if f.bom && !strings.HasPrefix(text, byteOrderMark) {
		text = byteOrderMark + text
	}
	return append([]byte{}, text...)
}

func (w *workspace) readText(ctx context.Context, name string) (textFile, error) {
	data, err := w.read(ctx, name)
	if err != nil {
		return textFile{}, fileError(name, err)
	}
	file, err := decodeText(data)
	return file, fileError(name, err)
}

func fileError(name string, err error) error {
	var located *fs.PathError
	if errors.As(err, &located) {
		err = located.Err
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", display.Visible(name), err)
}

type readArgs struct {
	Path   string `json:"path" jsonschema:"The file."`
	Offset int    `json:"offset,omitempty" jsonschema:"The first line, from 1."`
	Limit  int    `json:"limit,omitempty" jsonschema:"How many lines. There is a limit, usually 2000."`
}

type readResult struct {
	Content    string `json:"content"`
	TotalLines int    `json:"total_lines"`
	Truncated  bool   `json:"truncated,omitempty"`
	Hint       string `json:"hint,omitempty"`
}

func (u *use) readFile(ctx context.Context, args readArgs) (readResult, error) {
	if args.Offset < 0 || args.Limit < 0 {
		return readResult{}, errors.New("offset and limit cannot be negative")
	}
	w, err := u.workspace(ctx)
	if err != nil {
		return readResult{}, err
	}
	resolved, actions, err := w.locate(ctx, action.Action{Kind: action.Read, Text: args.Path})
	if err == nil {
		err = u.admit(ctx, u.Session, actions...)
	}
	if err != nil {
		return readResult{}, err
	}
	file, err := w.readText(ctx, resolved)
	if err != nil {
		return readResult{}, err
	}
	// The whole file is redacted, since a page can start inside a private key.
	text := u.admitted.Gate.RedactorFor(u.admitted.Call).Redact(file.text)
	limits := &w.gate.Config.Limits
	return page(text, max(1, args.Offset), min(cmp.Or(args.Limit, limits.Lines), limits.Lines), limits.LineLength, w.gate.Config.FileReadMaxChars), nil
}

func page(text string, first, count, width, room int) readResult {
	var result readResult
	var out strings.Builder
	for line := range strings.Lines(text) {
		result.TotalLines++
		number := result.TotalLines
		if number < first || result.Truncated {
			continue
		}
		if body := strings.TrimSuffix(line, "\n"); width > 0 && utf8.RuneCountInString(body) > width {
			line = string([]rune(body)[:width]) + "... [truncated]" + line[len(body):]
		}
		if result.Truncated = number >= first+count || out.Len() > 0 && out.Len()+len(line) > room; result.Truncated {
			result.Hint = fmt.Sprintf("The output is truncated; go on with offset %d.", number)
			continue
		}
		if len(line) > room {
			line, result.Truncated = display.Clip(line, room), true
			result.Hint = fmt.Sprintf("Line %d is truncated at %d characters; go on with offset %d.", number, room, number+1)
		}
		fmt.Fprintf(&out, "%d|%s", number, line)
	}
	result.Content = out.String()
	return result
}
