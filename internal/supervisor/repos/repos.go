// Package repos looks after what git would run outside the sandbox, where no mount can: in repositories
// that are nested in the project or made during a run, and in settings that everyday work has to change.
package repos

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox"
)

// Watch sets aside the hooks, and the settings that are not plain, that appear in some folders' repositories.
type Watch struct {
	git     Git
	roots   []*os.Root // so that no link can lead a change elsewhere
	covered []string   // by a mount, so that only the person can have changed them
	folders folders
	named   []string           // what the first settings named: folders of hooks, and included files
	trusted map[string]content // by path

	SetAside []string
}

// content is what a file holds, or where a link or a pointer leads.
type content struct {
	kind fs.FileMode
	text string
}

// NewWatch trusts what the folders hold now. Close it.
func NewWatch(git Git, dirs, covered []string) (*Watch, error) {
	w := &Watch{git: git, folders: folders{}, trusted: map[string]content{}}
	for _, name := range covered {
		if _, err := os.Lstat(name); err == nil && path.Base(name) != "config" { // git replaces that, which detaches its mount
			w.covered = append(w.covered, paths.Resolve(name, false))
		}
	}
	for _, dir := range dirs {
		root, err := os.OpenRoot(paths.Resolve(dir, true))
		if err == nil {
			w.roots = append(w.roots, root)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	w.walk(func(dir string, f *folder) {
		if f.hasDotGit {
			w.named = append(w.named, sandbox.NamedByGit(dir)...)
		}
	})
	w.each(func(name string, now content, _ judge) { w.trusted[name] = now })
	return w, nil
}

// judge deals with a file that is new or has changed.
type judge func(name string, now content)

// Check looks at every repository.
func (w *Watch) Check() {
	w.each(func(name string, now content, judge judge) {
		if was, ok := w.trusted[name]; !ok || was != now {
			judge(name, now)
		}
	})
}

// Vets reports whether a file is among those that are checked.
func (w *Watch) Vets(name string) bool {
	_, ok := w.trusted[paths.Resolve(name, false)]
	return ok
}

// Close ends the watch.
func (w *Watch) Close() {
	for _, root := range w.roots {
		root.Close()
	}
}

// each visits the files by which git can be made to run something.
func (w *Watch) each(visit func(name string, now content, judge judge)) {
	w.walk(func(dir string, f *folder) {
		if f.hasDotGit {
			w.visitPointer(dir+"/.git", "gitdir: ", visit)
		}
		if !f.isRepository {
			return
		}
		w.visitPointer(dir+"/commondir", "", visit)
		w.visitFiles(dir+"/hooks", visit)
		for _, name := range [...]string{dir + "/config", dir + "/config.worktree"} {
			if now, ok := w.read(name); ok {
				visit(name, now, w.judgeSettings)
			}
		}
	})
	for _, name := range w.named {
		w.visitFiles(paths.Resolve(name, false), visit)
	}
}

func (w *Watch) visitFiles(name string, visit func(string, content, judge)) {
	now, ok := w.read(name)
	if !ok {
		return
	} else if !now.kind.IsDir() {
		visit(name, now, w.putBack)
		return
	}
	for _, entry := range list(name) {
		if !strings.HasSuffix(entry.Name(), ".sample") && !strings.Contains(entry.Name(), sandbox.AsideSuffix) {
			w.visitFiles(name+"/"+entry.Name(), visit)
		}
	}
}

func (w *Watch) visitPointer(name, prefix string, visit func(string, content, judge)) {
	now, ok := w.read(name)
	if !ok || now.kind.IsDir() {
		return
	}
	target := paths.Resolve(name, true)
	if text, ok := strings.CutPrefix(paths.ReadSettings(name), prefix); ok && text != "" {
		if target = strings.TrimRight(text, "\r\n"); !path.IsAbs(target) {
			target = path.Dir(name) + "/" + target
		}
		target = paths.Resolve(target, true)
	}
	visit(name, content{fs.ModeSymlink, target}, w.judgePointer)
}

// judgePointer lets a work tree or a submodule lead only to a repository that is watched too.
func (w *Watch) judgePointer(name string, to content) {
	has := func(child string) bool { _, err := os.Lstat(to.text + "/" + child); return err == nil }
	if root, _ := w.rootOf(to.text); root == nil || strings.ContainsRune(to.text, 0) || !word.IsLiteral(to.text) || has("objects") && !has("HEAD") {
		w.moveAside(name)
	}
}

// putBack sets a file aside, and restores the one that it has replaced.
func (w *Watch) putBack(name string, _ content) {
	root, rest := w.rootOf(name)
	w.moveAside(name)
	if was, ok := w.trusted[name]; ok && was.kind == fs.ModeSymlink {
		_ = root.Symlink(was.text, rest) // without it nothing runs
	} else if ok && was.kind.IsRegular() {
		_ = root.WriteFile(rest, []byte(was.text), was.kind)
	}
}

func (w *Watch) moveAside(name string) {
	root, rest := w.rootOf(name)
	allow(root, path.Dir(rest), 0o300)
	w.SetAside = append(w.SetAside, sandbox.MoveAside(root, rest))
}

// judgeSettings takes the new settings that are not plain out of a file, and keeps a copy of it.
func (w *Watch) judgeSettings(name string, now content) {
	was := w.trusted[name]
	before, _ := w.git.list(was.text) // then none of it is trusted
	after, err := w.git.list(now.text)
	undo := settings{}
	for key, values := range after {
		if slices.ContainsFunc(values, func(value string) bool {
			return !slices.Contains(before[key], value) && !isPlain(key, value) && !w.isLocal(path.Dir(name), key, value)
		}) {
			undo[key] = before[key]
		}
	}
	text := now.text
	if err == nil && len(undo) > 0 {
		text, err = w.git.edit(now.text, undo)
	}
	root, rest := w.rootOf(name)
	if err != nil || !now.kind.IsRegular() || text != now.text && w.replace(root, rest, now.text, text) != nil {
		w.putBack(name, now)
		return
	}
	w.trusted[name] = content{now.kind, text}
}

func (w *Watch) replace(root *os.Root, name, old, text string) error {
	aside := sandbox.AsideName(root, name)
	if err := root.WriteFile(aside, []byte(old), 0o600); err != nil {
		return err
	}
	w.SetAside = append(w.SetAside, root.Name()+"/"+aside)
	return overwrite(root, name, text)
}

// isLocal allows the paths that git notes when it clones from this machine, or sets up a submodule.
func (w *Watch) isLocal(gitDir, key, value string) bool {
	if key == "core.worktree" {
		if !path.IsAbs(value) {
			value = gitDir + "/" + value
		}
		root, _ := w.rootOf(paths.Resolve(value, true))
		return root != nil
	}
	return isAddressKey(key) && (path.IsAbs(value) || strings.HasPrefix(value, ".") || strings.HasPrefix(value, "file://"))
}

func (w *Watch) rootOf(name string) (*os.Root, string) {
	for _, root := range w.roots {
		if word.Within(name, root.Name()) {
			return root, "." + name[len(root.Name()):]
		}
	}
	return nil, ""
}

// read reports false for what is missing, or not this watch's to look after.
func (w *Watch) read(name string) (content, bool) {
	root, rest := w.rootOf(name)
	info, err := os.Lstat(name)
	if root == nil || err != nil || slices.Contains(w.covered, name) {
		return content{}, false
	}
	found := content{kind: info.Mode().Type()}
	switch found.kind {
	case fs.ModeSymlink:
		found.text, _ = os.Readlink(name) // it has just gone
	case 0:
		if found.text, err = sandbox.ReadInside(root, rest); errors.Is(err, fs.ErrNotExist) {
			return content{}, false
		} else if found.kind = info.Mode().Perm(); err != nil {
			found = content{fs.ModeIrregular, changedAt(info).String()}
		}
	}
	return found, true
}
