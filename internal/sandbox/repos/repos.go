// Package repos looks after what git would run outside the sandbox, where no mount can: in repositories
// other than the project's, in those that are made during a run, and in settings that everyday work has to change.
package repos

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/getopt"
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
	Kind     fs.FileMode
	Text     string
	IsLinked bool // it has another name, under which a later command could change it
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

// Check looks at the repositories in some places.
func (w *Watch) Check(starts Places, known Folders) {
	w.each(starts, known, func(name string, now Content, judge judge) {
		if was, ok := w.Trusted[name]; !ok || was != now {
			judge(name, now)
		}
	})
}

// Seal comes before the last check of some places. It writes their settings and pointers anew, since
// a command that runs on may have opened one before it was that.
func (w *Watch) Seal(starts Places, known Folders) {
	w.each(starts, known, func(name string, _ Content, _ judge) {
		if now, ok := w.read(name); ok && now.Kind.IsRegular() && getopt.Listed("config config.worktree commondir .git", path.Base(name)) {
			root, rest := w.rootOf(name)
			if rooted.Allow(root, path.Dir(rest), 0o300); rooted.Replace(root, rest, now.Text, now.Kind) != nil {
				w.moveAside(name)
			}
		}
	})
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
	visit(name, Content{Kind: fs.ModeSymlink, Text: target}, w.judgePointer)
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
		} else if found.Kind, found.IsLinked = info.Mode().Perm(), hasOtherNames(info); err != nil {
			found = Content{Kind: fs.ModeIrregular, Text: ChangedAt(info).String()}
		}
	}
	return found, true
}
