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
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/sandbox/points"
)

// Shadow stands in for a file, a link or a folder, until the person changes that.
type Shadow struct {
	Path     string
	State    State
	Original string // the stamp of the person's, or "" if there is none

	// Sums of its entries in the index.
	Before string   // when it was cast
	Staged string   // as git inside has left them, or "" if that could not be read
	Known  []string // all that they have been, to which an undo may go back

	Saved time.Time
	dir   string
}

// State says what a program finds at a shadow's path.
type State uint8

// The states.
const (
	Shown   State = iota
	Removed       // by git. No mount can take a name away, so the person's is still there
	Idle          // it is the person's again
)

// Content returns the path of what is shown.
func (s *Shadow) Content() string { return s.dir + "/content" }

// Become saves a state.
func (s *Shadow) Become(state State) error {
	if s.State == state {
		return nil
	}
	s.State = state
	return s.save()
}

func (s *Shadow) stage(sum string) error {
	if s.Staged == sum {
		return nil
	}
	if s.Staged = sum; !slices.Contains(s.Known, sum) {
		s.Known = append(s.Known, sum)
	}
	return s.save()
}

func (s *Shadow) save() error {
	s.Saved = time.Now()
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

// differs reports whether git finds something other than the person's. It does not count what git clean has tried to remove.
func (s *Shadow) differs() bool {
	if s.State != Shown {
		return s.State == Removed && s.Original != "" && (s.Before != untracked || s.Staged != untracked)
	}
	shown, errShown := digest(s.Content(), contentOf)
	original, errOriginal := digest(s.Path, contentOf)
	return shown != original || errShown != nil || errOriginal != nil
}

// digest sums up the files at or below a path, or returns "" if there are none. It refuses too many to copy.
func digest(top string, describe func(string, fs.FileInfo) (string, error)) (string, error) {
	const mostFiles, mostBytes = 10_000, 256 << 20
	sum, files, bytes := sha256.New(), 0, int64(0)
	err := filepath.Walk(top, func(name string, info fs.FileInfo, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || info.IsDir() || points.SeemsBlank(info):
			return err
		}
		if files, bytes = files+1, bytes+info.Size(); files > mostFiles || bytes > mostBytes {
			return errors.New("it is too large")
		}
		text, err := describe(name, info)
		fmt.Fprintln(sum, name[len(top):], info.Mode()&(fs.ModeType|0o100), info.Size(), text)
		return err
	})
	if files == 0 {
		return "", err
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func stampOf(_ string, info fs.FileInfo) (string, error) { return info.ModTime().UTC().String(), nil }

func contentOf(name string, info fs.FileInfo) (string, error) {
	if !info.Mode().IsRegular() {
		return os.Readlink(name)
	}
	data, err := os.ReadFile(name)
	return string(data), err
}
