// Package rooted works on files that a confined program can tamper with meanwhile. It goes through
// an os.Root, so that no link leads it elsewhere.
package rooted

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// AsideSuffix is added to the name of what has been set aside.
const AsideSuffix = ".set-aside"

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

// Read reads a file that a confined program can replace with anything, such as a pipe that would never end.
func Read(root *os.Root, name string) (string, error) {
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

// Allow undoes a chmod that would keep herma out.
func Allow(root *os.Root, name string, needed fs.FileMode) {
	if info, err := root.Lstat(name); err == nil && info.Mode()&needed != needed {
		_ = root.Chmod(name, info.Mode().Perm()|needed) // the next step fails then
	}
}

// Overwrite keeps the file itself, since a new one would detach the mount that covers it.
func Overwrite(root *os.Root, name, text string) error {
	file, err := root.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil { // what is left of the old text must not be read as settings meanwhile
		_, err = file.WriteAt([]byte(text+strings.Repeat("\n", max(0, min(int(info.Size()), 4<<20)-len(text)))), 0)
	}
	return errors.Join(err, file.Truncate(int64(len(text))), file.Close())
}

// DraftSuffix ends a name that no confined program can use.
const DraftSuffix = ".herma-draft"

// Replace puts a new file at a name, which no program can have open or have linked to.
func Replace(root *os.Root, name, text string, mode fs.FileMode) error {
	draft := name + "." + rand.Text() + DraftSuffix
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if old, failure := root.Lstat(name); failure == nil {
		_ = atomicfile.KeepOwner(file, old) // only root can
	}
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft) // it runs nothing
	}
	return err
}
