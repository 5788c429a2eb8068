package policy

import (
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/rules"
)

// Command is shell text with its analysis, for the user's own lists.
type Command struct {
	Text   string
	Report *shell.Report
	Home   string
}

// matching returns a finding of the rule for each pattern that the whole text
// or one of its calls matches, in any letter case.
func (c *Command) matching(patterns []string, rule string) []action.Finding {
	if c == nil || len(patterns) == 0 {
		return nil
	}
	var findings []action.Finding
	candidates := c.candidates()
	for _, pattern := range patterns {
		glob := word.Glob(fold(strings.TrimSpace(pattern)))
		for _, candidate := range candidates {
			if word.Match(glob, candidate.text) {
				f := rules.Named(rule).Finding("it matches the pattern " + pattern)
				f.Span, f.Targets = candidate.span, []string{display.Clip(word.Show(candidate.text), 1024)}
				if word.HasHole(candidate.text) || len(candidate.text) > 1024 {
					f.Consent = action.Once
				}
				findings = append(findings, f)
				break
			}
		}
	}
	return findings
}

type candidate struct {
	text string
	span word.Span
}

func (c *Command) candidates() []candidate {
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
	if c == nil || len(allowlist) == 0 || IsCompound(c.Text) {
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

// IsCompound reports whether text may be more than one plain command, so that
// no pattern over it says what runs.
func IsCompound(text string) bool {
	text = strings.TrimSpace(text)
	var quote byte
	hiddenControl := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		isControl := strings.IndexByte("\n\r;&|<>`()$", c) >= 0
		switch {
		case c == '\\' && quote != '\'':
			i++
			hiddenControl = hiddenControl || i < len(text) && strings.IndexByte("\n\r;&|<>`()$", text[i]) >= 0
		case c == quote:
			quote = 0
		case quote == '"' && (c == '$' || c == '`'):
			return true
		case quote != 0:
			hiddenControl = hiddenControl || isControl
		case c == '\'' || c == '"':
			quote = c
		case c == '$' && i+1 < len(text) && strings.IndexByte("'[", text[i+1]) >= 0, isControl && c != '$':
			return true
		}
	}
	return quote != 0 || hiddenControl && takesCode(text)
}

// takesCode reports whether an option such as -c or --eval is given.
func takesCode(text string) bool {
	for field := range strings.FieldsSeq(text) {
		name, _, _ := strings.Cut(field, "=")
		short := len(name) > 1 && name[0] == '-' && name[1] != '-' && (strings.HasSuffix(name, "c") || strings.HasSuffix(name, "e"))
		if short || name == "--command" || name == "--eval" {
			return true
		}
	}
	return false
}
