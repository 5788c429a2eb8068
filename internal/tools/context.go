package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/scan/content"
	"github.com/herma-guard/herma/internal/secrets"
)

// ContextFile is a file of instructions as a model may see it.
type ContextFile struct {
	Path    string
	Text    string // a notice in its place, if it was blocked
	Blocked bool
}

// ContextFiles returns the home's SOUL.md and the project's instructions, scanned, redacted and cut to size.
func (t *Toolbox) ContextFiles(ctx context.Context) ([]ContextFile, error) {
	current, err := t.Host.Gate()
	if err != nil {
		return nil, err
	}
	dir, home := t.options.Session.Dir, current.Config.Home
	var files []ContextFile
	for _, name := range append([]string{filepath.Join(home.Dir, "SOUL.md")}, content.FindContextFiles(dir, cmp.Or(current.Paths.Project, dir))...) {
		text, err := readContextFile(ctx, current, name)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				t.Notice("warning: not loaded: " + fileError(name, err).Error())
			}
			continue
		}
		text, loaded := t.screen(current, name, text)
		text = current.Redactor().In(secrets.Source).Redact(text)
		files = append(files, ContextFile{Path: name, Text: content.Shorten(text, current.Config.ContextFileMaxChars), Blocked: !loaded})
	}
	return files, nil
}

func readContextFile(ctx context.Context, host *gate.Gate, name string) (string, error) {
	resolved := paths.Resolve(name, true)
	if !host.MayShow(resolved) || host.Paths.Is(resolved, paths.ProjectEnv) {
		return "", errors.New("it is a link to a file of secrets")
	}
	data, err := localDisk{}.read(ctx, resolved)
	if err != nil {
		return "", err
	}
	return content.Decode(data)
}

// screen returns text, or the notice that takes its place. It tells the person of a block.
func (t *Toolbox) screen(current *gate.Gate, name, text string) (shown string, loaded bool) {
	hits := content.Scan(text)
	if len(hits) == 0 || slices.Contains(current.Config.Security.TrustedFiles, content.Digest(text)) {
		return text, true
	}
	var reasons []string
	for _, hit := range hits[:min(3, len(hits))] {
		reasons = append(reasons, fmt.Sprintf("line %d %s", hit.Line, hit.Reason))
	}
	t.Notice(fmt.Sprintf("%s was not loaded: %s. If you have read it and trust it: herma trust %s",
		display.Visible(name), strings.Join(reasons, "; "), display.Visible(programs.Quote(name))))
	return content.Notice(filepath.Base(name), hits), false
}
