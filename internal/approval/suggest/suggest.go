// Package suggest proposes allowlist entries from what has been approved before. It never proposes one that covers a loss.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/secrets"
)

// Proposal is one allowlist entry, in Hermes' JSON.
type Proposal struct {
	N        int      `json:"n"`
	Pattern  string   `json:"pattern"`
	Kind     string   `json:"kind"` // glob or class
	Count    int      `json:"count"`
	Classes  []string `json:"classes"`
	Examples []string `json:"examples"`
}

// isHarmless reports whether a rule is about an interruption, never about a loss, a secret or hidden code.
func isHarmless(rule string) bool {
	return slices.Contains([]string{
		"container.stop", "container.other-daemon", "process.stop-service", "agent.restart", "agent.detached-gateway", "code.inline",
	}, rule)
}

// nowhere is a machine whose disk is never looked at, since old commands ran on a disk that has changed.
func nowhere() *shell.Machine {
	const home = "/home/user"
	return &shell.Machine{Dir: home + "/project", Vars: map[string]string{"HOME": home}, Paths: paths.New(paths.Options{Home: home, Project: home + "/project", Remote: true})}
}

// maxPatterns bounds memory. Past it, only patterns that are already known are counted.
const maxPatterns = 20_000

// Tally counts approved commands by the entry that would cover them.
type Tally struct {
	config    *config.Config
	redactor  *secrets.Redactor
	machine   *shell.Machine
	proposals map[string]*Proposal
	safeGlobs map[string]bool
}

// NewTally returns an empty tally.
func NewTally(cfg *config.Config, redactor *secrets.Redactor) *Tally {
	return &Tally{config: cfg, redactor: redactor, machine: nowhere(), proposals: map[string]*Proposal{}, safeGlobs: map[string]bool{}}
}

// findings returns what a command still asks for, or nil if any of it could not be proposed.
func (t *Tally) findings(command string) []action.Finding {
	c := policy.Case{Command: &policy.Command{Text: command, Report: shell.Analyze(command, t.machine)}, Paths: t.machine.Paths}
	c.Findings = rules.Judge(c.Command.Report, rules.Settings{AskInlineCode: t.config.Approvals.AskInlineCode})
	if len(c.Findings) == 0 || slices.ContainsFunc(c.Findings, func(f action.Finding) bool { return !isHarmless(f.Rule) }) {
		return nil
	}
	asking := config.Config{Allowlist: t.config.Allowlist, Approvals: config.Approvals{Deny: t.config.Approvals.Deny}}
	if decision := policy.Decide(&c, &asking); decision.Verdict == action.Ask {
		return decision.Findings
	}
	return nil
}

// Add counts one approved command.
func (t *Tally) Add(command string) { t.count(command, t.findings(command)) }

func (t *Tally) count(command string, findings []action.Finding) {
	var classes []string
	for _, f := range findings {
		if class := cmp.Or(slices.Concat(f.Classes, []string{f.Rule})...); !slices.Contains(classes, class) {
			classes = append(classes, class)
		}
	}
	if len(classes) == 0 {
		return
	}
	if glob := t.globFor(command); glob != "" {
		t.note(glob, "glob", classes, command)
		return
	}
	for _, class := range classes {
		t.note(class, "class", []string{class}, command)
	}
}

func (t *Tally) note(pattern, kind string, classes []string, command string) {
	const mostExamples, longestExample = 3, 96
	p := t.proposals[pattern]
	if p == nil {
		if len(t.proposals) == maxPatterns {
			return
		}
		p = &Proposal{Pattern: strings.Clone(pattern), Kind: kind}
		t.proposals[p.Pattern] = p
	}
	p.Count++
	p.Classes = slices.Compact(slices.Sorted(slices.Values(append(p.Classes, classes...))))
	if len(p.Examples) == mostExamples {
		return
	}
	if example := strings.Clone(display.Clip(t.redactor.Redact(command), longestExample)); !slices.Contains(p.Examples, example) {
		p.Examples = append(p.Examples, example)
	}
}

// globFor returns the first two words and a star, if those words alone settle what the command does.
func (t *Tally) globFor(command string) string {
	words := strings.Fields(command)
	if len(words) < 2 || policy.IsCompound(command) || strings.Trim(words[0]+words[1], "abcdefghijklmnopqrstuvwxyz-") != "" || words[1][0] == '-' {
		return ""
	}
	prefix := words[0] + " " + words[1]
	if len(words) == 2 && len(t.findings(prefix)) > 0 {
		return prefix // a star after it would not cover the command itself
	}
	safe, known := t.safeGlobs[prefix]
	if !known && len(t.safeGlobs) < maxPatterns {
		safe = len(t.findings(prefix+" x")) > 0 && DestructiveUse(prefix+" *") == ""
		t.safeGlobs[prefix] = safe
	}
	if !safe {
		return ""
	}
	return prefix + " *"
}

// Proposals returns the most frequent entries.
func (t *Tally) Proposals(minCount, limit int) []Proposal {
	all := []Proposal{}
	for _, p := range t.proposals {
		if p.Count >= minCount {
			all = append(all, *p)
		}
	}
	slices.SortFunc(all, func(a, b Proposal) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Pattern, b.Pattern)) })
	all = all[:min(limit, len(all))]
	for i := range all {
		all[i].N = i + 1
	}
	return all
}

// DestructiveUse returns a destructive command that an allowlist entry would let through unasked, or "".
func DestructiveUse(entry string) string {
	var commands []string
	for _, r := range rules.All() {
		commands = append(commands, r.Hit...)
	}
	if strings.Contains(entry, "*") {
		for _, filler := range []string{"-v", "--force", "-rf x", "--delete", "--volumes", "rm -rf x", "-c 'rm -rf x'", "-m rimraf x"} {
			commands = append(commands, strings.ReplaceAll(entry, "*", filler))
		}
	}
	machine, cfg := nowhere(), &config.Config{Allowlist: []string{entry}}
	for _, command := range commands {
		if strings.ContainsAny(entry, "*?[") && !word.Match(word.Glob(entry), command) || command == entry {
			continue
		}
		c := policy.Case{Command: &policy.Command{Text: command, Report: shell.Analyze(command, machine)}, Paths: machine.Paths}
		c.Findings = rules.Judge(c.Command.Report, rules.Settings{})
		decision := policy.Decide(&c, cfg)
		if decision.Verdict == action.Allow && slices.ContainsFunc(c.Findings, func(f action.Finding) bool {
			return rules.Named(f.Rule).Destroys || strings.HasPrefix(f.Rule, "code.")
		}) {
			return command
		}
	}
	return ""
}
