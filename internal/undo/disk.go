//go:build unix

package undo

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const unsupported = ""

// room returns the device that holds the store, and the bytes that are free on it.
func (s *Store) room() (device uint64, free int64, err error) {
	dir := s.dir
	var stat unix.Stat_t
	for errors.Is(unix.Stat(dir, &stat), fs.ErrNotExist) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	var space unix.Statfs_t
	if err := errors.Join(unix.Statfs(dir, &space), unix.Access(dir, unix.W_OK)); err != nil {
		return 0, 0, fmt.Errorf("cannot keep snapshots in %s: %w", dir, err)
	}
	return uint64(stat.Dev), int64(space.Bavail) * int64(space.Bsize), nil //nolint:unconvert // The types differ between systems.
}

func (s state) kind() uint32    { return s.Mode & unix.S_IFMT }
func (s state) isAbsent() bool  { return s.Mode == 0 }
func (s state) isFolder() bool  { return s.kind() == unix.S_IFDIR }
func (s state) isRegular() bool { return s.kind() == unix.S_IFREG }

// looksLike leaves out the inode, which an earlier restore may have changed.
func (s state) looksLike(other state) bool {
	return s.Mode == other.Mode && s.Target == other.Target && s.sameWrite(other)
}

func (s state) sameWrite(other state) bool {
	return s.Size == other.Size && s.Time == other.Time && s.Nanos == other.Nanos
}

//nolint:unconvert // The types differ between systems.
func stateOf(info fs.FileInfo) (s state, device, names uint64) {
	stat, changed := info.Sys().(*syscall.Stat_t), info.ModTime()
	s = state{Mode: uint32(stat.Mode), Time: changed.Unix(), Nanos: int64(changed.Nanosecond()), UID: stat.Uid, GID: stat.Gid, Inode: stat.Ino}
	if s.isRegular() {
		s.Size = stat.Size
	}
	return s, uint64(stat.Dev), uint64(stat.Nlink)
}

// errDetour says that a path no longer leads where it did.
var errDetour = errors.New("a folder above it is now a link or a file")

// cursor reaches absolute paths without following any link. It keeps the last folder open, and those above it.
type cursor struct {
	dir   string // "" if none is open
	fd    int
	above []int
}

func (c *cursor) close() {
	for c.dir != "" {
		c.leave()
	}
}

func (c *cursor) leave() {
	_ = unix.Close(c.fd)
	c.dir, _ = path.Split(c.dir[:len(c.dir)-1])
	if last := len(c.above) - 1; last >= 0 {
		c.fd, c.above = c.above[last], c.above[:last]
	}
}

// enter opens the folder that holds name, and returns the last component.
func (c *cursor) enter(name raw, create bool) (base string, err error) {
	dir, base := path.Split(string(name))
	if dir == c.dir {
		return base, nil
	}
	const flags = searchOnly | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	for !strings.HasPrefix(dir, c.dir) {
		c.leave()
	}
	if c.dir == "" {
		if c.fd, err = unix.Open("/", flags, 0); err != nil {
			return "", err
		}
		c.dir = "/"
	}
	for c.dir != dir {
		part, _, _ := strings.Cut(dir[len(c.dir):], "/")
		fd, err := unix.Openat(c.fd, part, flags, 0)
		if create && errors.Is(err, unix.ENOENT) {
			if err = unix.Mkdirat(c.fd, part, 0o777); err == nil {
				fd, err = unix.Openat(c.fd, part, flags, 0)
			}
		}
		if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
			return "", errDetour
		} else if err != nil {
			return "", err
		}
		c.above, c.fd, c.dir = append(c.above, c.fd), fd, c.dir+part+"/"
	}
	return base, nil
}

// look returns what is at name now.
func (c *cursor) look(name raw) (state, error) {
	var stat unix.Stat_t
	base, err := c.enter(name, false)
	if err == nil {
		err = unix.Fstatat(c.fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	if errors.Is(err, unix.ENOENT) {
		return state{}, nil
	} else if err != nil {
		return state{}, err
	}
	s := state{Mode: uint32(stat.Mode), UID: stat.Uid, GID: stat.Gid, Inode: stat.Ino} //nolint:unconvert // The types differ between systems.
	s.Time, s.Nanos = stat.Mtim.Unix()
	switch s.kind() {
	case unix.S_IFREG:
		s.Size = stat.Size
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(c.fd, base, target)
		if err != nil {
			return state{}, err
		}
		s.Target = raw(target[:n])
	}
	return s, nil
}

func (c *cursor) open(name raw, flags int) (*os.File, error) {
	base, err := c.enter(name, false)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Openat(c.fd, base, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), string(name)), nil
}

// list returns the paths in a folder.
func (c *cursor) list(dir raw) ([]raw, error) {
	f, err := c.open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	paths := make([]raw, len(names))
	for i, name := range names {
		paths[i] = dir + "/" + raw(name)
	}
	return paths, err
}

func (c *cursor) removeAll(name raw) error {
	now, err := c.look(name)
	if err != nil || now.isAbsent() {
		return err
	}
	if now.isFolder() {
		children, err := c.list(name)
		for i := 0; err == nil && i < len(children); i++ {
			err = c.removeAll(children[i])
		}
		if err != nil {
			return err
		}
	}
	return c.remove(name, now)
}

// remove fails on a folder that is not empty.
func (c *cursor) remove(name raw, now state) error {
	base, err := c.enter(name, false)
	if err != nil {
		return err
	}
	if now.isFolder() {
		return unix.Unlinkat(c.fd, base, unix.AT_REMOVEDIR)
	}
	return unix.Unlinkat(c.fd, base, 0)
}

// startsLike reports whether the file at name begins with the first size bytes of the file at other.
func (c *cursor) startsLike(name raw, other string, size int64) bool {
	a, err := c.open(name, unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer a.Close()
	b, err := os.OpenFile(other, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer b.Close()
	x, y := make([]byte, min(size, 1<<16)), make([]byte, min(size, 1<<16))
	for ; size > 0; size -= int64(len(x)) {
		n := min(size, int64(len(x)))
		_, errA := io.ReadFull(a, x[:n])
		_, errB := io.ReadFull(b, y[:n])
		if errA != nil || errB != nil || !bytes.Equal(x[:n], y[:n]) {
			return false
		}
	}
	return true
}

// digest sums up the names, sizes and times below a folder, or is "" if they cannot be read.
func digest(dir raw) string {
	sum := sha256.New()
	err := filepath.Walk(string(dir), func(name string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			fmt.Fprintf(sum, "%q %v %d %d\n", name, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
		return err
	})
	if err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func copyContent(to, from *os.File) error {
	if reflink(to, from) == nil {
		return nil
	}
	_, err := io.Copy(to, from)
	return err
}
