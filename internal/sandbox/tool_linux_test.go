package sandbox_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/setting"
)

// tool makes the system calls that a shell cannot.
func tool(name string, args []string) error {
	switch name {
	case "herma":
		return herma(setting.Sandbox(args[0]), args[1])
	case "under-listener": // as in some containers
		allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&allow))); errno != 0 {
			return errno
		}
		return tool(args[0], args[1:])
	case "write-in": // through a descriptor of the folder, as a process that cannot be debugged
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
		dir, err := unix.Open(args[0], unix.O_PATH, 0)
		if err == nil {
			_, err = unix.Openat2(dir, args[1], &unix.OpenHow{Flags: unix.O_WRONLY | unix.O_CREAT, Mode: 0o600, Resolve: unix.RESOLVE_IN_ROOT})
		}
		return err
	case "write-chrooted":
		if err := errors.Join(unix.Chroot(args[0]), os.Chdir("/")); err != nil {
			return err
		}
		return os.WriteFile(args[1], nil, 0o600)
	case "race": // it changes the path after the warden has read it
		name, here := append([]byte("./"+args[0]), 0), unix.AT_FDCWD
		go func() {
			for flip := byte(0); ; flip ^= 1 {
				setFirst(name, flip)
			}
		}()
		for {
			_, _, _ = unix.Syscall(unix.SYS_MKDIRAT, uintptr(here), uintptr(unsafe.Pointer(&name[0])), 0o700)
			if _, err := os.Stat(args[0]); err == nil {
				return nil
			}
		}
	case "swap":
		return unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE)
	case "ring":
		if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(new([120]byte))), 0); errno != 0 {
			return errno
		}
		return nil
	case "rename": // mv would hide EXDEV by copying
		return os.Rename(args[0], args[1])
	case "dial":
		_, err := net.Dial(args[0], args[1])
		return err
	case "loopback":
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		return tool("dial", []string{"tcp", listener.Addr().String()})
	case "type":
		return unix.IoctlSetPointerInt(0, unix.TIOCSTI, ' ')
	case "unmount":
		return unix.Unmount(args[0], unix.MNT_DETACH)
	case "make-writable":
		return unix.MountSetattr(unix.AT_FDCWD, args[0], 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	case "copy-mount": // without the mounts below it
		_, err := unix.OpenTree(unix.AT_FDCWD, args[0], unix.OPEN_TREE_CLONE)
		return err
	case "nested": // as root of new namespaces
		cmd := exec.Command("/proc/self/exe", append([]string{"tool"}, args...)...)
		cmd.Stderr = os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		return cmd.Run()
	}
	return errors.New("no such tool")
}

// setFirst makes a name empty, or whole again.
//
//go:norace
//go:noinline
func setFirst(name []byte, isWhole byte) { name[0] = '.' * isWhole }
