package warden

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (w *Warden) keepHidden() {
	for {
		select {
		case <-w.stopped:
			return
		case <-time.After(100 * time.Millisecond):
			w.hideBare()
		}
	}
}

// hideBare covers the secrets that no mount does. Linux detaches a mount whose file is replaced from outside, as a new login's is.
func (w *Warden) hideBare() {
	for _, name := range w.Secrets {
		fd, err := unix.Openat2(int(w.post.Root.Fd()), name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
		if err != nil {
			continue
		}
		var now unix.Statx_t
		err = unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE, &now)
		if unix.Close(fd); err == nil && now.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
			w.hide(name, now.Mode&unix.S_IFMT == unix.S_IFDIR)
		}
	}
}

// hide mounts a blank in the command's namespace. After a failure the next round tries again.
func (w *Warden) hide(name string, isFolder bool) {
	users, err := unix.IoctlRetInt(int(w.post.Mounts.Fd()), unix.NS_GET_USERNS)
	if err != nil {
		return
	}
	defer unix.Close(users)
	source, flags := []byte("/dev/null\x00"), uintptr(unix.MS_BIND)
	if isFolder {
		source, flags = []byte("tmpfs\x00"), unix.MS_RDONLY
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i]--
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before) // its arguments are valid
	child, errno := mountInside(uintptr(users), w.post.Mounts.Fd(), &source[0], &append([]byte(name), 0)[0], flags)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	if errno == 0 {
		_, _ = unix.Wait4(int(child), nil, 0, nil)
	}
}

// mountInside forks, since only a process with one thread can enter a user namespace. The child
// has none of Go's runtime, so it makes raw calls, with signals blocked and on a stack that cannot grow.
//
//go:nosplit
//go:norace
func mountInside(users, mounts uintptr, source, target *byte, flags uintptr) (child uintptr, errno unix.Errno) {
	if child, _, errno = unix.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0); child != 0 || errno != 0 {
		return child, errno
	}
	_, _, _ = unix.RawSyscall(unix.SYS_SETNS, users, unix.CLONE_NEWUSER, 0) // root may be in it already
	if _, _, errno = unix.RawSyscall(unix.SYS_SETNS, mounts, unix.CLONE_NEWNS, 0); errno == 0 {
		_, _, errno = unix.RawSyscall6(unix.SYS_MOUNT, uintptr(unsafe.Pointer(source)), uintptr(unsafe.Pointer(target)), uintptr(unsafe.Pointer(source)), flags, 0, 0)
	}
	for {
		_, _, _ = unix.RawSyscall(unix.SYS_EXIT_GROUP, uintptr(errno), 0, 0)
	}
}
