//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

func owner(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

// KeepOwner gives a new file the owner of the one that it will replace. Only root may give a file away.
func KeepOwner(temp *os.File, old fs.FileInfo) error {
	info, err := temp.Stat()
	if err != nil {
		return err
	}
	uid, gid := owner(old)
	if u, g := owner(info); u == uid && g == gid {
		return nil
	}
	return temp.Chown(uid, gid)
}

// adopt gives something that root has just made to its folder's owner. Where
// root may not (a user namespace, NFS), it stays root's.
func adopt(path string) {
	if os.Geteuid() != 0 {
		return
	}
	if folder, err := os.Stat(filepath.Dir(path)); err == nil {
		uid, gid := owner(folder)
		_ = os.Lchown(path, uid, gid)
	}
}
