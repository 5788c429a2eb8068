package tools

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/herma-guard/herma/internal/inspect"
	"github.com/herma-guard/herma/internal/inspect/paths"
	"github.com/herma-guard/herma/internal/inspect/secrets"
	"github.com/herma-guard/herma/internal/tools/gate"
)

// changes shows a person the lines that the writes in question add and remove.
// Secrets are masked, since a waiting request can be listed by anyone.
func (h *hearing) changes() string {
	const mostLines, longestLine, largestDiff = 60, 300, 1 << 20
	var lines []string
	for _, a := range h.actions {
		name := h.gate.Paths.Resolve(h.gate.Abs(cmp.Or(a.Dir, h.gate.Session.Dir), a.Text), true)
		if a.Kind != gate.Write || a.Result == nil || !h.isInQuestion(name) {
			continue
		}
		before, redactor := "", h.gate.Secrets().In(secrets.Source)
		if h.isLocal() {
			before = paths.ReadSettings(name)
		}
		if h.gate.Paths.Classify(name) == paths.ProjectEnv {
			redactor = h.gate.Secrets().In(secrets.EnvFile)
		}
		show := func(sign, text string) {
			for line := range strings.Lines(redactor.Redact(text)) {
				lines = append(lines, sign+inspect.Clip(strings.TrimRight(line, "\r\n"), longestLine))
			}
		}
		after, _ := a.Result(before)
		if len(before)+len(after) > largestDiff {
			show("+ ", after)
			continue
		}
		for _, edit := range udiff.Lines(before, after) {
			show("- ", before[edit.Start:edit.End])
			show("+ ", edit.New)
		}
	}
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], fmt.Sprintf("… and %d more lines, which are not shown", len(lines)-mostLines))
	}
	return strings.Join(lines, "\n")
}

func (h *hearing) isInQuestion(name string) bool {
	return slices.ContainsFunc(h.result.Findings, func(f inspect.Finding) bool { return slices.Contains(f.Targets, name) })
}

// digest stands for the content that some actions would write, so that an answer binds to it too.
func digest(actions []gate.Action) string {
	sum, writes := sha256.New(), false
	for _, a := range actions {
		if a.Kind == gate.Write {
			writes = writes || a.Content != ""
			fmt.Fprintf(sum, "%d:%s", len(a.Content), a.Content)
		}
	}
	if !writes {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}
