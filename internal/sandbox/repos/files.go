package repos

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/sandbox/rooted"
)

// folder is what a look at one has found.
type folder struct {
	changed      time.Time // zero if it may change again within the same tick of the clock
	children     []string  // folders
	hasDotGit    bool
	isRepository bool // it is git's own folder, by whatever name
}

// Folders remembers them by path, so that a walk lists only those that have changed since the last.
type Folders map[string]*folder

// Places are folders to look at, each with whether to look below it too.
type Places map[string]bool

func (w *Watch) walk(starts Places, known Folders, visit func(dir string, f *folder)) {
	seen, settled := make(Folders, len(known)), time.Now().Add(-2*time.Second)
	for pending := slices.Collect(maps.Keys(starts)); len(pending) > 0; {
		dir := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		info, err := os.Lstat(dir)
		if err != nil || !info.IsDir() || seen[dir] != nil {
			continue
		}
		f := known[dir]
		if changed := ChangedAt(info); f == nil || !f.changed.Equal(changed) {
			if root, rest := w.rootOf(dir); root != nil && info.Mode()&0o500 == 0o100 {
				rooted.Allow(root, rest, 0o400) // git can use a folder that it cannot list
			}
			if f = look(dir); changed.Before(settled) {
				f.changed = changed
			}
		}
		if seen[dir] = f; starts.Holds(dir + "/") {
			pending = append(pending, f.children...)
		}
		visit(dir, f)
	}
	clear(known)
	maps.Copy(known, seen)
}

// Holds reports whether a folder is among the places, or below one that is looked below.
func (p Places) Holds(dir string) bool {
	_, isHeld := p[dir]
	for ; !isHeld && dir != "/"; dir = path.Dir(dir) {
		isHeld = p[path.Dir(dir)]
	}
	return isHeld
}

func look(dir string) *folder {
	f, hasHead, hasStore := &folder{}, false, false
	for _, entry := range list(dir) {
		switch entry.Name() {
		case ".git":
			f.hasDotGit = true
		case "HEAD":
			hasHead = true
		case "objects", "commondir":
			hasStore = true
		}
		if entry.IsDir() {
			f.children = append(f.children, dir+"/"+entry.Name())
		}
	}
	f.isRepository = hasHead && hasStore || IsDotGit(dir) // the rest may come later
	return f
}

func list(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir) // it returns those that it could read
	return entries
}
