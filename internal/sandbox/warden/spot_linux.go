package warden

import (
	"errors"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// spot is a name in an open folder, so it stays the same place whatever is renamed meanwhile.
// A file that has no name is open itself, and has no path.
type spot struct {
	dir  int
	name string
	path string       // as the command knows it, with its links resolved
	stat unix.Statx_t // of the link, if it is one
}

const described = unix.STATX_TYPE | unix.STATX_MODE | unix.STATX_UID | unix.STATX_INO | unix.STATX_NLINK | unix.STATX_SIZE | unix.STATX_CTIME | unix.STATX_BTIME | unix.STATX_MNT_ID

func describe(fd int) (stat unix.Statx_t) {
	_ = unix.Statx(fd, "", unix.AT_EMPTY_PATH, described, &stat) // then it is like nothing else
	return stat
}

func (s *spot) look() error {
	if err := unix.Statx(s.dir, s.name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, described, &s.stat); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

func (s *spot) close() {
	if s.name != "" {
		unix.Close(s.dir)
	}
}

func (s *spot) is(kind uint16) bool { return s.stat.Mode&unix.S_IFMT == kind }

func (s *spot) isMissing() bool { return s.stat.Mode == 0 }

func (s *spot) isMountPoint() bool { return s.stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 }

func (s *spot) mount() uint64 {
	if s.isMissing() {
		return describe(s.dir).Mnt_id
	}
	return s.stat.Mnt_id
}

func (s *spot) target() (string, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(s.dir, s.name, target[:])
	return string(target[:max(n, 0)]), err
}

// relative returns the way to a path from the spot's folder.
func (s *spot) relative(name string) (string, error) {
	if s.name == "." || s.name == "./" {
		return filepath.Rel(s.path, name)
	}
	return filepath.Rel(path.Dir(s.path), name)
}

// has looks for a path near the spot. A socket does not count, since a command binds one unjudged.
func (s *spot) has(name string) (bool, error) {
	relative, err := s.relative(name)
	if err != nil {
		return false, err
	}
	other := spot{dir: s.dir, name: relative}
	if err = other.look(); errors.Is(err, unix.ENOTDIR) {
		return false, nil
	}
	return !other.isMissing() && !other.is(unix.S_IFSOCK), err
}

func (s *spot) isFilled() (bool, error) {
	fd, err := openToList(s.dir, s.name)
	if err != nil {
		return false, err
	}
	dir := os.NewFile(uintptr(fd), s.path)
	defer dir.Close()
	names, _ := dir.Readdirnames(1) // then it counts as empty
	return len(names) > 0, nil
}

func (s *spot) folder() (*os.Root, error) { return os.OpenRoot(ownFile(s.dir)) }

// relocate gives a spot the path that its folder has now.
func (s *spot) relocate() {
	if dir, err := os.Readlink(ownFile(s.dir)); err == nil && s.name != "." && s.name != "./" {
		s.path = path.Join(dir, s.name)
	}
}

// moveInto makes a spot at or below root the same one in a copy of that.
func (s *spot) moveInto(copied, root string) error {
	top, err := unix.Open(path.Dir(copied), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(top)
	rest := path.Base(copied) + s.path[len(root):]
	dir, err := openFolder(top, path.Dir(rest), unix.RESOLVE_BENEATH)
	if err != nil {
		return err
	}
	s.close()
	*s = spot{dir: dir, name: path.Base(rest), path: s.path}
	return s.look()
}
