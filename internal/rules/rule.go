// Package rules says which calls, effects and gaps of a command matter. A rule
// sees only what the shell package has evaluated, never text or a syntax tree.
package rules

import (
	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules/pack"
	"github.com/herma-guard/herma/internal/rules/wording"
)

// Rule is one kind of danger. Its ID is stable, since grants are stored under it.
type Rule struct {
	ID     string
	Title  string
	Reason string
	Safer  string
	Floor  bool // refused in every mode; any other rule asks
	// Destroys says that "always" covers the same targets only, not the whole class.
	Destroys bool
	Traits   action.Traits
	// InSkill is what a match means in a stranger's skill, if it is more than a loss.
	InSkill Threat
	// Classes are Hermes' allowlist keys for the rule, legacy ones included.
	Classes []string

	Reach pack.Reach // of one that a pack defines
	// Source is the FILE:LINE of one that is not built in.
	Source string

	// Hit and Miss are commands that must and must not match.
	Hit, Miss []string

	programs string // those whose calls onCall sees, separated by spaces; "*" for all
	onCall   func(*call) *match
	onGuess  func(*call, *wording.Line) *match // sees the calls of tools in which no other rule has found a loss
	kinds    kinds                             // the effects that onEffect sees
	onEffect func(*effect) *match
	gap      shell.GapKind
	keepers  []programs.Keeper // of the secrets whose showing it reports
	inPerson bool              // a person answers each time, whatever the mode
}

// Verdict is what a match comes to, unless its place or its certainty lessens that.
func (r *Rule) Verdict() action.Verdict {
	if r.Floor {
		return action.Block
	}
	return action.Ask
}

// Threat is a match's weight and kind in a skill, in the terms of Hermes' Skills Guard.
type Threat struct {
	Severity Severity
	Category string
}

// Severity is how much a threat weighs.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
)

// Finding returns a finding of this rule that has no targets yet.
func (r *Rule) Finding(detail string) action.Finding {
	f := action.Finding{
		Rule: r.ID, Verdict: r.Verdict(), Title: r.Title, Detail: word.Show(detail), Reason: r.Reason, Safer: r.Safer,
		Source: r.Source, Classes: r.Classes, Traits: r.Traits, Consent: action.ByClass,
	}
	switch {
	case r.Traits.Has(action.LeavesSandbox) || r.inPerson:
		f.Consent = action.InPerson
	case r.Destroys:
		f.Consent = action.ByTarget
	}
	if r.Floor {
		f.Traits |= action.NeedsPerson
	}
	return f
}

// match is what a rule has found.
type match struct {
	detail   string
	targets  []string // may hold marks
	harm     action.Harm
	loss     *action.Loss
	classes  []string // if only some of the rule's apply
	maybe    bool     // it depends on something unknown
	careful  bool     // see [action.Careful]
	narrowed bool
	masked   bool
}

// kinds is a set of kinds of effect.
type kinds uint32

const (
	onDelete kinds = 1 << programs.Delete
	onWrite  kinds = 1<<programs.Overwrite | 1<<programs.Append | 1<<programs.Edit | 1<<programs.Erase | 1<<programs.Format
	onChange       = onWrite | onDelete | 1<<programs.Create | 1<<programs.MoveAway | 1<<programs.Permit
)
