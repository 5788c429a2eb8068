package supervisor

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/points"
)

// folder returns the project's own folder in a part of herma's home.
func (r *run) folder(part string) string {
	sum := sha256.Sum256([]byte(r.project))
	return fmt.Sprintf("%s/%s/wrap/%s-%x", r.config.Home.Dir, part, path.Base(r.project), sum[:6])
}

// privateDir is hidden inside, bar what is shown elsewhere.
func (r *run) privateDir() string { return r.folder("run") + "/" + string(r.agent.name) }

// startFolders are the project, and those below it on the way to where the program starts. Agents look for settings in each.
func (r *run) startFolders() (dirs []string) {
	for dir := r.Session.Dir; word.Below(dir, r.project); dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return append([]string{r.project}, dirs...)
}

// layOut says which files the program gets.
func (r *run) layOut(others []agent) (err error) {
	cache := r.folder("cache")
	r.tree.Writable = append([]string{cache}, r.agent.State...)
	for _, dir := range r.tree.Writable {
		if err := atomicfile.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	r.env = append(r.env, sandbox.Caches(cache)...) // nothing unconfined reads them there
	for _, other := range others {
		r.tree.Hidden = append(append(r.tree.Hidden, other.State...), other.Private...)
	}
	for _, each := range append(slices.Clip(others), r.agent) {
		for _, name := range each.Private {
			if !strings.HasSuffix(name, "/") { // its backups and drafts
				r.tree.Hidden = append(r.tree.Hidden, slices.DeleteFunc(matches(name+".*"), func(name string) bool { return !isFile(name) })...)
			}
		}
	}
	// Some agents keep work trees among their state. The path policy still hides the login there.
	r.tree.Hidden = slices.DeleteFunc(r.tree.Hidden, func(name string) bool { return word.Within(r.project, name) })
	if r.cache, err = os.OpenRoot(cache); err != nil {
		return err
	}
	if err := errors.Join(r.hideLogins(), r.showCargoSettings(), r.swapPnpmStore()); err != nil {
		return err
	}
	r.controls = slices.DeleteFunc(sandbox.ActedOnLater(r.project), func(name string) bool { // a sparse checkout makes one, which is vetted
		return path.Base(name) == "config.worktree" && paths.ReadSettings(name) == ""
	})
	r.protect(r.controls...)
	for _, dir := range r.startFolders()[1:] {
		r.protect(sandbox.SettingsIn(dir)...)
	}
	if err := r.hideOtherProjects(); err != nil {
		return err
	}
	for _, dir := range r.agent.State {
		r.protect(matches(dir+"/*.sh", dir+"/*.py", dir+"/*.js")...) // its settings may name them
	}
	for _, name := range r.agent.Protect {
		if strings.HasSuffix(name, "/") {
			if err := r.tree.Points.Need(name); err != nil {
				return err
			}
		}
		r.protect(matches(path.Clean(name))...)
	}
	for _, name := range r.agent.Private {
		if err := r.keepPrivate(name); err != nil {
			return err
		}
	}
	if r.agent.Home.Variable != "" {
		return r.makeHome()
	}
	return nil
}

func (r *run) protect(names ...string) { r.tree.ReadOnly = append(r.tree.ReadOnly, names...) }

// keepPrivate gives the program a folder of its own at a path, or a copy of the file. A copy lasts until the real file changes.
func (r *run) keepPrivate(name string) error {
	own := r.privateDir() + "/" + path.Base(name)
	r.tree.Swaps = append(r.tree.Swaps, sandbox.Swap{Path: name, From: own, Writable: true})
	if strings.HasSuffix(name, "/") {
		return errors.Join(r.tree.Points.Need(name), atomicfile.MkdirAll(own, 0o700))
	}
	if err := errors.Join(r.tree.Points.Need(name), atomicfile.MkdirAll(r.privateDir(), 0o700)); err != nil {
		return err
	}
	original, err := os.Stat(name)
	if err != nil {
		return err
	}
	text := paths.ReadSettings(name)
	if copied, err := os.Stat(own); err == nil && (text == points.Blank || copied.ModTime().After(original.ModTime())) {
		return nil
	}
	return atomicfile.Write(own, []byte(r.withoutOtherProjects(text)), 0o600)
}

// show has a file hold some other text for this run, read-only.
func (r *run) show(name, text, dir string) error {
	own := dir + "/shown-" + path.Base(name)
	r.tree.Swaps = append(r.tree.Swaps, sandbox.Swap{Path: name, From: own})
	if err := errors.Join(r.tree.Points.Need(name), atomicfile.MkdirAll(dir, 0o700)); err != nil || paths.ReadSettings(own) == text {
		return err
	}
	return atomicfile.Write(own, []byte(text), 0o600)
}

// matches expands a * in the last part of each name.
func matches(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		dir, base := path.Split(pattern)
		if !strings.Contains(base, "*") {
			names = append(names, pattern)
			continue
		}
		found, _ := fs.Glob(os.DirFS(dir), base) // the patterns are herma's own
		for _, name := range found {
			names = append(names, dir+name)
		}
	}
	return names
}
