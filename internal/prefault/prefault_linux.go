package prefault

import (
	"runtime"
	"syscall"
	"unsafe"
)

// newest is large enough to get pages of its own, at the heap's end.
var newest *[40 << 10]byte

// This package imports little, and so is initialised before those that allocate.
func init() {
	const populateWrite, ahead = 23, 3 << 20 // MADV_POPULATE_WRITE changes no content
	if runtime.GOMAXPROCS(0) > 1 {
		go func() {
			newest = new([40 << 10]byte)
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(newest)), ahead, populateWrite) // it is only advice
		}()
	}
}
