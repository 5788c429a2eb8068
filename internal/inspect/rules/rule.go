// Package rules says which calls, effects and gaps of a command matter. A rule
// sees only what the shell package has evaluated, never text or a syntax tree.
package rules

import (
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/inspect"
	"github.com/herma-guard/herma/internal/inspect/programs"
	"github.com/herma-guard/herma/internal/inspect/shell"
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
	// Classes are Hermes' allowlist keys for the rule, legacy ones included.
	Classes []string

	// Hit and Miss are commands that must and must not match.
	Hit, Miss []string

	programs string // those whose calls onCall sees, separated by spaces; "*" for all
	onCall   func(*call) *match
	phrases  []phrase
	kinds    kinds // the effects that onEffect sees
	onEffect func(*effect) *match
	gap      shell.GapKind
}

// Verdict is what a match comes to, unless its place or its certainty lessens that.
func (r *Rule) Verdict() inspect.Verdict {
	if r.Floor {
		return inspect.Block
	}
	return inspect.Ask
}

// match is what a rule has found.
type match struct {
	detail   string
	targets  []string // may hold marks
	harm     inspect.Harm
	loss     *inspect.Loss
	classes  []string // if only some of the rule's apply
	maybe    bool     // it depends on something unknown
	narrowed bool
}

// kinds is a set of kinds of effect.
type kinds uint32

const (
	onDelete kinds = 1 << programs.Delete
	onWrite  kinds = 1<<programs.Overwrite | 1<<programs.Append | 1<<programs.Edit | 1<<programs.Erase | 1<<programs.Format
	onChange       = onWrite | onDelete | 1<<programs.Create | 1<<programs.MoveAway | 1<<programs.Permit
)

// All returns every rule. Of those on effects, the first that matches is the one reported.
func All() []*Rule { return slices.Clone(index().all) }

// Named returns the rule with this ID, or nil.
func Named(id string) *Rule {
	all := index().all
	if i := slices.IndexFunc(all, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return all[i]
	}
	return nil
}

type catalogue struct {
	all       []*Rule
	byProgram map[string][]*Rule
	anyCall   []*Rule
	byKind    [programs.UpdateRows + 1][]*Rule
}

var index = sync.OnceValue(func() *catalogue {
	c := &catalogue{byProgram: make(map[string][]*Rule, 256)}
	for _, domain := range [][]Rule{
		floorRules, policyRules, pathRules, deleteRules, fileRules, diskRules, gitRules, gitHistoryRules, dataRules, containerRules,
		infraRules, processRules, hostRules, agentRules, networkRules, codeRules, windowsRules, gapRules, toolRules,
	} {
		for i := range domain {
			c.add(&domain[i])
		}
	}
	return c
})

func (c *catalogue) add(r *Rule) {
	c.all = append(c.all, r)
	register := func(names string) {
		for name := range strings.FieldsSeq(names) {
			if list := c.byProgram[name]; name == "*" {
				c.anyCall = append(c.anyCall, r)
			} else if len(list) == 0 || list[len(list)-1] != r {
				c.byProgram[name] = append(list, r)
			}
		}
	}
	register(r.programs)
	for _, p := range r.phrases {
		register(p.programs)
	}
	for kind := range c.byKind {
		if r.kinds&(1<<kind) != 0 {
			c.byKind[kind] = append(c.byKind[kind], r)
		}
	}
}
