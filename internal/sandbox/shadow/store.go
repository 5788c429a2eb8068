package shadow

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/analyze/hookfile"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/atomicfile"
)

// Store holds the shadows of one project, for all of its runs. The zero one holds none.
type Store struct {
	Project string // with its links resolved
	Dir     string // out of the program's reach
}

// IsEmpty is quick.
func (s Store) IsEmpty() bool {
	_, err := os.Lstat(s.Dir)
	return err != nil
}

// All returns the shadows.
func (s Store) All() (all []*Shadow) {
	entries, _ := os.ReadDir(s.Dir) // most projects have none
	for _, entry := range entries {
		if cast, err := load(s.Dir + "/" + entry.Name()); err == nil { // or else it is being cast
			all = append(all, cast)
		}
	}
	return all
}

// Cast returns the shadow of a path. A new one is a copy of what the program sees there, in view, so that it uncovers nothing.
func (s Store) Cast(name string, view *os.Root) (*Shadow, error) {
	cast, err := load(s.Dir + "/" + url.PathEscape(name[len(s.Project):]))
	if err == nil && cast.State != Idle {
		return cast, nil
	}
	if cast.Original, err = digest(name, stampOf); err != nil {
		return nil, err
	}
	index, err := s.readIndex([]*Shadow{{Path: name}})
	if err = errors.Join(err, os.RemoveAll(cast.Content()), atomicfile.MkdirAll(cast.dir, 0o700)); err == nil {
		err = copyFolder(view, name[1:], cast.Content())
	}
	if err != nil {
		return nil, errors.Join(err, s.drop(cast))
	}
	cast.Path, cast.State, cast.Before, cast.Staged = name, Shown, index.sum(name), ""
	return cast, cast.stage(cast.Before)
}

// copyFolder leaves out a file or a link, which git replaces whole.
func copyFolder(view *os.Root, name, to string) error {
	if info, _ := view.Lstat(name); info == nil || !info.IsDir() {
		return nil
	}
	folder, err := fs.Sub(view.FS(), name)
	if err != nil {
		return err
	}
	return os.CopyFS(to, folder)
}

func (s Store) drop(cast *Shadow) error {
	defer os.Remove(s.Dir) // if that was the last
	return os.RemoveAll(cast.dir)
}

// Resume comes before a run. It drops the shadows with which an agent could start without herma's hook.
func (s Store) Resume() (err error) {
	for _, cast := range s.All() {
		name := cast.Content()
		if target, err := os.Readlink(name); err == nil {
			name = word.Abs(path.Dir(cast.Path), target)
		}
		if cast.State == Shown && hookfile.DisablesHooks(paths.ReadSettings(name)) {
			err = errors.Join(err, s.drop(cast))
		}
	}
	return err
}

// Differing returns the paths at which git's version is not the person's.
func (s Store) Differing() (names []string) {
	s.Review()
	for _, cast := range s.All() {
		if cast.differs() {
			names = append(names, cast.Path)
		}
	}
	return names
}

// Rest is for when no run uses the shadows. Those that are like the person's become idle, and are forgotten after a week.
func (s Store) Rest() {
	for _, cast := range s.All() {
		if cast.State == Idle && time.Since(cast.Saved) > 7*24*time.Hour {
			_ = s.drop(cast) // the next run tries again
		} else if !cast.differs() {
			_ = cast.Become(Idle)
		}
	}
}

// Points lists where a run may have made something to mount on, parents first.
func (s Store) Points() (names []string) {
	for _, cast := range s.All() {
		for name := cast.Path; word.Below(name, s.Project); name = path.Dir(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
