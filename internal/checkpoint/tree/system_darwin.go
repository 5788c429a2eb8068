package tree

import "golang.org/x/sys/unix"

const searchOnly = unix.O_RDONLY

func cloneTo(name string, from int) error { return unix.Fclonefileat(from, unix.AT_FDCWD, name, 0) }

func makePipe(_ int, dir, name string) error { return unix.Mkfifo(dir+name, 0o600) }

// Born returns 0, for not known: macOS moves a file's time of birth back with its modification time, so a copy can seem old.
func Born(string) int64 { return 0 }
