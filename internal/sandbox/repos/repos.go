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
	"sync"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/rooted"
)

// Baseline is what a Watch starts from. Another process can start from it too.
type Baseline struct {
	Git     Git
	Strict  bool               // a setting has to be known to be plain, and not only to name no program
	Roots   []string           // the folders in which something may be set aside
	Scope   map[string]bool    // whether the repositories in a folder are guarded; the nearest above decides
	Covered []string           // by a mount, so that only the person can have changed them
	Named   []string           // what the first settings named: folders of hooks, and included files
	Trusted map[string]Content // by path
}

// Content is what a file holds, or where a link or a pointer leads.
type Content struct {
	Kind fs.FileMode
	Text string
}

// Watch sets aside the hooks, and the settings that are not plain, that appear in repositories. It is safe for concurrent use.
type Watch struct {
	Baseline
	roots []*os.Root

	Busy     sync.Mutex // held while a repository's files are read or changed
	SetAside []string
}

// Open returns a watch. Close it.
func Open(from Baseline) (*Watch, error) {
	w := &Watch{Baseline: from}
	if w.Trusted == nil {
		w.Trusted = map[string]Content{}
	}
	for _, dir := range from.Roots {
		root, err := os.OpenRoot(dir)
		if err == nil {
			w.roots = append(w.roots, root)
		} else if !errors.Is(err, fs.ErrNotExist) {
			w.Close()
			return nil, err
		}
	}
	return w, nil
}

// Guards reports whether a path is in the scope.
func (w *Watch) Guards(name string) bool { return word.Nearest(w.Scope, name) }

// Everywhere returns all of the roots.
func (w *Watch) Everywhere() Places {
	all := Places{}
	for _, dir := range w.Roots {
		all[dir] = true
	}
	return all
}

// Trust takes what the roots hold now for the person's own. It comes before any check.
func (w *Watch) Trust(known Folders) {
	w.walk(w.Everywhere(), known, func(dir string, f *folder) {
		if f.hasDotGit {
			w.Named = append(w.Named, namedBy(dir)...)
		}
	})
	w.each(w.Everywhere(), known, func(name string, now Content, _ judge) { w.Trusted[name] = now })
}

// judge deals with a file that is new or has changed.
type judge func(name string, now Content)

// Check looks at the repositories in some places.
func (w *Watch) Check(starts Places, known Folders) {
	w.each(starts, known, func(name string, now Content, judge judge) {
		if was, ok := w.Trusted[name]; !ok || was != now {
			judge(name, now)
		}
	})
}

// Vets reports whether a file is among those that are checked.
func (w *Watch) Vets(name string) bool {
	_, ok := w.Trusted[paths.Resolve(name, false)]
	return ok
}

// Close ends the watch.
func (w *Watch) Close() {
	for _, root := range w.roots {
		root.Close()
	}
}

// each visits the files by which git can be made to run something.
func (w *Watch) each(starts Places, known Folders, visit func(name string, now Content, judge judge)) {
	w.walk(starts, known, func(dir string, f *folder) {
		w.Busy.Lock()
		defer w.Busy.Unlock()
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
	w.Busy.Lock()
	defer w.Busy.Unlock()
	for name := range starts {
		if IsDotGit(name) {
			w.visitPointer(name, "gitdir: ", visit)
		}
	}
	for _, name := range w.Named {
		w.visitFiles(paths.Resolve(name, false), visit)
	}
}

func (w *Watch) visitFiles(name string, visit func(string, Content, judge)) {
	now, ok := w.read(name)
	if !ok {
		return
	} else if !now.Kind.IsDir() {
		visit(name, now, w.putBack)
		return
	}
	for _, entry := range list(name) {
		if !isInert(entry.Name()) {
			w.visitFiles(name+"/"+entry.Name(), visit)
		}
	}
}

func (w *Watch) visitPointer(name, prefix string, visit func(string, Content, judge)) {
	now, ok := w.read(name)
	if !ok || now.Kind.IsDir() {
		return
	}
	target := paths.Resolve(name, true)
	if text, ok := strings.CutPrefix(paths.ReadSettings(name), prefix); ok && text != "" {
		if target = strings.TrimRight(text, "\r\n"); !path.IsAbs(target) {
			target = path.Dir(name) + "/" + target
		}
		target = paths.Resolve(target, true)
	}
	visit(name, Content{fs.ModeSymlink, target}, w.judgePointer)
}

// judgePointer lets a work tree or a submodule lead only to a repository that is watched too.
func (w *Watch) judgePointer(name string, to Content) {
	has := func(child string) bool { _, err := os.Lstat(to.Text + "/" + child); return err == nil }
	if root, _ := w.rootOf(to.Text); root == nil || strings.ContainsRune(to.Text, 0) || !word.IsLiteral(to.Text) || has("objects") && !has("HEAD") {
		w.moveAside(name)
	}
}

// putBack sets a file aside, and restores the one that it has replaced.
func (w *Watch) putBack(name string, _ Content) {
	root, rest := w.rootOf(name)
	w.moveAside(name)
	if was, ok := w.Trusted[name]; ok && was.Kind == fs.ModeSymlink {
		_ = root.Symlink(was.Text, rest) // without it nothing runs
	} else if ok && was.Kind.IsRegular() {
		_ = root.WriteFile(rest, []byte(was.Text), was.Kind)
	}
}

func (w *Watch) moveAside(name string) {
	root, rest := w.rootOf(name)
	rooted.Allow(root, path.Dir(rest), 0o300)
	w.SetAside = append(w.SetAside, rooted.MoveAside(root, rest))
}

// judgeSettings takes the new settings that are not plain out of a file, and keeps a copy of it.
func (w *Watch) judgeSettings(name string, now Content) {
	undo, err := w.unplain(path.Dir(name), w.Trusted[name].Text, now.Text)
	text := now.Text
	if err == nil && len(undo) > 0 {
		text, err = w.Git.edit(now.Text, undo)
	}
	root, rest := w.rootOf(name)
	if err != nil || !now.Kind.IsRegular() || text != now.Text && w.replace(root, rest, now.Text, text) != nil {
		w.putBack(name, now)
		return
	}
	w.Trusted[name] = Content{now.Kind, text}
}

// IsPlain reports whether a repository's settings gain only plain ones by a new text.
func (w *Watch) IsPlain(gitDir, old, text string) bool {
	undo, err := w.unplain(gitDir, old, text)
	return err == nil && len(undo) == 0
}

// unplain returns the old values of the keys that have gained one that is not plain.
func (w *Watch) unplain(gitDir, old, text string) (settings, error) {
	before, _ := w.Git.list(old) // then none of it is trusted
	after, err := w.Git.list(text)
	undo := settings{}
	for key, values := range after {
		if slices.ContainsFunc(values, func(value string) bool { return !slices.Contains(before[key], value) && !w.allows(gitDir, key, value) }) {
			undo[key] = before[key]
		}
	}
	return undo, err
}

func (w *Watch) replace(root *os.Root, name, old, text string) error {
	aside := rooted.AsideName(root, name)
	if err := root.WriteFile(aside, []byte(old), 0o600); err != nil {
		return err
	}
	w.SetAside = append(w.SetAside, path.Join(root.Name(), aside))
	return rooted.Overwrite(root, name, text)
}

func (w *Watch) allows(gitDir, key, value string) bool {
	if !w.Strict {
		return !gitrepo.RunsProgram(key, value)
	}
	return isPlain(key, value) || w.isLocal(gitDir, key, value)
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
		if word.Within(name, root.Name()) && w.Guards(name) {
			return root, path.Join(".", name[len(root.Name()):])
		}
	}
	return nil, ""
}

// read reports false for what is missing, or not this watch's to look after.
func (w *Watch) read(name string) (Content, bool) {
	root, rest := w.rootOf(name)
	info, err := os.Lstat(name)
	if root == nil || err != nil || slices.Contains(w.Covered, name) {
		return Content{}, false
	}
	found := Content{Kind: info.Mode().Type()}
	switch found.Kind {
	case fs.ModeSymlink:
		found.Text, _ = os.Readlink(name) // it has just gone
	case 0:
		if found.Text, err = rooted.Read(root, rest); errors.Is(err, fs.ErrNotExist) {
			return Content{}, false
		} else if found.Kind = info.Mode().Perm(); err != nil {
			found = Content{fs.ModeIrregular, changedAt(info).String()}
		}
	}
	return found, true
}
