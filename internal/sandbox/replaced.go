package sandbox

import (
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// wardRules has the warden guard what is absent, and what a mount covers in a writable folder, since that may be replaced from outside.
func (p *planner) wardRules() warden.Rules {
	rules := warden.Rules{Guarded: map[string]bool{}, Lent: p.lent, Plain: p.plain, Pinned: map[string]bool{}, GitSettings: p.needs.GitSettings, GitHooks: p.needs.GitHooks}
	if rules.Mirrors, rules.Apart, rules.Exposed = p.mirrors, p.apart, p.exposed; p.tree != nil {
		rules.Shadows = p.tree.Shadows
	}
	rules.Changes = slices.Concat(p.needs.Changes, p.approved)
	for name, access := range p.access {
		if isWritable := access == confine.Writable; isWritable != (p.at(path.Dir(name)) == confine.Writable) {
			rules.Guarded[word.Lower(name)] = !isWritable
		}
	}
	for name := range p.from {
		if p.access[name] == confine.Writable {
			rules.Swaps = append(rules.Swaps, name)
		}
	}
	for _, name := range p.pins() {
		rules.Pinned[word.Lower(name)] = true
	}
	for _, name := range p.absent {
		if p.at(name) == confine.Writable {
			rules.Guarded[word.Lower(name)] = true
		}
	}
	for _, name := range p.unborn {
		rules.Guarded[word.Lower(name)], rules.Hollow = false, append(rules.Hollow, path.Dir(name))
	}
	for _, name := range p.secrets {
		isOpen := p.at(name) == confine.Writable && !word.Nearest(rules.Guarded, word.Lower(name))
		if p.tree == nil && !isOpen && p.at(path.Dir(name)) != confine.Hidden { // a tree's first process looks after its own
			rules.Secrets = append(rules.Secrets, name)
		}
	}
	return rules
}
