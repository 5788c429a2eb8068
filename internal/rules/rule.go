// Package rules says which calls, effects and gaps of a command matter. A rule
// sees only what the shell package has evaluated, never text or a syntax tree.
package rules

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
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
func (r *Rule) Verdict() action.Verdict {
	if r.Floor {
		return action.Block
	}
	return action.Ask
}

// match is what a rule has found.
type match struct {
	detail   string
	targets  []string // may hold marks
	harm     action.Harm
	loss     *action.Loss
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

// domains holds every rule. Of those on effects, the first that matches is the one reported.
var domains = [...]*[]Rule{
	&floorRules, &policyRules, &pathRules, &deleteRules, &fileRules, &diskRules, &gitRules, &gitHistoryRules, &dataRules, &containerRules,
	&infraRules, &processRules, &hostRules, &agentRules, &networkRules, &codeRules, &windowsRules, &gapRules, &toolRules,
}

func each(yield func(*Rule) bool) {
	for _, domain := range domains {
		for i := range *domain {
			if !yield(&(*domain)[i]) {
				return
			}
		}
	}
}

func where(test func(*Rule) bool) []*Rule {
	var found []*Rule
	for r := range each {
		if test(r) {
			found = append(found, r)
		}
	}
	return found
}

// All returns every rule.
func All() []*Rule { return slices.Collect(each) }

// Named returns the rule with this ID, or nil.
func Named(id string) *Rule {
	if found := where(func(r *Rule) bool { return r.ID == id }); found != nil {
		return found[0]
	}
	return nil
}

// The index is filled in as programs and effects are met, since a hook's process meets only a few.
var index struct {
	sync.RWMutex
	byProgram map[string][]callRule
	byKind    [programs.UpdateRows + 1]atomic.Pointer[[]*Rule]
}

// callRule is the part of a rule that concerns one program.
type callRule struct {
	*Rule
	seesCall bool
	says     []string // the words of its phrases
}

func callRules(name string) []callRule {
	var found []callRule
	for r := range each {
		part := callRule{Rule: r, seesCall: r.onCall != nil && (r.programs == "*" || getopt.Listed(r.programs, name))}
		for _, p := range r.phrases {
			if getopt.Listed(p.programs, name) {
				part.says = append(part.says, p.words)
			}
		}
		if part.seesCall || part.says != nil {
			found = append(found, part)
		}
	}
	return found
}

func forProgram(name string) []callRule {
	index.RLock()
	found, known := index.byProgram[name]
	index.RUnlock()
	if known {
		return found
	}
	found = callRules(name)
	index.Lock()
	defer index.Unlock()
	const mostNames, longestName = 4096, 64
	if index.byProgram == nil || len(index.byProgram) == mostNames {
		index.byProgram = map[string][]callRule{}
	}
	if len(name) <= longestName {
		index.byProgram[strings.Clone(name)] = found
	}
	return found
}

func forKind(kind programs.Kind) []*Rule {
	if found := index.byKind[kind].Load(); found != nil {
		return *found
	}
	found := where(func(r *Rule) bool { return r.kinds&(1<<kind) != 0 })
	index.byKind[kind].Store(&found)
	return found
}
