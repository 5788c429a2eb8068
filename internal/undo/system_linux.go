package undo

import (
	"os"

	"golang.org/x/sys/unix"
)

// searchOnly opens a folder that may be entered but not read.
const searchOnly = unix.O_PATH

// reflink makes to share from's blocks, on a file system that can.
func reflink(to, from *os.File) error { return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) }

func makePipe(dir int, _, name string) error { return unix.Mkfifoat(dir, name, 0o600) }
