package warden

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// identify describes what the command finds at a path. A link at its end is not followed.
func (p *Post) identify(name string) unix.Statx_t { return identifyIn(p.Root.Fd(), name) }

func identifyIn(root uintptr, name string) unix.Statx_t {
	stat, _ := lookIn(root, name) // then it counts as missing
	return stat
}

func lookIn(root uintptr, name string) (stat unix.Statx_t, err error) {
	fd, err := unix.Openat2(int(root), name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | unix.O_NOFOLLOW, Resolve: unix.RESOLVE_IN_ROOT})
	if err == nil {
		stat, err = lookAt(fd, "")
		unix.Close(fd)
	}
	return stat, unlessMissing(err)
}

func identify(dir int, name string) unix.Statx_t {
	stat, _ := lookAt(dir, name) // then it counts as missing
	return stat
}

// lookAt does not wait for a network's disk.
func lookAt(dir int, name string) (stat unix.Statx_t, err error) {
	const how = unix.AT_EMPTY_PATH | unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_STATX_DONT_SYNC
	err = unix.Statx(dir, name, how, unix.STATX_TYPE|unix.STATX_MODE|unix.STATX_SIZE|unix.STATX_NLINK|unix.STATX_INO|unix.STATX_BTIME|unix.STATX_MNT_ID, &stat)
	return stat, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	return err
}

func birthOf(stat unix.Statx_t) birth {
	return birth{stat.Ino, stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)}
}

func isFolder(stat unix.Statx_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFDIR }

func isSame(a, b unix.Statx_t) bool {
	return a.Ino == b.Ino && a.Dev_major == b.Dev_major && a.Dev_minor == b.Dev_minor
}

// isUnique reports that no later file can have the same. A disk's clock moves in steps, and some disks keep no such time.
func (b birth) isUnique() bool {
	return b.Time != 0 && time.Since(time.Unix(0, b.Time)) > 10*time.Millisecond
}
