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
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/scan/content"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/tools/gate"
)

// ContextFile is a file of instructions as a model may see it.
type ContextFile struct {
	Path    string
	Text    string // a notice in its place, if it was blocked
	Blocked bool
}

// ContextFiles returns the home's SOUL.md and the project's instructions, scanned, redacted and cut to size.
func (g *Guard) ContextFiles(ctx context.Context) ([]ContextFile, error) {
	current, err := g.Gate()
	if err != nil {
		return nil, err
	}
	dir, home := g.options.Session.Dir, current.Config.Home
	host := gate.New(current.Config, gate.Session{Dir: dir})
	var files []ContextFile
	for _, name := range append([]string{filepath.Join(home.Dir, "SOUL.md")}, content.FindContextFiles(dir, cmp.Or(host.Paths.Project, dir))...) {
		text, err := readContextFile(ctx, host, name)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				g.notice("warning: not loaded: " + fileError(name, err).Error())
			}
			continue
		}
		text, loaded := g.screen(current, name, text)
		text = current.Redactor().In(secrets.Source).Redact(text)
		files = append(files, ContextFile{Path: name, Text: content.Shorten(text, current.Config.ContextFileMaxChars), Blocked: !loaded})
	}
	return files, nil
}

func readContextFile(ctx context.Context, host *gate.Gate, name string) (string, error) {
	resolved := paths.Resolve(name, true)
	if len(rules.JudgeRead(host.Paths, resolved, false)) > 0 || host.Paths.Classify(resolved) == paths.ProjectEnv {
		return "", errors.New("it is a link to a file of secrets")
	}
	data, err := localDisk{}.read(ctx, resolved)
	if err != nil {
		return "", err
	}
	return content.Decode(data)
}

// screen returns text, or the notice that takes its place. It tells the person of a block.
func (g *Guard) screen(current *gate.Gate, name, text string) (shown string, loaded bool) {
	hits := content.Scan(text)
	if len(hits) == 0 || slices.Contains(current.Config.Security.TrustedFiles, content.Digest(text)) {
		return text, true
	}
	var reasons []string
	for _, hit := range hits[:min(3, len(hits))] {
		reasons = append(reasons, fmt.Sprintf("line %d %s", hit.Line, hit.Reason))
	}
	g.notice(fmt.Sprintf("%s was not loaded: %s. If you have read it and trust it: herma trust %s",
		display.Visible(name), strings.Join(reasons, "; "), display.Visible(programs.Quote(name))))
	return content.Notice(filepath.Base(name), hits), false
}
