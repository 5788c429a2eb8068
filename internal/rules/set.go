package rules

import (
	"embed"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/rules/pack"
)

//go:generate go test -run TestTheIndexIsCurrent -update

//go:embed packs/*.yaml
var packFiles embed.FS

//go:embed packs/index.tsv
var packIndex string

// Set is some rules, ready to judge. It is safe for concurrent use.
type Set struct {
	rules   []*Rule // those that are code
	guesses []*Rule
	packs   *pack.Library
	judges  sync.Pool // for most commands, making one is most of the work

	// The index is filled in as programs and effects are met, since a hook's process meets only a few.
	mu        sync.RWMutex
	byProgram map[string][]*Rule
	byKind    [programs.UpdateRows + 1]atomic.Pointer[[]*Rule]
}

// Builtin returns herma's own rules.
func Builtin() *Set {
	s := newSet(floorRules, policyRules, pathRules, deleteRules, fileRules, diskRules, gitRules, gitHistoryRules, dataRules, containerRules,
		remoteRules, processRules, hostRules, agentRules, networkRules, codeRules, windowsRules, gapRules, secretRules, publishRules, laterRules,
		guessRules, productionRules, toolRules)
	files, _ := fs.Sub(packFiles, "packs") // the name is valid
	s.packs = pack.New(files, "packs", pack.Builtin, packIndex)
	return s
}

// newSet keeps the rules' order, which decides only between equally strict matches of one effect.
func newSet(families ...[]Rule) *Set {
	s := &Set{packs: &pack.Library{}}
	for _, family := range families {
		for i := range family {
			s.rules = append(s.rules, &family[i])
		}
	}
	s.guesses = s.where(func(r *Rule) bool { return r.onGuess != nil })
	return s
}

// Named returns the rule with this ID, or nil.
func (s *Set) Named(id string) *Rule {
	if i := slices.IndexFunc(s.rules, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return s.rules[i]
	}
	if entry, _ := s.packs.Rule(id); entry != nil { // a test parses every built-in pack
		return fromPack(entry, pack.Builtin)
	}
	return nil
}

func (s *Set) where(test func(*Rule) bool) (found []*Rule) {
	for _, r := range s.rules {
		if test(r) {
			found = append(found, r)
		}
	}
	return found
}

func (s *Set) forProgram(name string) []*Rule {
	s.mu.RLock()
	found, known := s.byProgram[name]
	s.mu.RUnlock()
	if known {
		return found
	}
	found = s.where(func(r *Rule) bool { return r.onCall != nil && (r.programs == "*" || getopt.Listed(r.programs, name)) })
	s.mu.Lock()
	defer s.mu.Unlock()
	const mostNames, longestName = 4096, 64
	if s.byProgram == nil || len(s.byProgram) == mostNames {
		s.byProgram = map[string][]*Rule{}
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
