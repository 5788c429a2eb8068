package warden

import (
	"errors"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// A mirror shows a file that another has replaced a moment later. A command that has read the old one cannot
// overwrite it. So that it does not come to that, the mirrors are up to date when a lock is granted, as a network's disk is.

// takesLock reports whether a call makes a file or a folder to serve as one.
func (c *change) takesLock() bool {
	name := word.Lower(c.to.name)
	return c.to.isMissing() && (strings.Contains(name, "lock") || strings.Contains(name, "lck"))
}

// lock does the caller's waiting. It leaves to the kernel what it cannot do, and all that a signal interrupts.
func (w *Warden) lock(call *Call, kind kind) error {
	fd, how, process := int32(call.Arguments[0]), int(int32(call.Arguments[1])), int(w.caller.number("Tgid", 0, 10))
	var wanted unix.Flock_t
	if kind == locksRange && (w.caller.read(call.Arguments[2], unsafe.Slice((*byte)(unsafe.Pointer(&wanted)), unsafe.Sizeof(wanted))) != nil || wanted.Type == unix.F_UNLCK) {
		return errKernels
	}
	if kind == locksRange {
		w.mirrors.settle()
	}
	err := borrow(process, int(fd), func(file int) error {
		if err := w.post.confirm(call); err != nil {
			return err
		} else if kind == locks { // it belongs to the open file, whoever takes it
			return unix.Flock(file, how|unix.LOCK_NB)
		}
		wanted.Pid = 0
		if unix.FcntlFlock(uintptr(file), unix.F_OFD_GETLK, &wanted) == nil && wanted.Type != unix.F_UNLCK && int(wanted.Pid) != process {
			return unix.EWOULDBLOCK
		}
		return errKernels // only a process itself can take one of these, and another may be quicker
	})
	switch {
	case err == nil:
		w.mirrors.settle()
		return nil
	case !errors.Is(err, unix.EWOULDBLOCK):
	case kind == locks && how&unix.LOCK_NB != 0:
		return err
	case w.caller.interruption() == nil:
		return errBlocks
	}
	return errKernels
}
