package gate

import (
	"cmp"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
)

// explain words findings for a model: what, why, and a safer form. It never
// names a setting that would unlock them.
func (g *Gate) explain(findings []action.Finding) string {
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

// Refusal words a refusal for a model. Why and advice are "" if the findings say it all.
func (g *Gate) Refusal(findings []action.Finding, why, advice string) string {
	if by := g.Config.Approvals.RequiredBy; by != nil && why != "" {
		why += " Approval is required by " + by.String() + "."
	}
	if why != "" {
		why = g.Redactor().Redact(why) + "\n"
	} else if len(findings) > 0 && findings[0].Traits.Has(action.Unreadable) {
		advice = "Do not send the same text again: rewrite it."
	}
	return "BLOCKED by herma. " + why + g.explain(findings) + "\n" + cmp.Or(advice, action.DoNotRetry)
}

// nameUnknown words the parts of findings that only running would show.
func nameUnknown(findings []action.Finding) {
	for i := range findings {
		f := &findings[i]
		if detail := word.Elide(f.Detail); detail != f.Detail {
			f.Detail = detail + " (" + word.Ellipsis + " is not known until it runs)"
		}
		f.Targets = mapped(f.Targets, word.Elide)
	}
}
