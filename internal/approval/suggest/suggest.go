// Package suggest proposes allowlist entries from what has been approved before. It never proposes one that covers a loss.
package suggest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/policy"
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

// nowhere decides as on a machine whose disk is never looked at, since old commands ran on a disk
// that has changed. Of the user's settings, only those given count.
func nowhere(allowlist []string, approvals config.Approvals) func(command string) policy.Decision {
	const home = "/home/user"
	g := gate.New(&config.Config{Allowlist: allowlist, Approvals: approvals}, gate.Session{Dir: home + "/project", Place: &gate.Place{Home: home}})
	return func(command string) policy.Decision {
		decision, _ := g.Decide(context.Background(), action.Command(command), nil) // only a stored session can fail to load
		return decision
	}
}

// maxPatterns bounds memory. Past it, only patterns that are already known are counted.
const maxPatterns = 20_000

// Tally counts approved commands by the entry that would cover them.
type Tally struct {
	redactor  *secrets.Redactor
	decide    func(command string) policy.Decision
	proposals map[string]*Proposal
	safeGlobs map[string]bool
}

// NewTally returns an empty tally.
func NewTally(cfg *config.Config) *Tally {
	decide := nowhere(cfg.Allowlist, config.Approvals{Deny: cfg.Approvals.Deny, AskInlineCode: cfg.Approvals.AskInlineCode})
	return &Tally{redactor: cfg.Redactor(), decide: decide, proposals: map[string]*Proposal{}, safeGlobs: map[string]bool{}}
}

// findings returns what a command still asks for, or nil if any of it could not be proposed.
func (t *Tally) findings(command string) []action.Finding {
	decision := t.decide(command)
	if decision.Verdict != action.Ask || slices.ContainsFunc(decision.All(), func(f action.Finding) bool { return !f.Traits.Has(action.OnlyInterrupts) }) {
		return nil
	}
	return decision.Findings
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
	if len(words) < 2 || shell.IsCompound(command) || strings.Trim(words[0]+words[1], "abcdefghijklmnopqrstuvwxyz-") != "" || words[1][0] == '-' {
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
	commands := []string{entry}
	destroys := map[string]bool{}
	for _, r := range gate.Rules() {
		commands, destroys[r.ID] = append(commands, r.Hit...), r.Destroys
	}
	if strings.Contains(entry, "*") {
		for _, filler := range []string{"", "-v", "--force", "-rf x", "--delete", "--volumes", "rm -rf x", "-c 'rm -rf x'", "-m rimraf x"} {
			commands = append(commands, strings.ReplaceAll(entry, "*", filler))
		}
	}
	decide := nowhere([]string{entry}, config.Approvals{})
	for _, command := range commands {
		if strings.ContainsAny(entry, "*?[") && !word.Match(word.Glob(entry), command) {
			continue
		}
		decision := decide(command)
		if decision.Verdict == action.Allow && slices.ContainsFunc(decision.All(), func(f action.Finding) bool {
			return destroys[f.Rule] || f.Traits.Has(action.HidesCode)
		}) {
			return command
		}
	}
	return ""
}
