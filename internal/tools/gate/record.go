package gate

import (
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/policy"
)

// Outcome is how a decision ended.
type Outcome struct {
	Verdict action.Verdict
	By      string // a gate, or whoever answered
	Answer  string
	Undo    string
}

// Log returns the home's audit log.
func (g *Gate) Log() audit.Log {
	return audit.Log{Home: g.Config.Home.Dir, MaxBytes: g.Config.Audit.MaxBytes, Keep: g.Config.Audit.Keep}
}

// Record writes one line to the audit log. It is redacted whatever the settings say.
func (g *Gate) Record(actions []Action, result *Result, outcome Outcome) error {
	text, dir := g.Describe(actions)
	entry := audit.Entry{
		Time: time.Now().UTC(), Via: g.Session.Via, Session: display.Clip(g.Session.ID, 200), Dir: g.redactor().Redact(dir),
		Verdict: outcome.Verdict.String(), By: outcome.By, Answer: outcome.Answer, Undo: outcome.Undo,
	}
	if len(actions) > 0 {
		entry.Tool = string(actions[0].Kind)
	}
	// The margin keeps a secret at the cut from losing its shape.
	text = g.redactor().Redact(display.Clip(text, 2*audit.MaxCommand))
	entry.Command, entry.Cut = display.Clip(text, audit.MaxCommand), len(text) > audit.MaxCommand
	for _, f := range result.All() {
		if !slices.Contains(entry.Rules, f.Rule) {
			entry.Rules = append(entry.Rules, f.Rule)
		}
	}
	return g.Log().Append(&entry)
}

// Explain words findings for a model: what, why, and a safer form. It never
// names a setting that would unlock them.
func (g *Gate) Explain(findings []action.Finding) string {
	const most = 5
	var text strings.Builder
	strictest := action.Strictest(findings)
	shown := 0
	for _, f := range findings {
		if f.Verdict != strictest || shown == most {
			continue
		}
		if shown++; shown > 1 {
			text.WriteString("\n")
		}
		text.WriteString(f.Title + ": " + display.Visible(f.Detail) + f.Where() + ". " + f.Reason)
		if f.Safer != "" {
			text.WriteString(" Instead: " + f.Safer)
		}
	}
	return g.Redactor().Redact(text.String())
}

// Refusal words a block for a model.
func (g *Gate) Refusal(d *policy.Decision) string {
	if d.Gate == policy.Unreadable || len(d.Findings) > 0 && d.Findings[0].Unreadable {
		return "BLOCKED by herma. " + g.Explain(d.Findings) + "\nDo not send the same text again: rewrite it."
	}
	return "BLOCKED by herma. " + g.Explain(d.Findings) + "\n" + DoNotRetry
}

// DoNotRetry ends a refusal.
const DoNotRetry = "Do not retry it, reword it or reach the same end another way. If it is needed, tell the user."
