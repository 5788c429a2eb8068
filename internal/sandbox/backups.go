package sandbox

import (
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// addBackups hides the copies of a hidden store, and of the folders on its way, that lie beside them: ~/.ssh.bak, ~/.config.old/gh.
func (p *planner) addBackups() {
	home, inUse := path.Clean(p.policy.Home), p.policy.AllHermesHomes()
	for _, move := range p.policy.Moves {
		inUse = append(inUse, move.To)
	}
	search := backupSearch{p, map[string]bool{}, append(slices.Clone(inUse), p.policy.Project)}
	for _, entry := range p.entries {
		isHidden := entry.Class == paths.OwnSecret || entry.Class == paths.Credential && p.hides(entry.Path)
		for name := entry.Path; isHidden && name != "/"; name = path.Dir(name) {
			search.isStore[name] = search.isStore[name] || name == entry.Path
		}
	}
	search.in(home, home)
	for _, name := range inUse {
		if dir := path.Dir(name); !word.Within(dir, home) && dir != "/" {
			search.in(dir, dir)
		}
	}
}

type backupSearch struct {
	*planner
	isStore map[string]bool // false for a folder on the way to one
	inUse   []string        // no backups, whatever their names
}

// in follows no backup that is a link, since a command could have made it.
func (b *backupSearch) in(dir, standsFor string) {
	for _, child := range children(dir) {
		name, original := dir+"/"+child.Name(), standsFor+"/"+paths.Original(child.Name())
		if _, isListed := b.isStore[name]; isListed {
			original = name
		}
		isStore, isOnTheWay := b.isStore[original]
		switch isCopy := name != original; {
		case isCopy && isOnTheWay && (!child.IsDir() && !child.Type().IsRegular() || slices.ContainsFunc(b.inUse, func(used string) bool { return word.Within(used, name) })):
		case isCopy && isStore:
			b.entries = append(b.entries, paths.Entry{Path: name, Class: paths.Credential, Dir: child.IsDir(), Minor: true})
		case isCopy && path.Base(original) == "profiles" && slices.Contains(b.inUse, standsFor): // of a Hermes home
			for _, profile := range children(name) {
				b.in(name+"/"+profile.Name(), standsFor)
			}
		case isOnTheWay && !isStore:
			b.in(name, original)
		}
	}
}
