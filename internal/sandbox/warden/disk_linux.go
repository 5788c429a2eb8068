package warden

import (
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// disk is the files as a command sees them: a descriptor of its root. It takes paths whose links are resolved.
type disk int

// fileKind is what is at a path.
type fileKind uint8

const (
	missing fileKind = iota
	file
	folder
	link
)

func (d disk) mode(name string) uint32 {
	var stat unix.Stat_t
	_ = unix.Fstatat(int(d), "."+name, &stat, unix.AT_SYMLINK_NOFOLLOW) // then it has none
	return stat.Mode
}

func (d disk) kindOf(name string) fileKind {
	switch d.mode(name) & unix.S_IFMT {
	case 0:
		return missing
	case unix.S_IFDIR:
		return folder
	case unix.S_IFLNK:
		return link
	}
	return file
}

func (d disk) has(name string) bool { return d.kindOf(name) != missing }

// isOpenToWrite takes a link in /proc, whose mode says how a descriptor was opened.
func (d disk) isOpenToWrite(name string) bool { return d.mode(name)&0o277 == 0o200 }

// link returns "" for what is no link.
func (d disk) link(name string) (string, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(int(d), "."+name, target[:])
	if err == nil {
		return string(target[:n]), nil
	} else if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return "", nil
	}
	return "", err
}

// leadsTo reports whether a folder holds a path in any case of letters, or a link on the way to it.
func (d disk) leadsTo(dir, rest string) bool {
	if kind := d.kindOf(dir); kind != folder || rest == "" {
		return kind == link || kind != missing && rest == ""
	}
	next, rest, _ := strings.Cut(rest, "/")
	names, err := d.list(dir, 0)
	return err != nil || slices.ContainsFunc(names, func(name string) bool { return word.Lower(name) == next && d.leadsTo(dir+"/"+name, rest) })
}

func (d disk) isFilled(dir string) bool {
	names, _ := d.list(dir, 1) // then it counts as empty
	return len(names) > 0
}

func (d disk) list(name string, most int) ([]string, error) {
	dir, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(most)
}

func (d disk) open(dir string) (*os.File, error) {
	fd, err := unix.Openat2(int(d), "."+dir, &unix.OpenHow{Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), dir), nil
}

func (d disk) root(name string) (*os.Root, error) {
	dir, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return os.OpenRoot(ownFile(int(dir.Fd())))
}
