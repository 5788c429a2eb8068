//go:build unix

package points

import (
	"os"
	"syscall"
)

func share(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_SH) }

func isLast(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
