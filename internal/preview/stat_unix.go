//go:build unix

package preview

import (
	"io/fs"
	"syscall"
)

// onlyFolder keeps an open from waiting on a named pipe.
const onlyFolder = syscall.O_DIRECTORY

func deviceOf(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Stat_t).Dev) //nolint:unconvert // it is narrower on macOS
}
