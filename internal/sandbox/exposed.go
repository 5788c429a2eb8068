package sandbox

import (
	"os"
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// expose lists the secrets that only their own mount hides, as in the project. Beside one, the warden screens every read.
func (p *planner) expose(secrets []string) {
	for _, name := range secrets {
		if !p.isExposed(name) {
			continue
		}
		dir := word.Lower(path.Dir(name))
		folder, isKnown := p.exposed[dir]
		if !isKnown {
			folder.Listed = map[string]bool{}
			for _, child := range children(path.Dir(name)) {
				folder.Listed[word.Lower(child.Name())] = true
			}
		}
		if key := word.Lower(path.Base(name)); !slices.Contains(folder.Keys, key) {
			folder.Keys = append(folder.Keys, key)
		}
		p.exposed[dir] = folder
	}
}

func (p *planner) isExposed(name string) bool {
	if dir := path.Dir(name); p.mirrors[dir] != nil || p.at(dir) > confine.ReadOnly || slices.Contains(p.devices, name) {
		return false
	}
	// Every machine has keys in these two, which others cannot read. Root's commands are not all slowed for their sake.
	isSystems := withinAny(name, []string{"/etc", "/run"}) && !word.Within(name, p.policy.Home)
	isHome := func(home string) bool { return word.Within(p.locate(home).path, name) }
	switch found := p.locate(name); {
	case found.shut, isSystems && (os.Geteuid() == 0 || !mayRead(name) || p.access[name] == confine.Copied && p.text[name] == ""):
		return false
	case found.info == nil && !mayWrite(p.nearestFolder(name)):
		return false
	case found.info != nil && found.path == name && p.at(name) <= confine.ReadOnly && p.from[name] == "": // an approval has opened it
		return false
	}
	return !slices.ContainsFunc(p.policy.AllHermesHomes(), isHome) && (p.tree == nil || !withinAny(name, p.ownState()))
}

func (p *planner) nearestFolder(name string) string {
	for name = path.Dir(name); p.locate(name).info == nil && name != "/"; {
		name = path.Dir(name)
	}
	return name
}
