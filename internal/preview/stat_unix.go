//go:build unix

package preview

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// onlyFolder keeps an open from waiting on a named pipe.
const onlyFolder = syscall.O_DIRECTORY

// identity returns a file's device, and how many names it has.
func identity(info fs.FileInfo) (device, names uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return uint64(stat.Dev), uint64(stat.Nlink) //nolint:unconvert // The types differ between systems.
}

func sameOwner(a, b fs.FileInfo) bool {
	x, y := a.Sys().(*syscall.Stat_t), b.Sys().(*syscall.Stat_t)
	return x.Uid == y.Uid && x.Gid == y.Gid
}

func isReadable(v Victim) bool {
	return int(v.Info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() && v.Info.Mode()&0o400 != 0 || unix.Access(v.Path, unix.R_OK) == nil
}
