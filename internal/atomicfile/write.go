// Package atomicfile replaces files so that a reader, or a crash, sees the old
// content or the new and nothing between, and lets processes take turns at it.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	maxLinks = 40
	modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky
)

// Write replaces the file at path with data. The folder must exist.
//
// An existing file keeps its mode and owner, and a symbolic link is written
// through. A new file gets exactly perm and, if root makes it, its folder's
// owner, so that one run under sudo does not lock the user out.
func Write(path string, data []byte, perm fs.FileMode) error {
	if err := write(path, data, perm); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func write(path string, data []byte, perm fs.FileMode) error {
	target, err := resolve(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return errors.New("it is not a regular file")
	default:
		perm = old.Mode() & modeBits
	}
	dir := filepath.Dir(target)
	temp, err := os.CreateTemp(dir, ".herma-*.tmp")
	if err != nil {
		return err
	}
	err = errors.Join(fill(temp, data, perm, old), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	syncDir(dir)
	return nil
}

// fill makes temp what the file should become. old is nil for a new file.
func fill(temp *os.File, data []byte, perm fs.FileMode, old fs.FileInfo) error {
	if _, err := temp.Write(data); err != nil {
		return err
	}
	if old == nil {
		adopt(temp.Name())
	} else if err := KeepOwner(temp, old); err != nil {
		return fmt.Errorf("its owner cannot be kept: %w", err)
	}
	// After the change of owner, which clears the set-id bits.
	if err := temp.Chmod(perm); err != nil {
		return err
	}
	return temp.Sync()
}

// syncDir makes a rename durable where the system can. The file is already in
// place, so a failure is not the caller's concern.
func syncDir(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

// resolve follows links to the file that path stands for, which need not exist.
func resolve(path string) (string, error) {
	for range maxLinks {
		// Split does not clean, so a ".." after a linked folder keeps its meaning.
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		link, err := os.Readlink(path)
		switch {
		case err != nil:
			return path, nil //nolint:nilerr // Not a link: the end of the chain.
		case filepath.IsAbs(link):
			path = link
		default:
			path = dir + string(filepath.Separator) + link
		}
	}
	return "", errors.New("too many levels of symbolic links")
}

// MkdirAll is [os.MkdirAll], except that each folder root makes takes its
// parent's owner.
func MkdirAll(dir string, perm fs.FileMode) error {
	dir = filepath.Clean(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return os.MkdirAll(dir, perm)
	}
	if err := MkdirAll(filepath.Dir(dir), perm); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, perm); err != nil {
		return err
	}
	adopt(dir)
	return nil
}
