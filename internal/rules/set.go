package rules

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
)

// Set is some rules, ready to judge. It is safe for concurrent use.
type Set struct {
	rules  []*Rule
	judges sync.Pool // for most commands, making one is most of the work

	// The index is filled in as programs and effects are met, since a hook's process meets only a few.
	mu        sync.RWMutex
	byProgram map[string][]callRule
	byKind    [programs.UpdateRows + 1]atomic.Pointer[[]*Rule]
}

// Builtin returns herma's own rules.
func Builtin() *Set {
	return newSet(floorRules, policyRules, pathRules, deleteRules, fileRules, diskRules, gitRules, gitHistoryRules, dataRules, containerRules,
		infraRules, processRules, hostRules, agentRules, networkRules, codeRules, windowsRules, gapRules, secretRules, publishRules, laterRules, toolRules)
}

// newSet keeps the rules' order, which decides only between equally strict matches of one effect.
func newSet(families ...[]Rule) *Set {
	s := &Set{}
	for _, family := range families {
		for i := range family {
			s.rules = append(s.rules, &family[i])
		}
	}
	return s
}

// All returns every rule.
func (s *Set) All() []*Rule { return slices.Clone(s.rules) }

// Named returns the rule with this ID, or nil.
func (s *Set) Named(id string) *Rule {
	if i := slices.IndexFunc(s.rules, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return s.rules[i]
	}
	return nil
}

func (s *Set) where(test func(*Rule) bool) []*Rule {
	return slices.DeleteFunc(s.All(), func(r *Rule) bool { return !test(r) })
}

// callRule is the part of a rule that concerns one program.
type callRule struct {
	*Rule
	seesCall bool
	says     []string // the words of its phrases
}

func (s *Set) callRules(name string) []callRule {
	var found []callRule
	for _, r := range s.rules {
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

func (s *Set) forProgram(name string) []callRule {
	s.mu.RLock()
	found, known := s.byProgram[name]
	s.mu.RUnlock()
	if known {
		return found
	}
	found = s.callRules(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	const mostNames, longestName = 4096, 64
	if s.byProgram == nil || len(s.byProgram) == mostNames {
		s.byProgram = map[string][]callRule{}
	}
	if len(name) <= longestName {
		s.byProgram[strings.Clone(name)] = found
	}
	return found
}

func (s *Set) forKind(kind programs.Kind) []*Rule {
	if found := s.byKind[kind].Load(); found != nil {
		return *found
	}
	found := s.where(func(r *Rule) bool { return r.kinds&(1<<kind) != 0 })
	s.byKind[kind].Store(&found)
	return found
}
