package gate

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/rules/pack"
)

// packs opens the rules that administrators, the user and the project have added, the strongest
// first. It looks each time, so a change holds at once.
func (g *Gate) packs() (all []*pack.Library, err error) {
	home := g.Config.Home.Dir
	open := func(folder string, origin pack.Origin) {
		if err != nil || home == "" {
			return
		}
		var library *pack.Library
		if library, err = g.rules.Open(filepath.Join(folder, "rules"), origin, filepath.Join(home, "run", "rules")); library != nil {
			all = append(all, library)
		}
	}
	for _, folder := range g.Config.ManagedDirs {
		open(folder, pack.Managed)
	}
	open(home, pack.User)
	for _, project := range g.Config.Projects {
		open(project.Dir, pack.Project)
	}
	return all, err
}

// brokenPack refuses a command, since the pack may have had a rule for it.
func (g *Gate) brokenPack(err error) action.Finding {
	f := g.Finding("pack.broken", err.Error())
	if fault, ok := errors.AsType[*config.Error](err); ok {
		f.Source = fmt.Sprintf("%s:%d", fault.File, max(1, fault.Line))
	}
	return f
}

// AllRules lists the built-in rules and those that people have added.
func (g *Gate) AllRules() ([]*rules.Rule, error) {
	packs, err := g.packs()
	if err != nil {
		return nil, err
	}
	return g.rules.All(packs...)
}

// Trial is how one example in a pack has fared.
type Trial struct {
	Rule    string `json:"rule"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Command string `json:"command"`
	Match   bool   `json:"must_match"`
	Holds   bool   `json:"holds"`
}

// TryPacks judges the examples in the packs that people have added. It runs none of them.
func (g *Gate) TryPacks() (trials []Trial, err error) {
	libraries, err := g.packs()
	if err != nil {
		return nil, err
	}
	machine := &shell.Machine{Dir: g.Session.Dir, Paths: g.Paths, Vars: g.vars}
	for _, library := range libraries {
		packs, err := library.Packs()
		if err != nil {
			return nil, err
		}
		for _, p := range packs {
			for _, r := range p.Rules {
				for i, example := range slices.Concat(r.Match, r.Pass) {
					findings := g.rules.Judge(shell.Analyze(example.Command, machine), rules.Settings{Packs: []*pack.Library{library}})
					matches := slices.ContainsFunc(findings, func(f action.Finding) bool { return f.Rule == r.ID })
					mustMatch := i < len(r.Match)
					trials = append(trials, Trial{r.ID, r.File, example.Line, example.Command, mustMatch, matches == mustMatch})
				}
			}
		}
	}
	return trials, nil
}
