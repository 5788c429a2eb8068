package tree

import "golang.org/x/sys/unix"

const searchOnly = unix.O_RDONLY

func cloneTo(name string, from int) error { return unix.Fclonefileat(from, unix.AT_FDCWD, name, 0) }

func makePipe(_ int, dir, name string) error { return unix.Mkfifo(dir+name, 0o600) }
