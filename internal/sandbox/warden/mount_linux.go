package warden

import (
	"errors"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// errand is system calls for a child to make in the command's namespaces, since only a process with one thread can enter those.
type errand struct {
	post  *Post
	steps []step
	held  runtime.Pinner // what the steps point to
}

type step struct {
	number    uintptr
	arguments [5]uintptr
	mayFail   bool
}

// The child knows the number of what it opens by closing these first. herma has nothing there that it needs.
const (
	sourceFD uintptr = iota
	treeFD
)

const anyFolder = ^uintptr(-unix.AT_FDCWD - 1) // AT_FDCWD

func (e *errand) must(number uintptr, arguments ...uintptr) {
	e.steps = append(e.steps, step{number: number})
	copy(e.steps[len(e.steps)-1].arguments[:], arguments)
}

func (e *errand) try(number uintptr, arguments ...uintptr) {
	e.must(number, arguments...)
	e.steps[len(e.steps)-1].mayFail = true
}

func (e *errand) text(text string) uintptr {
	first := &append([]byte(text), 0)[0]
	e.held.Pin(first)
	return uintptr(unsafe.Pointer(first))
}

// fetch takes a copy of the mounts at a path outside, for attach. It follows no link, and comes before enter.
func (e *errand) fetch(name string, attributes uint64) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW, Resolve: unix.RESOLVE_NO_SYMLINKS}
	change := &unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE}
	e.held.Pin(how)
	e.held.Pin(change)
	e.must(unix.SYS_UNSHARE, unix.CLONE_NEWNS) // it may copy only from a namespace that it rules
	e.try(unix.SYS_CLOSE, sourceFD)
	e.try(unix.SYS_CLOSE, treeFD)
	e.must(unix.SYS_OPENAT2, anyFolder, e.text(name), uintptr(unsafe.Pointer(how)), unix.SizeofOpenHow)
	e.must(unix.SYS_OPEN_TREE, sourceFD, e.text(""), unix.OPEN_TREE_CLONE|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
	e.must(unix.SYS_MOUNT_SETATTR, treeFD, e.text(""), unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, uintptr(unsafe.Pointer(change)), unix.MOUNT_ATTR_SIZE_VER0)
}

func (e *errand) enter() { e.must(unix.SYS_SETNS, e.post.Mounts.Fd(), unix.CLONE_NEWNS) }

func (e *errand) attach(name string) {
	e.must(unix.SYS_MOVE_MOUNT, treeFD, e.text(""), anyFolder, e.text(name), unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func (e *errand) move(from, to string) {
	e.must(unix.SYS_MOVE_MOUNT, anyFolder, e.text(from), anyFolder, e.text(to), 0)
}

// hide puts something empty over a path in one of the namespace's views.
func (e *errand) hide(root uintptr, name string, isFolder bool) {
	e.must(unix.SYS_FCHDIR, root)
	e.must(unix.SYS_CHROOT, e.text("."))
	if isFolder {
		e.must(unix.SYS_MOUNT, e.text("tmpfs"), e.text(name), e.text("tmpfs"), unix.MS_RDONLY)
	} else {
		e.must(unix.SYS_MOUNT, e.text("/dev/null"), e.text(name), 0, unix.MS_BIND)
	}
}

func (e *errand) detach(name string) {
	e.try(unix.SYS_UMOUNT2, e.text(name), unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
}

// send has a child make the calls that plan adds, and waits for it.
func (p *Post) send(plan func(*errand)) error {
	users, err := unix.IoctlRetInt(int(p.Mounts.Fd()), unix.NS_GET_USERNS)
	if err != nil {
		return err
	}
	defer unix.Close(users)
	e := &errand{post: p}
	defer e.held.Unpin()
	e.try(unix.SYS_SETNS, uintptr(users), unix.CLONE_NEWUSER) // root may be in it already
	plan(e)
	child, err := e.start()
	if err != nil {
		return os.NewSyscallError("clone", err)
	}
	var status unix.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(child, &status, 0, nil)
	}
	if err == nil && status != 0 {
		err = unix.Errno(max(status.ExitStatus(), int(unix.EPERM)))
	}
	return err
}

func (e *errand) start() (child int, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i]--
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before) // its arguments are valid
	pid, errno := fork(e.steps)
	if _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil); errno != 0 {
		return 0, errno
	}
	return int(pid), nil
}

// fork's child has none of Go's runtime, so it makes raw calls, with signals blocked and on a stack that cannot grow.
//
//go:nosplit
//go:norace
func fork(steps []step) (child uintptr, errno unix.Errno) {
	if child, _, errno = unix.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0); child != 0 || errno != 0 {
		return child, errno
	}
	for i := 0; i < len(steps) && errno == 0; i++ {
		s := &steps[i]
		if _, _, errno = unix.RawSyscall6(s.number, s.arguments[0], s.arguments[1], s.arguments[2], s.arguments[3], s.arguments[4], 0); s.mayFail {
			errno = 0
		}
	}
	for {
		_, _, _ = unix.RawSyscall(unix.SYS_EXIT_GROUP, uintptr(errno), 0, 0)
	}
}
