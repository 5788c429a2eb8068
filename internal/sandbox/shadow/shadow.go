// Package shadow keeps git's versions of the files that a wrapped program cannot change.
//
// A checkout that cannot write them would leave them out of step with the index, for the next commit to revert. Nor can
// it be trusted to write them, since the program can commit anything. So it writes a shadow, which only wrapped runs see.
package shadow

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/hookfile"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/sandbox/points"
)

// Store holds the shadows of one project, for all of its runs. The zero one holds none.
type Store struct {
	Project string // with its links resolved
	Dir     string // out of the program's reach
}

// Shadow stands in for a file, a link or a folder, until the person changes that or its entries in the index.
type Shadow struct {
	Path      string
	IsRemoved bool    // by git. Only a mount could hide the file, and none can
	Original  string  // describes the person's, or is "" if there is none
	Before    string  // the index's entries when it was cast
	After     *string // and when the last run ended, if it has not been written since

	dir string
}

// Content returns the path of what is shown.
func (s *Shadow) Content() string { return s.dir + "/content" }

// Note saves whether git has removed it, or is about to write it.
func (s *Shadow) Note(isRemoved bool) error {
	if s.After == nil && s.IsRemoved == isRemoved {
		return nil
	}
	s.After, s.IsRemoved = nil, isRemoved
	return s.save()
}

func (s *Shadow) save() error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.dir+"/note.json", text, 0o600)
}

func load(dir string) (*Shadow, error) {
	s := &Shadow{dir: dir}
	text, err := os.ReadFile(dir + "/note.json")
	if err == nil {
		err = json.Unmarshal(text, s)
	}
	return s, err
}

// Cast returns the shadow of a path. A new one is a copy of what the program sees there, in view, so that it uncovers nothing.
func (s Store) Cast(name string, view *os.Root) (*Shadow, error) {
	dir := s.Dir + "/" + url.PathEscape(name[len(s.Project):])
	if cast, err := load(dir); err == nil {
		return cast, nil
	}
	cast := &Shadow{Path: name, dir: dir}
	var errOriginal, errBefore error
	cast.Original, errOriginal = describe(name)
	cast.Before, errBefore = gitrepo.StagedBelow(s.Project, name)
	if err := errors.Join(errOriginal, errBefore, os.RemoveAll(dir), atomicfile.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	if err := copyOut(view, name[1:], cast.Content()); err != nil {
		return nil, errors.Join(err, s.drop(cast))
	}
	return cast, cast.save()
}

// copyOut leaves a file or a link, which git replaces whole.
func copyOut(view *os.Root, name, to string) error {
	if info, err := view.Lstat(name); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // what is missing starts so
	}
	folder, err := fs.Sub(view.FS(), name)
	if err != nil {
		return err
	}
	return os.CopyFS(to, folder)
}

// describe returns a text that any change to a file or in a folder changes. It refuses one that is too large to copy.
func describe(name string) (string, error) {
	const mostFiles, mostBytes = 10_000, 256 << 20
	sum, files, bytes := sha256.New(), 0, int64(0)
	err := filepath.Walk(name, func(name string, info fs.FileInfo, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || info.IsDir() || points.SeemsBlank(info):
			return err
		}
		if files, bytes = files+1, bytes+info.Size(); files > mostFiles || bytes > mostBytes {
			return errors.New("it is too large")
		}
		_, err = fmt.Fprintln(sum, name, info.Mode(), info.Size(), info.ModTime().UnixNano())
		return err
	})
	if files == 0 {
		return "", err
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// IsEmpty is quick.
func (s Store) IsEmpty() bool {
	_, err := os.Lstat(s.Dir)
	return err != nil
}

// Current drops the shadows of what the person has changed, and returns the others.
func (s Store) Current() []*Shadow {
	return s.sift(func(cast *Shadow) bool {
		now, err := describe(cast.Path)
		return err == nil && now == cast.Original
	})
}

// Resume comes before a run. It drops the shadows for which the person has checked out, staged or undone something,
// and those with which an agent would start without herma's hook.
func (s Store) Resume() {
	s.sift(func(cast *Shadow) bool {
		now, err := gitrepo.StagedBelow(s.Project, cast.Path)
		return (err != nil || cast.After == nil || now == *cast.After) && !hookfile.DisablesHooks(paths.ReadSettings(cast.Content()))
	})
}

// Settle comes after a run. It keeps the shadows for which git has left another version in the index, and returns their paths.
func (s Store) Settle() (names []string) {
	s.Current()
	for _, cast := range s.sift(func(cast *Shadow) bool {
		now, err := gitrepo.StagedBelow(s.Project, cast.Path)
		if err == nil {
			cast.After = &now
		}
		return err != nil || now != cast.Before && cast.save() == nil
	}) {
		names = append(names, cast.Path)
	}
	return names
}

// Points lists where a run may have made something to mount on, parents first.
func (s Store) Points() (names []string) {
	for _, cast := range s.sift(func(*Shadow) bool { return true }) {
		for name := cast.Path; word.Below(name, s.Project); name = path.Dir(name) {
			names = append([]string{name}, names...)
		}
	}
	return names
}

func (s Store) sift(keeps func(*Shadow) bool) (kept []*Shadow) {
	entries, _ := os.ReadDir(s.Dir) // most projects have none
	for _, entry := range entries {
		switch cast, err := load(s.Dir + "/" + entry.Name()); {
		case err != nil: // it is being cast
		case keeps(cast):
			kept = append(kept, cast)
		default:
			_ = s.drop(cast) // the next look tries again
		}
	}
	return kept
}

func (s Store) drop(cast *Shadow) error {
	defer os.Remove(s.Dir) // if that was the last
	return os.RemoveAll(cast.dir)
}
