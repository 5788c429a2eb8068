package sandbox

import (
	"io/fs"
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// guardCredentials covers the stores, opens their caches again, and then covers the single files.
func (p *planner) guardCredentials() {
	p.addBackups()
	p.entries = slices.DeleteFunc(p.entries, func(e paths.Entry) bool {
		return e.Class == paths.Credential && e.Minor && !e.Dir && p.policy.InProject(e.Path) && p.isInHistory(e.Path)
	})
	if p.tree != nil {
		p.hideMissingStores()
	}
	var stores []string
	for _, entry := range slices.Backward(p.entries) { // outer ones first
		if entry.Class == paths.Credential && entry.Dir && !withinAny(entry.Path, stores) {
			stores = append(stores, entry.Path)
			p.guardStore(entry)
		}
	}
	for _, entry := range p.entries {
		if p.leavesOpen(entry) {
			p.openCache(entry, stores)
		}
	}
	for _, entry := range p.entries {
		switch {
		case p.leavesOpen(entry), slices.Contains(stores, entry.Path):
		case entry.Class == paths.Credential && p.hides(entry.Path):
			if found, ok := p.guard(entry, confine.Hidden); ok && p.at(path.Dir(found.path)) != confine.Hidden && p.isInHistory(entry.Path) {
				p.showCommitted(found)
			}
		case entry.Class == paths.Credential, entry.Class == paths.CredentialSetting,
			entry.Class == paths.AgentSettings, entry.Class == paths.UserProtected, entry.Class == paths.ProjectPolicy:
			p.guard(entry, confine.ReadOnly)
		}
	}
}

// hideMissingStores covers the first missing folder on the way to a store in place of all the stores below it, since most are missing.
func (p *planner) hideMissingStores() {
	home, isHidden := path.Clean(p.policy.Home), map[string]bool{}
	p.entries = slices.DeleteFunc(p.entries, func(entry paths.Entry) bool {
		if entry.Class != paths.Credential || !word.Below(entry.Path, home) {
			return false
		}
		name := p.firstMissing(entry.Path, len(home)+1)
		if _, isKnown := isHidden[name]; !isKnown && name != "" {
			found := p.locate(name)
			isHidden[name] = p.at(found.path) != confine.Writable && p.cover(found, confine.Hidden)
		}
		return isHidden[name]
	})
}

func (p *planner) leavesOpen(entry paths.Entry) bool {
	return entry.Cache && !p.workspace && (entry.Class != paths.Credential || !p.hides(entry.Path))
}

func (p *planner) guardStore(entry paths.Entry) {
	store, ok := p.guard(entry, confine.ReadOnly)
	if store.info == nil && p.tree != nil {
		p.cover(store, confine.Hidden)
	} else if p.hides(entry.Path) && !withinAny(store.path, p.approved) && !store.shut {
		p.withhold(store)
	}
	if !ok || !store.is(fs.ModeDir) {
		return
	}
	accessTo := func(child string) confine.Access {
		if p.hides(path.Join(entry.Path, child)) && p.classify(entry.Path, child) == paths.Credential {
			return confine.Hidden
		}
		return confine.ReadOnly
	}
	if p.hides(entry.Path) {
		p.rebuild(store.path, accessTo)
	}
	// Keys are often links into a repository of dotfiles.
	for _, child := range children(store.path) {
		name := path.Join(entry.Path, child.Name())
		isCache := func(e paths.Entry) bool { return e.Path == name && p.leavesOpen(e) }
		if child.Type() == fs.ModeSymlink && !slices.ContainsFunc(p.entries, isCache) {
			p.cover(p.locate(name), accessTo(child.Name()))
		}
	}
}

func (p *planner) openCache(entry paths.Entry, stores []string) {
	for _, name := range stores {
		if !word.Below(entry.Path, name) {
			continue
		}
		store, cache := p.locate(name), p.locate(entry.Path)
		isProfile := func(e paths.Entry) bool { return e.Path == name && e.Cache }
		if store.info == nil && path.Dir(cache.path) == store.path && slices.ContainsFunc(p.entries, isProfile) { // Chrome cannot start without its folder of crash reports
			p.unborn, p.leads = append(p.unborn, cache.path), append(p.leads, cache.path)
		}
		if cache.path != store.path+entry.Path[len(name):] || !store.is(fs.ModeDir) {
			return // a link must not open what it points to
		}
		if cache.info == nil && !entry.Minor && !p.hides(name) && (entry.Dir || emptyIsHarmless(entry.Path)) {
			cache = p.makePlaceholder(cache, entry.Dir, placeholderMark)
		}
		if cache.info != nil || p.kernel.seatbelt {
			p.access[cache.path] = confine.Writable
		}
	}
}
