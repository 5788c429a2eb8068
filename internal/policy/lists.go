package policy

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
)

// Command is shell text with its analysis, for the user's own lists.
type Command struct {
	Text   string
	Report *shell.Report
	Home   string
}

// listed returns a finding of the rule for each pattern that matches, in any letter
// case, the tool's name, the whole command or one of its calls.
func (c *Case) listed(patterns []string, rule string) []action.Finding {
	if len(patterns) == 0 {
		return nil
	}
	var findings []action.Finding
	candidates := c.Command.candidates()
	for _, pattern := range patterns {
		f := c.Rules.Named(rule).Finding("it matches the pattern " + pattern)
		glob := word.Glob(fold(strings.TrimSpace(pattern)))
		if i := slices.IndexFunc(candidates, func(c candidate) bool { return word.Match(glob, c.text) }); i >= 0 {
			f.Span, f.Targets = candidates[i].span, []string{display.Clip(word.Show(candidates[i].text), 1024)}
			if word.HasHole(candidates[i].text) || len(candidates[i].text) > 1024 {
				f.Consent = action.Once
			}
			findings = append(findings, f)
		} else if c.Tool != nil && c.Tool.Tool != "" && namesTool(strings.TrimSpace(pattern), c.Tool) {
			f.Targets = []string{c.Tool.Tool}
			findings = append(findings, f)
		}
	}
	return findings
}

// imposed applies the lists that no mode, grant or allowlist overrules.
func (c *Case) imposed() (denied, asked []action.Finding) {
	for _, lists := range c.Imposed {
		credit := func(findings []action.Finding) []action.Finding {
			for i := range findings {
				findings[i].Detail, findings[i].Consent = findings[i].Detail+" of "+lists.Whose, action.InPerson
			}
			return findings
		}
		denied = append(denied, credit(c.listed(lists.Deny, "managed.deny"))...)
		asked = append(asked, credit(c.listed(lists.Ask, "managed.ask"))...)
	}
	return denied, asked
}

type candidate struct {
	text string
	span word.Span
}

func (c *Command) candidates() []candidate {
	if c == nil {
		return nil
	}
	var all []candidate
	add := func(text string, span word.Span) {
		text = fold(text)
		all = append(all, candidate{text, span})
		if home := fold(c.Home); len(home) > 1 && strings.Contains(text, home) {
			all = append(all, candidate{strings.ReplaceAll(text, home, "~"), span})
		}
	}
	for _, call := range c.Report.Calls {
		if call.Name == shell.Assign {
			continue
		}
		args := ""
		if len(call.Argv) > 1 {
			args = " " + word.Unglob(word.Join(call.Args(), " ").Text)
		}
		program := call.Argv[0].Text
		for i, name := range []string{program, word.Base(program), call.Name} {
			if i == 0 || name != program {
				add(name+args, call.Span)
			}
		}
	}
	whole := word.Span{End: len(c.Text)}
	add(strings.TrimSpace(c.Text), whole)
	add(strings.TrimSpace(shell.PlainForm(c.Text)), whole)
	return all
}

func fold(text string) string {
	if word.IsLiteral(text) {
		return strings.ToLower(text)
	}
	return word.Lower(text)
}

// listedAs returns the allowlist entry that covers the whole command, or "".
func (c *Command) listedAs(allowlist []string) string {
	if c == nil || len(allowlist) == 0 || shell.IsCompound(c.Text) {
		return ""
	}
	text := strings.TrimSpace(c.Text)
	for _, entry := range allowlist {
		if entry == text || strings.ContainsAny(entry, "*?[") && word.Match(word.Glob(entry), text) {
			return entry
		}
	}
	return ""
}
