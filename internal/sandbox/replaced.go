package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// Linux detaches a mount whose file is replaced from outside, and cannot mount on one that is missing. This file plans for both.

// mirror rebuilds the read-only folders that hold a secret, or would, without it. Then one that is replaced or added is never in sight.
func (p *planner) mirror() {
	home, dirs := p.locate(p.policy.Home).path, map[string]bool{}
	for _, name := range p.secrets {
		dir := path.Dir(name)
		for p.locate(dir).info == nil && dir != "/" {
			dir = path.Dir(dir)
		}
		if word.Within(dir, home) || !dirs[dir] && mayWrite(dir) && p.classify(path.Split(name)) == paths.Credential {
			dirs[dir] = true
		}
	}
	maps.DeleteFunc(dirs, func(dir string, _ bool) bool {
		return dir == "/" || p.at(dir) != confine.ReadOnly || p.from[dir] != "" || !mayRead(dir)
	})
	ruled, isSecret := slices.Concat(p.secrets, slices.Collect(maps.Keys(p.access))), map[string]bool{}
	for i, name := range ruled {
		isSecret[name] = isSecret[name] || i < len(p.secrets) || p.access[name] > confine.ReadOnly || p.from[name] != ""
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(dirs))) { // inner ones first
		mirror := warden.Mirror{Path: dir}
		for _, name := range ruled {
			if word.Below(name, dir) {
				child, _, isDeeper := strings.Cut(name[len(dir)+1:], "/")
				if mirror.Fixed = append(mirror.Fixed, child); !isDeeper && isSecret[name] {
					mirror.Secret = append(mirror.Secret, child)
				}
			}
		}
		slices.Sort(mirror.Fixed)
		mirror.Fixed = slices.Compact(mirror.Fixed)
		p.rebuild(dir, func(child string) confine.Access {
			mirror.Shown = append(mirror.Shown, child)
			return confine.Writable
		})
		p.mirrors[dir] = mirror
	}
}

// wardRules has the warden guard what is absent, and what a mount covers in a writable folder, since that may be replaced from outside.
func (p *planner) wardRules() warden.Rules {
	rules := warden.Rules{Guarded: map[string]bool{}, Lent: p.lent, Plain: p.plain, Pinned: map[string]bool{}, GitSettings: p.needs.GitSettings, GitHooks: p.needs.GitHooks}
	if rules.Mirrors = slices.Collect(maps.Values(p.mirrors)); p.tree != nil {
		rules.Shadows = p.tree.Shadows
	}
	rules.Changes = slices.Concat(p.needs.Changes, p.approved)
	for name, access := range p.access {
		if isWritable := access == confine.Writable; isWritable != (p.at(path.Dir(name)) == confine.Writable) {
			rules.Guarded[word.Lower(name)] = !isWritable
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
	for _, name := range p.secrets {
		isOpen := p.at(name) == confine.Writable && !word.Nearest(rules.Guarded, word.Lower(name))
		if p.tree == nil && !isOpen && p.at(path.Dir(name)) != confine.Hidden { // a tree's first process looks after its own
			rules.Secrets = append(rules.Secrets, name)
		}
	}
	return rules
}

// covered are the files that a tree is not to read, and that nothing but their own mount hides.
type covered map[string]fs.FileInfo

func (p *planner) covered() covered {
	files := covered{}
	for name, access := range p.access {
		isMasked := access == confine.ReadOnly && p.from[name] != ""
		if p.tree != nil && (access == confine.Hidden || isMasked) && p.at(path.Dir(name)) != confine.Hidden {
			files[name] = p.locate(name).info
		}
	}
	return files
}

// replaced returns those that have been bare for a moment.
func (c covered) replaced() (names []string) {
	for name, was := range c {
		if now, err := os.Lstat(name); err == nil && !os.SameFile(was, now) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
