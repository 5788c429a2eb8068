package tree

import (
	"os"

	"golang.org/x/sys/unix"
)

// searchOnly opens a folder that may be entered but not read.
const searchOnly = unix.O_PATH

// cloneTo makes a file that shares another's blocks, on a file system that can.
func cloneTo(name string, from int) error {
	to, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer to.Close()
	if err = unix.IoctlFileClone(int(to.Fd()), from); err != nil {
		_ = os.Remove(name)
	}
	return err
}

func makePipe(dir int, _, name string) error { return unix.Mkfifoat(dir, name, 0o600) }

// Born returns when a file was made, in nanoseconds, or 0 if that is not known.
func Born(name string) int64 {
	var st unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &st) != nil || st.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return st.Btime.Sec*1e9 + int64(st.Btime.Nsec)
}
