package sandbox

import (
	"cmp"
	"os"
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// expose lists the secrets that only their own mount hides, as in the project. Beside one, the warden screens every read.
func (p *planner) expose(secrets []string) {
	for _, name := range secrets {
		if p.isExposed(name) {
			p.screen(path.Dir(name), word.Lower(path.Base(name)))
		}
	}
	if len(p.exposed) > 0 { // mktemp puts a draft there
		p.screen(p.locate(cmp.Or(p.policy.TempDir, "/tmp")).path)
	}
}

func (p *planner) screen(dir string, keys ...string) {
	folder, isKnown := p.exposed[word.Lower(dir)]
	if !isKnown {
		folder.Listed = map[string]bool{}
		for _, child := range children(dir) {
			folder.Listed[word.Lower(child.Name())] = true
		}
	}
	folder.Keys = append(folder.Keys, keys...)
	p.exposed[word.Lower(dir)] = folder
}

func (p *planner) isExposed(name string) bool {
	dir := path.Dir(name)
	if p.mirrors[dir] != nil || p.at(dir) > confine.ReadOnly || word.Nearest(p.from, dir) != "" || slices.Contains(p.devices, name) || p.isSystems(name) {
		return false
	}
	found := p.locate(name)
	holds := func(home string) bool { return word.Within(p.locate(home).path, found.path) }
	switch {
	case found.shut, slices.ContainsFunc(p.policy.AllHermesHomes(), holds), p.tree != nil && withinAny(name, p.ownState()):
		return false
	case found.info == nil:
		return mayWrite(p.nearestFolder(name))
	}
	return p.at(found.path) > confine.ReadOnly || p.from[found.path] != "" || p.linkTo[found.path] != "" // or else it only leads to a secret's folder, or is approved
}

// isSystems reports a key such as every machine has. Root's commands are not all slowed for the sake of those.
func (p *planner) isSystems(name string) bool {
	if !word.Within(name, "/etc") && !word.Within(name, "/run") || word.Within(name, p.policy.Home) || p.policy.InProject(name) {
		return false
	}
	isMoved := slices.ContainsFunc(p.policy.Moves, func(move paths.Move) bool { return word.Within(name, move.To) })
	return !mayRead(name) || os.Geteuid() == 0 && !isMoved || p.access[name] == confine.Copied && p.text[name] == ""
}

func (p *planner) nearestFolder(name string) string {
	for name = path.Dir(name); p.locate(name).info == nil && name != "/"; {
		name = path.Dir(name)
	}
	return name
}
