package sandbox

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// AsideSuffix is added to the name of what has been set aside.
const AsideSuffix = ".set-aside"

// Sentry looks after the protected paths that no mount covers: one that is missing, since a stand-in
// would end up in a commit, and one that has been replaced from outside, which detaches its mount.
type Sentry struct {
	missing  []gap
	roots    map[string]*os.Root
	covered  map[string]fs.FileInfo // nil for one that was gone at the last check
	SetAside []string               // where what has appeared is now
}

// gap is a missing path, below the nearest folder that exists.
type gap struct {
	root *os.Root // so that no link can lead a rename elsewhere
	rest string
}

// NewSentry notes which of the paths are there now. Close it.
func NewSentry(names []string) *Sentry {
	s := &Sentry{covered: map[string]fs.FileInfo{}, roots: map[string]*os.Root{}}
	for _, name := range names {
		if info, err := os.Lstat(name); err == nil {
			s.covered[name] = info
		} else {
			s.expect(name)
		}
	}
	return s
}

func (s *Sentry) expect(name string) {
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if s.roots[dir] == nil {
			s.roots[dir], _ = os.OpenRoot(dir) // then the one above is tried
		}
		if s.roots[dir] != nil {
			s.missing = append(s.missing, gap{s.roots[dir], name[len(dir)+1:]})
			return
		}
	}
}

// Watch calls check again and again, as often as takes a fiftieth of the time. After stop has returned, it does not.
func Watch(check func()) (stop func()) {
	const shortest, longest = 100 * time.Millisecond, 5 * time.Second
	stopping := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for pause, took := shortest, time.Duration(0); ; {
			select {
			case <-stopping:
				return
			case <-time.After(pause):
			}
			start, last := time.Now(), took
			check()
			took = time.Since(start)
			pause = min(max(shortest, 50*min(took, last)), longest) // one slow check has had work to do
		}
	})
	return func() { close(stopping); watching.Wait() }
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
	for name, was := range s.covered {
		if _, err := os.Lstat(name); err != nil && was != nil {
			s.covered[name] = nil // an editor may be about to write it again
		} else if err != nil {
			delete(s.covered, name)
			s.expect(name)
		}
	}
	for _, g := range s.missing {
		name := ""
		for part := range strings.SplitSeq(g.rest, "/") {
			g.open(name)
			name = path.Join(name, part)
			info, err := g.root.Lstat(name)
			if err == nil && (name == g.rest || info.Mode()&fs.ModeSymlink != 0) {
				s.SetAside = append(s.SetAside, MoveAside(g.root, name))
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

// AsideName returns a name that is free, for setting a file aside.
func AsideName(root *os.Root, name string) string {
	aside := name + AsideSuffix
	for i := 2; ; i++ {
		if _, err := root.Lstat(aside); err != nil {
			return path.Clean(aside)
		}
		aside = fmt.Sprintf("%s%s-%d", name, AsideSuffix, i)
	}
}

// MoveAside returns the path that name now has.
func MoveAside(root *os.Root, name string) string {
	aside := AsideName(root, name)
	if err := root.Rename(name, aside); err != nil {
		return fmt.Sprintf("%s (not moved: %v)", filepath.Join(root.Name(), name), err)
	}
	return filepath.Join(root.Name(), aside)
}

// ReadInside reads a file that a confined program can replace with anything, such as a pipe that would never end.
func ReadInside(root *os.Root, name string) (string, error) {
	const largest = 4 << 20
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return "", fmt.Errorf("%s is not a file of up to 4 MiB", name)
	}
	data, err := io.ReadAll(io.LimitReader(file, largest))
	return string(data), err
}

// Close returns the paths that have been replaced from outside, and so were bare for a moment.
func (s *Sentry) Close() (uncovered []string) {
	s.Check()
	for _, g := range s.missing {
		g.root.Close()
	}
	for name, was := range s.covered {
		if now, err := os.Lstat(name); err == nil && (was == nil || !os.SameFile(was, now)) {
			uncovered = append(uncovered, name)
		}
	}
	slices.Sort(uncovered)
	return uncovered
}
