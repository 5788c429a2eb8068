package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// TriedPack is one file of rules that someone has added.
type TriedPack struct {
	File   string
	Rules  int
	Trials []Trial
	// Unproven are the rules with no example that must match. Nothing shows that they ever do.
	Unproven []pack.Rule
}

// TryPacks judges the examples in the packs that people have added. It runs none of them.
func (g *Gate) TryPacks() (tried []TriedPack, err error) {
	libraries, err := g.packs()
	if err != nil {
		return nil, err
	}
	for _, library := range libraries {
		packs, err := library.Packs()
		if err != nil {
			return nil, err
		}
		for _, p := range packs {
			tried = append(tried, g.try(p, library))
		}
	}
	return tried, nil
}

func (g *Gate) try(p *pack.Pack, library *pack.Library) TriedPack {
	tried := TriedPack{File: p.File, Rules: len(p.Rules)}
	machine := &shell.Machine{Dir: g.Session.Dir, Paths: g.Paths, Vars: g.vars}
	for _, r := range p.Rules {
		if len(r.Match) == 0 {
			tried.Unproven = append(tried.Unproven, r)
		}
		for i, example := range slices.Concat(r.Match, r.Pass) {
			findings := g.rules.Judge(shell.Analyze(example.Command, machine), rules.Settings{Packs: []*pack.Library{library}})
			matches := slices.ContainsFunc(findings, func(f action.Finding) bool { return f.Rule == r.ID })
			mustMatch := i < len(r.Match)
			tried.Trials = append(tried.Trials, Trial{r.ID, r.File, example.Line, example.Command, mustMatch, matches == mustMatch})
		}
	}
	return tried
}

// UnreadFiles words a warning for each file that stands among packs, or in a policy folder, and looks as if it held.
func (g *Gate) UnreadFiles() (warnings []string) {
	look := func(dir, advice string, isRead func(fs.DirEntry) bool) {
		entries, _ := os.ReadDir(dir) // a folder that cannot be read refuses by itself
		for _, entry := range entries {
			name := strings.ToLower(entry.Name())
			mayBeMeant := entry.IsDir() || strings.Contains(name, ".yaml") || strings.Contains(name, ".yml") || strings.HasSuffix(name, ".json")
			if mayBeMeant && name[0] != '.' && !isRead(entry) {
				warnings = append(warnings, Screened(filepath.Join(dir, entry.Name()))+" is not read: "+advice)
			}
		}
	}
	folders := append(slices.Clone(g.Config.ManagedDirs), g.Config.Home.Dir)
	for _, project := range g.Config.Projects {
		folders = append(folders, project.Dir)
		look(project.Dir, "the folder holds config.yaml and rules/", func(entry fs.DirEntry) bool { return entry.Name() == "config.yaml" || entry.Name() == "rules" })
	}
	for _, folder := range folders {
		look(filepath.Join(folder, "rules"), "a pack is a .yaml file directly in rules/", func(entry fs.DirEntry) bool { return pack.IsNamed(entry.Name()) })
	}
	return warnings
}
