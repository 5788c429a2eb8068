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

// sentry sets aside what appears at a protected path that is missing. No mount covers one, and a stand-in would end up in a commit.
type sentry struct {
	missing  []gap
	roots    map[string]*os.Root
	covered  map[string]bool // false for one that was gone at the last check
	setAside []string        // where what has appeared is now
}

// gap is a missing path, below the nearest folder that exists.
type gap struct {
	root *os.Root // so that no link can lead a rename elsewhere
	rest string
}

// newSentry notes which of the paths are there now. Close it.
func newSentry(names []string) *sentry {
	s := &sentry{covered: map[string]bool{}, roots: map[string]*os.Root{}}
	for _, name := range names {
		if _, err := os.Lstat(name); err == nil {
			s.covered[name] = true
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

// check only renames what has appeared, since it may be the person's.
func (s *sentry) check() {
	for name, wasThere := range s.covered {
		_, err := os.Lstat(name)
		if s.covered[name] = err == nil; err != nil && !wasThere { // not at once, since an editor may be about to write it again
			delete(s.covered, name)
			s.expect(name)
		}
	}
	for _, g := range s.missing {
		if name := g.filled(); name != "" {
			g.open(path.Dir(name))
			s.setAside = append(s.setAside, rooted.MoveAside(g.root, name))
		}
	}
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

func (s *sentry) close() {
	for _, root := range s.roots {
		if root != nil {
			root.Close()
		}
	}
}
