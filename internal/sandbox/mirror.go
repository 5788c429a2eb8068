package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// Linux detaches a mount whose file is replaced from outside, and cannot mount on one that is missing. So a command
// is not shown the folders on the way to a secret, but mirrors of them, which hold their other entries.

func (p *planner) allSecrets() []string {
	secrets := slices.Concat(p.secrets, p.leads) // a link too can be replaced by the secret itself
	for name, access := range p.access {
		if access > confine.ReadOnly && !p.strays[name] {
			secrets = append(secrets, name)
		}
	}
	return secrets
}

func (p *planner) mirror(secrets []string) {
	homes := p.homes()
	for _, name := range secrets {
		for _, dir := range p.waysTo(name, homes) {
			if p.mirrors[dir] == nil {
				p.mirrors[dir] = &warden.Mirror{Writable: p.at(dir) == confine.Writable, Fixed: map[string]bool{}}
			}
		}
	}
	for _, name := range secrets {
		if mirror := p.mirrors[path.Dir(name)]; mirror != nil && !slices.Contains(mirror.Keys, path.Base(name)) {
			mirror.Keys = append(mirror.Keys, path.Base(name))
		}
		if mirror := p.mirrors[name]; mirror != nil { // an approval has opened a store
			mirror.IsStore = true
		}
		p.holdFixed(name)
	}
	for _, rule := range p.rules()[1:] {
		if rule.Access != confine.ReadOnly || rule.From != "" || rule.Link != "" || p.mirrors[rule.Path] != nil {
			p.holdFixed(rule.Path)
		}
	}
	for dir, mirror := range p.mirrors {
		p.list(dir, mirror)
	}
	p.setApart()
}

// waysTo returns the folders to mirror for a secret, those that are missing too.
func (p *planner) waysTo(secret string, homes []string) (dirs []string) {
	top := p.nearestFolder(secret)
	if !p.canMirror(top) {
		return nil
	}
	home := slices.IndexFunc(homes, func(home string) bool { return word.Within(top, home) })
	if home < 0 {
		// The system's folders, such as /etc and /run, are too busy for what they hold to be late or to be written by a detour.
		isBusy := p.at(top) == confine.Writable && (top != path.Dir(secret) || p.classify(top, ".") != paths.Ordinary || p.locate(top).is(fs.ModeSticky))
		if isBusy || !mayWrite(top) || p.classify(path.Split(secret)) != paths.Credential {
			return nil
		}
	}
	for home >= 0 && word.Below(top, homes[home]) && p.canMirror(path.Dir(top)) {
		top = path.Dir(top)
	}
	for dir := path.Dir(secret); word.Within(dir, top); dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// homes returns the home, and the parts of it that a variable or a link has put elsewhere.
func (p *planner) homes() []string {
	homes, parts := []string{p.locate(p.policy.Home).path}, p.policy.AllHermesHomes()
	for _, move := range p.policy.Moves {
		parts = append(parts, move.To)
	}
	for _, part := range [...]string{".cache", ".config", ".local", ".local/share"} {
		parts = append(parts, path.Join(p.policy.Home, part))
	}
	for _, part := range parts {
		if found := p.locate(part); !withinAny(found.path, homes) && !paths.IsSystemDir(found.path) && !found.is(fs.ModeSticky) {
			homes = append(homes, found.path)
		}
	}
	return homes
}

func (p *planner) canMirror(dir string) bool {
	found := p.locate(dir)
	if dir == "/" || !found.is(fs.ModeDir) || word.Nearest(p.from, dir) != "" || p.at(dir) > confine.ReadOnly {
		return false
	}
	if uid, _ := owner(found.info); uid != os.Geteuid() && !mayRead(dir) {
		return false
	}
	// A project is never one: a dev server that watches it would miss writes, or read a file before its new version shows.
	home, project := p.locate(p.policy.Home).path, p.locate(p.policy.Project).path
	isWatched := p.policy.Project != "" && word.Within(dir, project) && !word.Within(home, project) && !strings.HasPrefix(dir, home+"/.")
	return p.at(dir) == confine.ReadOnly || p.tree == nil && p.kernel.hasWarden() && !isWatched && !slices.Contains(p.policy.Temps(), dir)
}

// holdFixed leaves the entry that holds a rule as it is at the start, since its mounts would not come with a new one.
func (p *planner) holdFixed(name string) {
	for ; name != "/"; name = path.Dir(name) {
		if around, own := p.mirrors[path.Dir(name)], p.mirrors[name]; around != nil && (own == nil || own.Writable != around.Writable) {
			around.Fixed[path.Base(name)] = true
		}
	}
}

// list notes what a mirror starts with. It leaves out a secret that has come since the plan looked, or is being written.
func (p *planner) list(dir string, mirror *warden.Mirror) {
	if p.locate(dir).info == nil {
		return
	}
	p.shown = append(p.shown, dir)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) { // an earlier command may have seen to that
		p.errs = append(p.errs, fmt.Errorf("%q cannot be listed, so its keys cannot be kept hidden: give yourself the right to read it", dir))
	}
	for _, child := range entries {
		name := dir + "/" + child.Name()
		if info, isKnown := p.disk[name]; isKnown && info == nil && (mirror.Withholds(child.Name()) || p.mirrors[name] != nil) {
			continue
		}
		if mirror.IsDraft(child.Name()) {
			if info, err := os.Lstat(name); err != nil || time.Since(info.ModTime()).Abs() < time.Second {
				continue
			}
		}
		p.shown = append(p.shown, name)
	}
}

// setApart lists the places that have mounts of their own, so that no process can climb out of one into a real folder.
func (p *planner) setApart() {
	var all []string
	for dir, mirror := range p.mirrors {
		around := p.mirrors[path.Dir(dir)]
		if all = append(all, dir); mirror.Writable && (around == nil || !around.Writable) {
			p.apart = append(p.apart, dir)
		}
	}
	for _, temp := range [...]string{"/tmp", "/var/tmp"} {
		holds := func(dir string) bool { return word.Within(dir, temp) }
		if found := p.locate(temp); p.apart != nil && found.info != nil && found.path == temp && !slices.ContainsFunc(all, holds) {
			p.apart, p.shown = append(p.apart, temp), append(p.shown, temp)
		}
	}
}

// mirrored returns the rules of what the command itself sees.
func (v *view) mirrored() []confine.Rule {
	rules := map[string]confine.Rule{}
	for _, name := range v.shown {
		rules[name] = confine.Rule{Path: name, Access: v.at(name)}
	}
	for _, rule := range v.rules() {
		rules[rule.Path] = rule
	}
	sorted := make([]confine.Rule, 0, len(rules))
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		rule := rules[name]
		rule.Mirror = v.mirrors[name] != nil
		sorted = append(sorted, rule)
	}
	return sorted
}
