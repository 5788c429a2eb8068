package warden

import (
	"crypto/rand"
	"errors"

	"github.com/herma-guard/herma/internal/sandbox/rooted"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// errBlocks is for an open that has to wait: for a pipe's reader, for a lease to end, or to be judged again.
var errBlocks = errors.New("the open would block")

// perform makes a call that has been judged, and returns its result.
func (w *Warden) perform(call *Call, c *change) (int, error) {
	if c.kind == makesNode || c.kind == makesFolder || c.kind == opens && c.how.Mode != 0 {
		unix.Umask(int(w.caller.number("Umask", 0, 8)))
	}
	if c.kind == opens || c.kind == truncates {
		return w.write(call, c)
	}
	if err := w.post.holdStill(call, w.stop); err != nil {
		return 0, err
	}
	to, from := &c.to, &c.from
	switch c.kind {
	case makesNode:
		return 0, unix.Mknodat(to.dir, to.name, uint32(c.how.Mode), c.device)
	case makesFolder:
		return 0, unix.Mkdirat(to.dir, to.name, uint32(c.how.Mode))
	case makesLink:
		return 0, unix.Symlinkat(c.text, to.dir, to.name)
	case hardLinks:
		if from.path == "" {
			return 0, unix.Linkat(unix.AT_FDCWD, from.name, to.dir, to.name, unix.AT_SYMLINK_FOLLOW)
		}
		return 0, unix.Linkat(from.dir, from.name, to.dir, to.name, 0)
	case removes:
		return 0, unix.Unlinkat(to.dir, to.name, int(c.how.Flags))
	default:
		if w.carriesIn(c) {
			return 0, c.moveFile()
		}
		return 0, unix.Renameat2(from.dir, from.name, to.dir, to.name, uint(c.how.Flags))
	}
}

// moveFile fails if the source has become a folder since it was judged, since no folder can replace a file.
func (c *change) moveFile() error {
	to, from, draft := &c.to, &c.from, draftName()
	if unix.Mknodat(from.dir, draft, unix.S_IFREG, 0) != nil {
		return unix.EXDEV
	}
	if err := unix.Renameat(from.dir, from.name, from.dir, draft); err != nil {
		return errors.Join(err, unix.Unlinkat(from.dir, draft, 0))
	}
	err := unix.Renameat2(from.dir, draft, to.dir, to.name, uint(c.how.Flags))
	_ = unix.Renameat(from.dir, draft, from.dir, from.name) // if it is still there
	return err
}

func draftName() string { return "." + rand.Text() + rooted.DraftSuffix }

func (w *Warden) write(call *Call, c *change) (int, error) {
	if c.isKernels() {
		return 0, errKernels
	}
	var largest unix.Rlimit
	if c.length > 0 && unix.Prlimit(w.caller.thread, unix.RLIMIT_FSIZE, nil, &largest) == nil && uint64(c.length) > largest.Cur {
		return 0, unix.EFBIG
	}
	if err := w.post.confirm(call); err != nil {
		return 0, err
	}
	// An open that fails because the caller has no descriptor to spare must have done nothing.
	empties := c.how.Flags&unix.O_TRUNC != 0 && c.how.Flags&unix.O_ACCMODE != 0 && c.to.is(unix.S_IFREG)
	if empties {
		c.how.Flags &^= unix.O_TRUNC
	}
	fd, err := c.open()
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd) // before the answer, or a program that is written would be busy when it is run
	switch {
	case !c.to.isMissing() && volumeOf(fd).Type == unix.PROC_SUPER_MAGIC:
		return 0, errKernels
	case c.to.isMountPoint() && c.to.path != "" && describe(fd).Mnt_id != c.to.mount(): // the person has just replaced it
		return 0, errBlocks
	case c.kind == truncates:
		return 0, unix.Ftruncate(fd, c.length)
	}
	theirs, err := w.post.hand(call, fd, uint32(c.how.Flags&unix.O_CLOEXEC))
	if err == nil && empties {
		err = unix.Ftruncate(fd, 0)
	} else if err != nil && c.isExclusive() {
		_ = unix.Unlinkat(c.to.dir, c.to.name, 0) // it has just been made
	}
	return theirs, err
}

// isKernels reports whether a file would be another to the warden than to the caller, or no mount keeps it from being written.
func (c *change) isKernels() bool {
	switch to := &c.to; {
	case to.is(unix.S_IFCHR), to.is(unix.S_IFBLK), to.is(unix.S_IFSOCK) && c.kind == truncates, word.Within(to.path, "/proc"):
		return true
	case to.is(unix.S_IFIFO):
		return c.kind == truncates || volumeOf(to.dir).Flags&unix.ST_RDONLY != 0
	}
	return false
}

// volumeOf takes one that cannot be described for the worst.
func volumeOf(fd int) (volume unix.Statfs_t) {
	if unix.Fstatfs(fd, &volume) != nil {
		volume.Type, volume.Flags = unix.PROC_SUPER_MAGIC, unix.ST_RDONLY
	}
	return volume
}

const resolveCached = 0x20 // RESOLVE_CACHED

// open never waits, since every other call would.
func (c *change) open() (int, error) {
	how := c.how
	if how.Flags |= unix.O_CLOEXEC | unix.O_NOCTTY | unix.O_NONBLOCK; c.to.path != "" {
		how.Resolve |= unix.RESOLVE_NO_SYMLINKS
	}
	if c.to.isMissing() && how.Flags&unix.O_CREAT != 0 { // what has come since it was judged may be a secret
		how.Flags |= unix.O_EXCL
	}
	fd, err := unix.Openat2(c.to.dir, c.to.name, &how)
	switch {
	case errors.Is(err, unix.EEXIST) && !c.isExclusive():
		return -1, errBlocks
	case c.how.Flags&unix.O_NONBLOCK != 0:
	case errors.Is(err, unix.ENXIO) && c.to.is(unix.S_IFIFO), errors.Is(err, unix.EWOULDBLOCK) && how.Resolve&resolveCached == 0:
		return -1, errBlocks
	case err == nil:
		if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, int(c.how.Flags&^unix.O_ASYNC)); err != nil {
			unix.Close(fd)
		}
	}
	return fd, err
}
