// Package points makes paths to mount on in an agent's own folders, for as long as a run lasts.
package points

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/analyze/paths"
)

// Blank marks a file that is only there to be mounted on. It is empty as JSON and as JavaScript.
const Blank = "{\t}\n"

// No tool makes a private file or folder sticky.
const blankFile, blankFolder = fs.ModeSticky | 0o600, fs.ModeSticky | 0o700

// SeemsBlank goes by a file's mode and size, so it holds from the moment that one is made.
func SeemsBlank(info fs.FileInfo) bool {
	return info.Mode() == blankFile && info.Size() <= int64(len(Blank))
}

// Set is the points that one run holds. Removing
// one would uncover it for other runs, so each holds a shared lock, and the last one out removes it.
type Set []*os.File

// Need makes a path if it is missing. A folder's ends in a slash.
func (m *Set) Need(name string) error {
	isDir, name := strings.HasSuffix(name, "/"), path.Clean(name)
	for tries := 0; ; tries++ {
		if info, err := os.Stat(path.Dir(name)); err != nil || isBlank(path.Dir(name), info) {
			if err := m.Need(path.Dir(name) + "/"); err != nil {
				return err
			}
		}
		if err := makeBlank(name, isDir); errors.Is(err, fs.ErrNotExist) && tries == 0 {
			continue // a run that has just ended has taken the folder with it
		} else if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if info, err := os.Lstat(name); err == nil && !isBlank(name, info) {
			return nil
		}
		file, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // another run has just ended
		}
		if err == nil {
			*m, err = append(*m, file), share(file)
		}
		if err != nil || isAt(file) {
			return err
		}
	}
}

func makeBlank(name string, isDir bool) error {
	if isDir {
		return os.Mkdir(name, blankFolder)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, blankFile)
	if err != nil {
		return err
	}
	_, err = file.WriteString(Blank)
	return errors.Join(err, file.Close())
}

// isBlank goes by the text too, since some disks keep no mode.
func isBlank(name string, info fs.FileInfo) bool {
	return info.Mode() == fs.ModeDir|blankFolder || SeemsBlank(info) && info.Size() == 0 ||
		info.Mode().IsRegular() && info.Size() == int64(len(Blank)) && paths.ReadSettings(name) == Blank
}

// IsInUse reports whether a file is a point that some run holds.
func IsInUse(file *os.File) bool {
	text, _ := io.ReadAll(io.LimitReader(file, int64(len(Blank))+1)) // then it is none
	return string(text) == Blank && !isLast(file)
}

// isAt reports whether an open file still has its name.
func isAt(file *os.File) bool {
	held, errHeld := file.Stat()
	named, errNamed := os.Lstat(file.Name())
	return errHeld == nil && errNamed == nil && os.SameFile(held, named)
}

// Names lists them, for Clear.
func (m *Set) Names() (names []string) {
	for _, file := range *m {
		names = append(names, file.Name())
	}
	return names
}

// Clear releases the points of a run that has been killed.
func Clear(names []string) {
	var left Set
	for _, name := range names {
		if file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			left = append(left, file)
		}
	}
	left.Release()
}

// Release removes those that no other run holds.
func (m *Set) Release() {
	for _, file := range slices.Backward(*m) {
		if info, err := file.Stat(); err == nil && isLast(file) && isAt(file) && isBlank(file.Name(), info) {
			_ = os.Remove(file.Name()) // a folder that has been filled stays
		}
		file.Close()
	}
}
