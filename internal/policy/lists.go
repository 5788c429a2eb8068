package policy

import (
	"iter"
	"slices"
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

	isCompound bool
	plain      map[word.Span][]string // by statement, once asked for
}

// denied returns the refusals of the strongest list that has any.
func (c *Case) denied() []action.Finding {
	var denied []action.Finding
	for _, lists := range c.Imposed {
		denied = append(denied, c.imposed(&lists, lists.Deny, Denies, "managed.deny")...)
	}
	if denied != nil {
		return denied
	}
	return c.own(c.Deny, Denies, "user.deny", "project.deny")
}

// withAsked returns the findings, with those of the lists to ask about. A list that names a finding's rule insists on it.
func (c *Case) withAsked() []action.Finding {
	findings := slices.Clone(c.Findings)
	for i := range findings {
		f := &findings[i]
		if at := slices.Index(c.Ask, f.Rule); at >= 0 {
			f.Traits = f.Traits&^action.Recoverable | action.Insistent | action.NeedsPerson
			f.Consent, f.Source = min(f.Consent, action.ByTarget), c.origin(Asks, at).Source
		}
	}
	var asked []action.Finding
	for _, lists := range c.Imposed {
		asked = append(asked, c.imposed(&lists, lists.Ask, Asks, "managed.ask")...)
	}
	if asked == nil {
		asked = c.own(c.Ask, Asks, "user.ask", "project.ask")
	}
	return append(findings, asked...)
}

// own applies a list of the user's, which holds the project's entries too.
func (c *Case) own(patterns []string, list List, usersRule, projectsRule string) (findings []action.Finding) {
	for i, found := range c.listed(patterns, list == Denies) {
		origin, rule := c.origin(list, i), usersRule
		if origin.Project != "" {
			rule = projectsRule
		}
		findings = append(findings, found.as(c.Rules.Named(rule), origin.Source))
	}
	return findings
}

// imposed applies a list that no mode, grant or allowlist overrules.
func (c *Case) imposed(lists *Imposed, patterns []string, list List, rule string) (findings []action.Finding) {
	for i, found := range c.listed(patterns, true) {
		f := found.as(c.Rules.Named(rule), "")
		if f.Detail, f.Consent = f.Detail+" of "+lists.Whose, action.InPerson; lists.Source != nil {
			f.Source = lists.Source(list, i)
		}
		findings = append(findings, f)
	}
	return findings
}

// listing is what an entry of a list has matched.
type listing struct {
	detail, target string
	span           word.Span
	unknown        bool
}

func (l listing) as(rule *rules.Rule, source string) action.Finding {
	f := rule.Finding(l.detail)
	f.Span, f.Targets, f.Source = l.span, []string{l.target}, source
	if l.unknown {
		f.Consent = action.Once
	}
	return f
}

// listed yields each pattern that matches, in any letter case, the tool's name, the whole command
// or one of its calls. With byRule it also yields one that is the id of a finding's rule.
func (c *Case) listed(patterns []string, byRule bool) iter.Seq2[int, listing] {
	return func(yield func(int, listing) bool) {
		if len(patterns) == 0 {
			return
		}
		candidates := c.Command.candidates()
		for i, pattern := range patterns {
			if found, ok := c.match(strings.TrimSpace(pattern), candidates, byRule); ok && !yield(i, found) {
				return
			}
		}
	}
}

func (c *Case) match(pattern string, candidates []candidate, byRule bool) (listing, bool) {
	const longest = 1024
	if i := slices.IndexFunc(c.Findings, func(f action.Finding) bool { return f.Rule == pattern && !f.Traits.Has(action.Careful) }); i >= 0 && byRule {
		f := &c.Findings[i]
		return listing{detail: f.Detail + " comes under the rule " + f.Rule, target: f.Detail, span: f.Span}, true
	}
	found, glob := listing{detail: "it matches the pattern " + pattern}, word.Glob(fold(pattern))
	if i := slices.IndexFunc(candidates, func(c candidate) bool { return word.Match(glob, c.text) }); i >= 0 {
		text := candidates[i].text
		found.span, found.target, found.unknown = candidates[i].span, display.Clip(word.Show(text), longest), word.HasHole(text) || len(text) > longest
		return found, true
	}
	if c.Tool == nil || c.Tool.Tool == "" {
		return found, false
	}
	found.target = c.Tool.Tool
	return found, namesTool(pattern, c.Tool)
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

// statementOf returns the spellings of the plain command that an allowlist entry has to match to cover a finding.
// Beside others, a command is not covered if they feed it, nor for what its redirections do.
func (c *Command) statementOf(f *action.Finding) []string {
	if c == nil {
		return nil
	}
	if c.plain == nil {
		c.plain, c.isCompound = map[word.Span][]string{}, shell.IsCompound(c.Text)
	}
	if c.isCompound && f.Program == "" {
		return nil
	}
	if _, known := c.plain[f.Span]; !known {
		command := strings.TrimSpace(c.Text)
		if c.isCompound {
			command = c.plainAt(f.Span)
		}
		c.plain[f.Span] = []string{command, shell.Unwrapped(command)}
	}
	return c.plain[f.Span]
}

func (c *Command) plainAt(span word.Span) string {
	calls := c.Report.CallsAt(span)
	isFed := func(call *shell.Call) bool { return call.Via == nil && call.Script == nil && call.Piped }
	if len(calls) == 0 || span.End > len(c.Text) || slices.ContainsFunc(calls, isFed) {
		return ""
	}
	if command, ok := shell.Alone(c.Text[span.Start:span.End]); ok {
		return command
	}
	return ""
}

func coversCommand(entry string, spellings []string) bool {
	return slices.ContainsFunc(spellings, func(command string) bool {
		return command != "" && (entry == command || strings.ContainsAny(entry, "*?[") && word.Match(word.Glob(entry), command))
	})
}
