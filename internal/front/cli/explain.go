package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/policy"
)

// analysis is the report that the rules saw, for a person.
type analysis struct {
	Calls   []string `json:"calls"`
	Effects []string `json:"effects"`
	Gaps    []string `json:"gaps"`
}

func explain(report *shell.Report, redact func(string) string) *analysis {
	a := &analysis{Calls: []string{}, Effects: []string{}, Gaps: []string{}}
	add := func(list *[]string, text string, site *shell.Site) {
		const most, longest = 500, 300
		if text = display.Clip(redact(word.Show(text)), longest) + describeSite(site); len(*list) < most && !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	for _, call := range report.Calls {
		if call.Name != shell.Assign {
			add(&a.Calls, describeCall(call), &call.Site)
		}
	}
	for i := range report.Effects {
		if e := &report.Effects[i]; e.Kind != programs.Mention {
			add(&a.Effects, describeEffect(e), &e.Site)
		}
	}
	for i := range report.Gaps {
		add(&a.Gaps, report.Gaps[i].Reason, &report.Gaps[i].Site)
	}
	return a
}

func describeCall(call *shell.Call) string {
	words := make([]string, len(call.Argv))
	for i, arg := range call.Argv {
		if words[i] = arg.Text; arg.Text == "" || strings.ContainsAny(arg.Text, " \n\t") {
			words[i] = programs.Quote(arg.Text)
		}
	}
	text := strings.Join(words, " ") + "  [in " + call.Dir + "]"
	if call.Via != nil {
		text += " [through " + call.Via.Name + "]"
	}
	return text
}

func describeEffect(e *shell.Effect) string {
	switch {
	case e.Kind == programs.InlineCode && e.Language == 0:
		return e.Kind.String() + " (shell)"
	case e.Kind == programs.InlineCode:
		return e.Kind.String() + " (" + e.Language.String() + ")"
	case !e.Kind.OnFile():
		return e.Kind.String() + " " + e.Target.Text
	case e.Tree && e.Narrowed:
		return e.Kind.String() + " " + e.Real + " (what a filter picks below it)"
	case e.Tree:
		return e.Kind.String() + " " + e.Real + " (with all below it)"
	}
	return e.Kind.String() + " " + e.Real
}

func describeSite(site *shell.Site) string {
	text := ""
	if site.Host != "" {
		text += " [on " + site.Host + "]"
	}
	if site.Script != nil {
		text += fmt.Sprintf(" [%s:%d]", word.Show(site.Script.Path), site.Line)
	}
	return text
}

func (a *analysis) print(out io.Writer, style prompt.Style) {
	for i, lines := range [][]string{a.Calls, a.Effects, a.Gaps} {
		if len(lines) > 0 {
			fmt.Fprintf(out, "\n%s\n", style.Bold([]string{"Calls", "Effects", "Not understood"}[i]))
		}
		for _, line := range lines {
			fmt.Fprintln(out, "  "+display.Visible(line))
		}
	}
}

func describeGate(gate policy.Gate) string {
	return map[policy.Gate]string{
		policy.Floor:       "the floor, which holds in every mode",
		policy.DenyList:    "approvals.deny",
		policy.Denied:      "an earlier denial in this session",
		policy.Unreadable:  "the rule that unreadable text never runs unasked",
		policy.Isolation:   "the backend's isolation",
		policy.Yolo:        "yolo mode",
		policy.ModeOff:     "approvals.mode: off",
		policy.Unwatched:   "the mode for sessions without a person",
		policy.NoFindings:  "no rule matched",
		policy.NothingLost: "the disk, which shows that nothing is lost",
		policy.Masking:     "masking, which hides the secrets that it shows",
		policy.Granted:     "grants that cover every finding",
		policy.Open:        "findings that no grant covers: a person has to answer",
	}[gate]
}

// sourcesOf returns where the settings and the rules that decided are written.
func sourcesOf(c *guard.Case) (sources []string) {
	add := func(source string) {
		if source != "" && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	for _, f := range c.Findings {
		if f.Verdict == c.Verdict {
			add(f.Source)
		}
	}
	if c.Verdict != action.Allow {
		return sources
	}
	for _, cleared := range c.Cleared {
		add(cleared.At)
	}
	if c.Decision.Gate == policy.ModeOff {
		add(c.Gate.Config.OriginOf("approvals.mode").Source)
	}
	return sources
}
