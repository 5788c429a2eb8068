package hook

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// outputPath returns "" if the standard output has no name. Opening /dev/stdout would not give a way to read it.
func outputPath() string {
	var name [unix.PathMax]byte
	_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, 1, unix.F_GETPATH, uintptr(unsafe.Pointer(&name[0])))
	return unix.ByteSliceToString(name[:])
}
