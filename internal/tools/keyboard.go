package tools

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/secrets"
)

// maxTyped bounds what is remembered of one shell, since each line is judged after all before it.
const maxTyped = 256 << 10

// keyboard is a background process's input. What is typed into a shell or an
// interpreter is held back until it is whole, and judged before it is sent.
type keyboard struct {
	keys *io.PipeWriter
	dir  string
	pty  bool
	// use is given the redactor for a command, before that is sent.
	use func(*secrets.Redactor)

	mu      sync.Mutex
	readers []reader // in the order in which they were started
	held    string
}

// reader is a shell or an interpreter that may be reading the input.
type reader struct {
	language   inline.Language // zero for a shell
	earlier    string
	unfinished string // the lines of a command that a shell would still be waiting on
}

func (k *keyboard) attach(keys *io.PipeWriter, allowed *job, pty bool) {
	k.keys, k.dir, k.pty = keys, allowed.dir, pty
	k.notice(allowed.admitted.Call.Reports)
}

// notice adds the readers that a command starts.
func (k *keyboard) notice(reports []*shell.Report) {
	for _, report := range reports {
		for _, e := range report.Effects {
			if (e.Kind == programs.OpenShell || e.Kind == programs.UnknownCode) &&
				!slices.ContainsFunc(k.readers, func(r reader) bool { return r.language == e.Language }) {
				k.readers = append(k.readers, reader{language: e.Language})
			}
		}
		for _, call := range report.Calls {
			// With -i, an interpreter reads on after its script. A multiplexer opens a shell.
			code, known := programs.Interpreter(call.Name)
			interactive := known && len(call.Argv) > 1 && call.Argv[1].Text == "-i" || call.Name == "tmux" || call.Name == "screen"
			if interactive && !slices.ContainsFunc(k.readers, func(r reader) bool { return r.language == code.Language }) {
				k.readers = append(k.readers, reader{language: code.Language})
			}
		}
	}
}

func (k *keyboard) enter(ctx context.Context, u *use, data string) (note string, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.readers) == 0 {
		return "", k.send(ctx, data)
	}
	if data == "\x03" || data == "\x04" {
		return "", k.press(ctx, data)
	}
	text := k.held + strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(data)
	k.held = ""
	if err := k.refuseEditing(text); err != nil {
		return "", err
	}
	whole := text[:strings.LastIndexByte(text, '\n')+1]
	if k.readers[len(k.readers)-1].language == 0 && shell.IsIncomplete(whole) {
		whole = ""
	}
	if whole != "" {
		if err := k.judgeAndSend(ctx, u, whole); err != nil {
			return "", err
		}
	}
	if k.held = text[len(whole):]; k.held != "" {
		note = "Part of the input is held back until its line or command is complete."
	}
	return note, nil
}

// press sends Ctrl-C or Ctrl-D. Without a terminal it would be text, and change how the next line is read.
func (k *keyboard) press(ctx context.Context, key string) error {
	if k.held = ""; !k.pty {
		return errors.New("the process has no terminal, so Ctrl-C and Ctrl-D do nothing; use the action kill or close")
	}
	err := k.send(ctx, key)
	// A line editor that is being interrupted drops what it has read, which could be the first half of the next line.
	time.Sleep(300 * time.Millisecond)
	return err
}

// closeInput judges and sends a last line that has no line end, and then ends the input.
func (k *keyboard) closeInput(ctx context.Context, u *use) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var err error
	if k.held != "" {
		err, k.held = k.judgeAndSend(ctx, u, k.held+"\n"), ""
	}
	return errors.Join(err, k.keys.Close())
}

// refuseEditing stops keys with which a line editor would run other text than was typed.
func (k *keyboard) refuseEditing(text string) error {
	if len(text) > maxTyped {
		return errors.New("the input is longer than 256 KiB; put it in a file")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && (r != '\t' || k.pty) || r == 0x7f }) {
		return errors.New("control characters cannot be typed into a shell or an interpreter, except Ctrl-C and Ctrl-D by themselves")
	}
	if k.readers[0].language == 0 && recallsHistory(text) {
		return errors.New("history expansion with ! or ^ cannot be judged; put the ! in single quotes, or write the command out")
	}
	return nil
}

func recallsHistory(text string) bool {
	var quote byte
	for i := 0; i+1 < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case c == '^' && (i == 0 || text[i-1] == '\n'),
			c == '!' && quote != '\'' && !strings.ContainsAny(text[i+1:i+2], " \t\n=(\"") && (i == 0 || !strings.ContainsAny(text[i-1:i], "$[{")):
			return true
		}
	}
	return false
}

// judgeAndSend judges text for every reader, since there is no telling which of them has ended.
func (k *keyboard) judgeAndSend(ctx context.Context, u *use, text string) error {
	var actions []action.Action
	after := slices.Clone(k.readers)
	for i, r := range k.readers {
		if len(r.earlier) > maxTyped {
			return errors.New("more than 256 KiB has been typed into this process; start a new one")
		}
		a := action.Action{Kind: action.Shell, Text: text, Dir: k.dir, Earlier: r.earlier}
		if r.language != 0 {
			a.Kind, a.Language = action.Code, r.language
		} else if i < len(k.readers)-1 {
			if a.Text, after[i].unfinished = r.commandsIn(text); a.Text == "" {
				continue
			}
		}
		after[i].earlier += a.Text
		actions = append(actions, a)
	}
	typed := &use{Toolbox: u.Toolbox, tool: u.tool, arguments: u.arguments, lingers: true}
	if err := typed.admit(ctx, u.Session, actions...); err != nil {
		return err
	}
	k.use(typed.admitted.Gate.RedactorFor(typed.admitted.Call))
	k.readers = after
	k.notice(typed.admitted.Call.Reports)
	return k.send(ctx, text)
}

// commandsIn returns what a shell would run of lines that are most likely for an interpreter
// that it started, and the command that it would be in the middle of afterwards.
func (r *reader) commandsIn(text string) (commands, unfinished string) {
	const longest = 16 << 10 // past it, the unfinished command is judged as unreadable
	var all strings.Builder
	runs := func(command string) bool { return !shell.IsIncomplete(command) && !shell.IsRejected(command) }
	unfinished = r.unfinished
	for line := range strings.Lines(text) {
		if unfinished != "" && runs(line) { // bash may have given up on the earlier lines
			all.WriteString(line)
		}
		switch unfinished += line; {
		case len(unfinished) <= longest && shell.IsIncomplete(unfinished):
			continue
		case !shell.IsRejected(unfinished):
			all.WriteString(unfinished)
		}
		unfinished = ""
	}
	return all.String(), unfinished
}

func (k *keyboard) send(ctx context.Context, text string) error {
	const patience = 10 * time.Second
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stop := context.AfterFunc(limited, func() { k.keys.CloseWithError(io.EOF) })
	defer stop()
	if _, err := io.WriteString(k.keys, text); err != nil {
		return errors.Join(errors.New("the process does not take input"), err)
	}
	return nil
}
