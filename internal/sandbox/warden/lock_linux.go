package warden

import (
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// A mirror shows a file that another has replaced a moment later, and a command that has read the old one cannot
// overwrite it. So that it does not come to that, the mirrors are up to date when a lock in one of them is granted.

// takesLock reports whether a call makes a file or a folder to serve as one.
func (r *Rules) takesLock(c *change) bool {
	name := word.Lower(c.to.name)
	return r.isEntry(c.to.path) && c.to.isMissing() && (strings.Contains(name, "lock") || strings.Contains(name, "lck"))
}

// locksWorkTree reports that git is about to look through a mirror, as it does for a repository of dotfiles.
func (w *Warden) locksWorkTree(c *change) bool {
	if c.to.name != "index.lock" || !w.hasWritable() {
		return false
	}
	top, _ := w.caller.nameOf(unix.AT_FDCWD) // then it is no mirror
	return w.Mirrors[top] != nil
}

// holdsLock says yes if it cannot tell.
func (c *caller) holdsLock() bool {
	descriptors, err := list(unix.AT_FDCWD, c.proc("fdinfo"))
	return err != nil || slices.ContainsFunc(descriptors, func(fd string) bool { return strings.Contains(readWhole(c.proc("fdinfo/"+fd)), "\nlock:") })
}

// flock takes a lock for the caller, which it can since that belongs to the open file. It leaves any error to the kernel.
func (w *Warden) flock(call *Call) error {
	fd, how := int32(call.Arguments[0]), int(int32(call.Arguments[1]))
	held, err := w.caller.descriptor(fd)
	if err != nil {
		return errKernels
	}
	defer unix.Close(held)
	if name, _ := os.Readlink(ownFile(held)); !w.isEntry(name) {
		return errKernels
	}
	err = borrow(int(w.caller.number("Tgid", 0, 10)), int(fd), func(file int) error {
		if w.post.confirm(call) != nil || !isSame(describe(file), describe(held)) { // a thread can have descriptors of its own
			return errKernels
		}
		return unix.Flock(file, how|unix.LOCK_NB)
	})
	switch {
	case err == nil:
		w.mirrors.lock()
		return nil
	case !errors.Is(err, unix.EWOULDBLOCK):
		return errKernels
	case how&unix.LOCK_NB != 0:
		return err
	}
	return errBlocks
}
