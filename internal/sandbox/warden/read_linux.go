package warden

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/thread"
)

// This file opens what a command only reads. No such call is ever left to the kernel: Landlock cannot take the right
// to read away, as it does the right to write, since running a program needs it.

func (c *Call) onlyReads() bool {
	args := c.arguments()
	return c.signature().kind == opens && args.has('f') && args.get('f', 0)&(unix.O_ACCMODE|opensNoText) == 0
}

func (w *Warden) openToRead(call *Call) (int, error) {
	c, args := &change{}, call.arguments()
	defer c.close()
	_ = c.readHow(args, w.caller) // only openat2's can fail
	if pipe, isHeld := w.pipes[call.ID]; isHeld {
		return w.handPipe(call, c, pipe)
	}
	name, err := args.lookup(w.caller, 'p', 'P')
	if err == nil {
		err = w.findToRead(c, name)
	}
	if err == nil {
		err = w.post.confirm(call)
	}
	if errors.Is(err, errKernels) {
		return 0, unix.EACCES
	} else if err != nil {
		return 0, err
	}
	c.how.Flags, c.how.Mode = c.how.Flags&^(unix.O_CREAT|unix.O_EXCL|unix.O_TRUNC), 0
	if strings.HasSuffix(c.to.name, ".db") || strings.HasSuffix(c.to.name, ".db-shm") || c.to.path == "" && c.to.is(unix.S_IFREG) {
		return w.apart(func() (int, error) { return w.handToRead(call, c) })
	}
	return w.handToRead(call, c)
}

func (w *Warden) findToRead(c *change, name lookup) (err error) {
	const miscellaneous = 10 // some of those devices keep their opener's namespaces
	who, file := w.caller, &c.to
	name.follows, name.slash, name.purpose = c.how.Flags&unix.O_NOFOLLOW == 0, entersFolder, onlyReads
	if who.disk, err = int(w.post.Root.Fd()), who.hands.actFor(who); err == nil {
		c.to, err = who.resolve(name)
	}
	switch {
	case err != nil:
		return err
	case file.isMissing():
		return cmp.Or(w.screen.check(file, who.disk), error(unix.ENOENT))
	case file.is(unix.S_IFDIR) && c.mayMake():
		return unix.EISDIR
	case file.is(unix.S_IFCHR) && file.stat.Rdev_major == miscellaneous:
		return unix.EACCES
	case file.is(unix.S_IFCHR) && file.stat.Rdev_major == 5 && file.stat.Rdev_minor == 0: // /dev/tty
		return who.findTerminal(file)
	}
	return w.screen.check(file, who.disk)
}

// findTerminal replaces /dev/tty by the caller's terminal, unless that is the warden's.
func (c *caller) findTerminal(file *spot) (err error) {
	var state string
	var parent, group, session, device int64
	row := readWhole(c.proc("stat"))
	_, _ = fmt.Sscan(row[strings.LastIndexByte(row, ')')+1:], &state, &parent, &group, &session, &device) // then it has none
	if own, _ := unix.Getsid(0); device != 0 && int64(own) == session {
		return nil
	} else if unix.Major(uint64(device)) != 136 { // a pty's
		return unix.ENXIO
	}
	file.close()
	*file, err = c.resolve(lookup{path: "/dev/pts/" + strconv.Itoa(int(unix.Minor(uint64(device))))})
	return err
}

func (w *Warden) handToRead(call *Call, c *change) (int, error) {
	fd, err := c.open()
	if err != nil {
		return 0, err
	}
	opened, volume := describe(fd), volumeOf(fd).Type
	switch {
	case opened.Mnt_id != c.to.stat.Mnt_id, opened.Ino != c.to.stat.Ino && volume != unix.PROC_SUPER_MAGIC: // it has just been replaced
		err = errBlocks
	case volume == unix.PROC_SUPER_MAGIC && c.to.path != "" && !w.caller.mayInspect(&c.to):
		err = unix.EACCES
	case c.to.is(unix.S_IFIFO) && volume != unix.PIPEFS_MAGIC && c.how.Flags&unix.O_NONBLOCK == 0:
		w.pipes[call.ID], w.stirred = fd, len(w.post.Waiting) > len(w.pipes)
		return w.handPipe(call, c, fd)
	}
	defer unix.Close(fd)
	if err != nil {
		return 0, err
	}
	return w.post.hand(call, fd, uint32(c.how.Flags&unix.O_CLOEXEC))
}

// handPipe waits until a pipe has had a writer, as its open would.
func (w *Warden) handPipe(call *Call, c *change, pipe int) (int, error) {
	var sample [2]int
	if err := w.post.confirm(call); err != nil {
		return 0, err
	}
	if err := unix.Pipe2(sample[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	defer unix.Close(sample[0])
	defer unix.Close(sample[1])
	copied, err := unix.Tee(pipe, sample[1], 1, unix.SPLICE_F_NONBLOCK) // which takes nothing out
	if ended, _ := unix.Poll([]unix.PollFd{{Fd: int32(pipe)}}, 0); err == nil && copied == 0 && ended <= 0 {
		return 0, errBlocks
	}
	return w.post.hand(call, pipe, uint32(c.how.Flags&unix.O_CLOEXEC))
}

// apart works on a thread with descriptors of its own. Closing one of this process's would drop herma's locks on its database.
func (w *Warden) apart(work func() (int, error)) (result int, err error) {
	done := make(chan struct{})
	thread.Apart(func() {
		defer close(done)
		var own *hands
		if own, err = takeHands(); err == nil {
			err = errors.Join(own.assume(w.hands.now), unix.Unshare(unix.CLONE_FILES))
		}
		if err == nil {
			result, err = work()
		}
	})
	<-done
	return result, err
}
