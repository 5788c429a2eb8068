//go:build unix

package tree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

var errDetour = errors.New("a folder above it is now a link or a file")

// Cursor reaches absolute paths without following any link. It keeps the last folder open, and those above it.
type Cursor struct {
	dir   string // "" if none is open
	fd    int
	above []int
	twins map[twin]string // a name that is back already, of each file that had several
}

// Close closes the folders. The cursor can be used again.
func (c *Cursor) Close() {
	for c.dir != "" {
		c.leave()
	}
}

func (c *Cursor) leave() {
	_ = unix.Close(c.fd)
	c.dir, _ = path.Split(c.dir[:len(c.dir)-1])
	if last := len(c.above) - 1; last >= 0 {
		c.fd, c.above = c.above[last], c.above[:last]
	}
}

// enter opens the folder that holds name, and returns the last component.
func (c *Cursor) enter(name string, create bool) (base string, err error) {
	dir, base := path.Split(name)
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

// Stat returns what is at name, without its content. Nothing is behind a link or a file.
func (c *Cursor) Stat(name string) (e Entry, err error) {
	base, err := c.enter(name, false)
	if err == nil {
		e, err = stat(c.fd, base)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, errDetour) {
		return Entry{}, nil
	}
	return e, err
}

// Look returns what is at name, and keeps its content. Its Ctime is always set.
func (s *Scanner) Look(ctx context.Context, at *Cursor, name string) (Entry, error) {
	now, err := at.Stat(name)
	if err != nil || !now.IsFile() {
		return now, err
	}
	w := s.newWalk(ctx, &Index{})
	kept, err := w.file(&folder{fd: at.fd, path: path.Dir(name), repo: 1}, path.Base(name), Entry{}, now)
	kept.Ctime = now.Ctime
	return kept, err
}

// Open opens a file for reading.
func (c *Cursor) Open(name string) (*os.File, error) { return c.open(name, unix.O_RDONLY) }

func (c *Cursor) open(name string, flags int) (*os.File, error) {
	base, err := c.enter(name, false)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Openat(c.fd, base, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// SpaceOf returns the space that removing a file would free.
func SpaceOf(info fs.FileInfo) int64 {
	if st := info.Sys().(*syscall.Stat_t); st.Nlink == 1 || info.IsDir() {
		return st.Blocks * 512
	}
	return 0
}
