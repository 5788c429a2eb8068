package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/sandbox/rooted"
)

// sentry looks after the protected paths that no mount covers: one that is missing, since a stand-in
// would end up in a commit, and one that has been replaced from outside, which detaches its mount.
type sentry struct {
	missing  []gap
	roots    map[string]*os.Root
	covered  map[string]fs.FileInfo // nil for one that was gone at the last check
	setAside []string               // where what has appeared is now
}

// gap is a missing path, below the nearest folder that exists.
type gap struct {
	root *os.Root // so that no link can lead a rename elsewhere
	rest string
}

// newSentry notes which of the paths are there now. Close it.
func newSentry(names []string) *sentry {
	s := &sentry{covered: map[string]fs.FileInfo{}, roots: map[string]*os.Root{}}
	for _, name := range names {
		if info, err := os.Lstat(name); err == nil {
			s.covered[name] = info
		} else {
			s.expect(name)
		}
	}
	return s
}

func (s *sentry) expect(name string) {
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if _, isTried := s.roots[dir]; !isTried {
			s.roots[dir], _ = os.OpenRoot(dir) // then the one above is tried
		}
		if s.roots[dir] != nil {
			s.missing = append(s.missing, gap{s.roots[dir], name[len(dir)+1:]})
			return
		}
	}
}

// gaps returns each as its folder and the rest, for sentryAt.
func (s *sentry) gaps() (pairs [][2]string) {
	for _, g := range s.missing {
		pairs = append(pairs, [2]string{g.root.Name(), g.rest})
	}
	return pairs
}

func sentryAt(gaps [][2]string) *sentry {
	s := &sentry{}
	for _, pair := range gaps {
		if root, err := os.OpenRoot(pair[0]); err == nil {
			s.missing = append(s.missing, gap{root, pair[1]})
		}
	}
	return s
}

// folders lists those that have to stay where they are for the sentry to see into them.
func (s *sentry) folders() (names []string) {
	for _, g := range s.missing {
		names = append(names, g.root.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// check renames what has appeared if the command is to blame. That may be wrong, so nothing is removed.
// It returns the gaps that it has left to the person, as in gaps.
func (s *sentry) check(blames func() bool) (left [][2]string) {
	for name, was := range s.covered {
		if _, err := os.Lstat(name); err != nil && was != nil {
			s.covered[name] = nil // an editor may be about to write it again
		} else if err != nil {
			delete(s.covered, name)
			s.expect(name)
		}
	}
	s.missing = slices.DeleteFunc(s.missing, func(g gap) bool {
		name := g.filled()
		if name != "" && !blames() {
			left = append(left, [2]string{g.root.Name(), g.rest})
			return true
		} else if name != "" {
			g.open(path.Dir(name))
			s.setAside = append(s.setAside, rooted.MoveAside(g.root, name))
		}
		return false
	})
	return left
}

// filled returns what has appeared in a gap, or a link on the way to it, or "".
func (g gap) filled() string {
	name := "."
	for part := range strings.SplitSeq(g.rest, "/") {
		name = path.Join(name, part)
		info, err := g.root.Lstat(name)
		if errors.Is(err, fs.ErrPermission) {
			g.open(path.Dir(name))
			info, err = g.root.Lstat(name)
		}
		if err == nil && (name == g.rest || info.Mode()&fs.ModeSymlink != 0) {
			return name
		} else if err != nil || !info.IsDir() {
			break
		}
	}
	return ""
}

// open undoes a chmod that would keep the sentry out of a folder, or from renaming in it.
func (g gap) open(dir string) {
	const needed = 0o300
	if dir == "." {
		if info, err := os.Stat(g.root.Name()); err == nil && info.Mode()&needed != needed {
			_ = os.Chmod(g.root.Name(), info.Mode()|needed) // the rename reports it
		}
	} else if info, err := g.root.Lstat(dir); err == nil && info.Mode()&needed != needed {
		_ = g.root.Chmod(dir, info.Mode().Perm()|needed)
	}
}

// close returns the paths that have been replaced from outside, and so were bare for a moment.
func (s *sentry) close() (uncovered []string) {
	for _, root := range s.roots {
		if root != nil {
			root.Close()
		}
	}
	for name, was := range s.covered {
		if now, err := os.Lstat(name); err == nil && (was == nil || !os.SameFile(was, now)) {
			uncovered = append(uncovered, name)
		}
	}
	slices.Sort(uncovered)
	return uncovered
}
