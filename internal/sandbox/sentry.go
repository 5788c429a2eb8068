package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Sentry looks after the protected paths that no mount covers: one that is missing, since a stand-in
// would end up in a commit, and one that has been replaced from outside, which detaches its mount.
type Sentry struct {
	missing  []gap
	covered  map[string]fs.FileInfo
	SetAside []string // where what has appeared is now
}

// gap is a missing path, below the nearest folder that exists.
type gap struct {
	root *os.Root // so that no link can lead a rename elsewhere
	rest string
}

// NewSentry notes which of the paths are there now. Close it.
func NewSentry(names []string) *Sentry {
	s := &Sentry{covered: map[string]fs.FileInfo{}}
	roots := map[string]*os.Root{}
	for _, name := range names {
		if info, err := os.Lstat(name); err == nil {
			s.covered[name] = info
			continue
		}
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			if roots[dir] == nil {
				roots[dir], _ = os.OpenRoot(dir) // then the one above is tried
			}
			if roots[dir] != nil {
				s.missing = append(s.missing, gap{roots[dir], name[len(dir)+1:]})
				break
			}
		}
	}
	return s
}

// Folders lists those that have to stay where they are for the sentry to see into them.
func (s *Sentry) Folders() (names []string) {
	for _, g := range s.missing {
		names = append(names, g.root.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Check renames what has appeared. The person may have made it, so nothing is removed.
func (s *Sentry) Check() {
	for _, g := range s.missing {
		name := ""
		for part := range strings.SplitSeq(g.rest, "/") {
			g.open(name)
			name = path.Join(name, part)
			info, err := g.root.Lstat(name)
			if err == nil && (name == g.rest || info.Mode()&fs.ModeSymlink != 0) {
				s.SetAside = append(s.SetAside, g.moveAside(name))
			}
			if err != nil || !info.IsDir() {
				break
			}
		}
	}
}

// open undoes a chmod that would keep the sentry out of a folder, or from renaming in it.
func (g gap) open(dir string) {
	const needed = 0o300
	if dir == "" {
		if info, err := os.Stat(g.root.Name()); err == nil && info.Mode()&needed != needed {
			_ = os.Chmod(g.root.Name(), info.Mode()|needed) // the rename reports it
		}
	} else if info, err := g.root.Lstat(dir); err == nil && info.Mode()&needed != needed {
		_ = g.root.Chmod(dir, info.Mode().Perm()|needed)
	}
}

// moveAside returns the path that name now has.
func (g gap) moveAside(name string) string {
	aside := name + ".set-aside"
	for i := 2; ; i++ {
		if _, err := g.root.Lstat(aside); err != nil {
			break
		}
		aside = fmt.Sprintf("%s.set-aside-%d", name, i)
	}
	if err := g.root.Rename(name, aside); err != nil {
		return fmt.Sprintf("%s (not moved: %v)", filepath.Join(g.root.Name(), name), err)
	}
	return filepath.Join(g.root.Name(), aside)
}

// Close returns the paths that have been replaced from outside, and so could then be changed from inside.
func (s *Sentry) Close() (uncovered []string) {
	s.Check()
	for _, g := range s.missing {
		g.root.Close()
	}
	for name, was := range s.covered {
		if now, err := os.Lstat(name); err == nil && !os.SameFile(was, now) {
			uncovered = append(uncovered, name)
		}
	}
	slices.Sort(uncovered)
	return uncovered
}
