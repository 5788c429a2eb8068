package session

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/secrets"
)

const mostLines, longestLine = 60, 300

// changes shows a person the lines that the writes in question add and remove.
// Secrets are masked, since a waiting request can be listed by anyone.
func changes(c *guard.Case) string {
	var shown excerpt
	for _, a := range c.Call.Actions {
		name := c.Gate.Paths.Resolve(c.Gate.Abs(cmp.Or(a.Dir, c.Gate.Session.Dir), a.Text), true)
		if a.Kind != action.Write || a.Result == nil || !slices.ContainsFunc(c.Findings, func(f action.Finding) bool { return slices.Contains(f.Targets, name) }) {
			continue
		}
		before, redactor := "", c.Gate.Secrets().In(secrets.Source)
		if c.Gate.Session.Place == nil {
			before = paths.ReadSettings(name)
		}
		if c.Gate.Paths.Is(name, paths.ProjectEnv) || secrets.IsSecretFile(filepath.Base(name)) {
			redactor = c.Gate.Secrets().In(secrets.EnvFile)
		}
		if after, known := a.Result(before); known || strings.HasPrefix(after, before) {
			shown.diff(before, after, redactor)
		} else {
			shown.lines = append(shown.lines, "(the change does not fit the file as it is)")
		}
	}
	if shown.omitted > 0 {
		shown.lines = append(shown.lines, fmt.Sprintf("… and %d more lines, which are not shown", shown.omitted))
	}
	var passwords secrets.Passwords
	text := strings.Join(shown.lines, "\n")
	passwords.InText(text)
	return passwords.Mask(text)
}

// excerpt is the first lines of some changes.
type excerpt struct {
	lines   []string
	omitted int
}

// diff redacts each text whole, since a line from the middle of a key does not look like one.
func (e *excerpt) diff(before, after string, redactor *secrets.Redactor) {
	const largest = 1 << 20
	edits := []udiff.Edit{{End: len(before), New: after}}
	if len(before)+len(after) <= largest {
		edits = udiff.Lines(before, after)
	}
	maskedBefore, maskedAfter := redactor.Redact(before), redactor.Redact(after)
	for _, edit := range edits {
		e.add("- ", before[edit.Start:edit.End], maskedBefore)
		e.add("+ ", edit.New, maskedAfter)
	}
}

func (e *excerpt) add(sign, text, masked string) {
	for line := range strings.Lines(text) {
		if len(e.lines) >= mostLines {
			e.omitted++
			continue
		}
		e.lines = append(e.lines, sign+display.Clip(strings.TrimRight(counterpart(line, masked), "\r\n"), longestLine))
	}
}

// counterpart returns what has become of a line in the masked form of its text.
func counterpart(line, masked string) string {
	best, longest := secrets.Placeholder, 0
	for candidate := range strings.Lines(masked) {
		if candidate == line {
			return line
		}
		if start := secrets.IndexPlaceholder(candidate); start > longest && strings.HasPrefix(line, candidate[:start]) {
			best, longest = candidate, start
		}
	}
	return best
}

// digest stands for the content that a call would write or send, so that an answer binds to it too.
func digest(call *action.Call) string {
	sum, writes := sha256.New(), call.Opaque
	if call.Opaque {
		fmt.Fprintf(sum, "%q %q %q", call.Server, call.Tool, call.Arguments)
	}
	for _, a := range call.Actions {
		if a.Kind == action.Write {
			writes = writes || a.Content != ""
			fmt.Fprintf(sum, "%d:%s", len(a.Content), a.Content)
		}
	}
	if !writes {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}
