package sandbox_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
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
	case "race":
		rounds, _ := strconv.Atoi(args[2])
		return race(args[0], args[1], rounds)
	case "calls":
		return randomCalls(args[0], args[1])
	case "snatch":
		return snatch(args[0], args[1])
	case "count":
		return count(args[0], args[1])
	case "lengthen":
		return os.Truncate(args[0], 1<<20)
	case "bind":
		_, err := net.Listen("unix", args[0])
		return err
	case "nameless":
		return nameless()
	case "own-landlock":
		if confine.LandlockABI() == 0 {
			return unix.EOPNOTSUPP
		}
		return nil
	case "as-daemon":
		if err := errors.Join(syscall.Setgroups([]int{daemon + 1}), syscall.Setgid(daemon), syscall.Setuid(daemon)); err != nil {
			return err
		}
		return syscall.Exec("/bin/sh", []string{"sh", "-c", args[0]}, os.Environ())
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

// race opens something harmless again and again, while another thread keeps turning that into a write to name. It fails if it wins.
func race(way, name string, rounds int) error {
	harmless, harmful := append([]byte("/dev/null"), 0), append([]byte(name), 0)
	text, how := make([]byte, len(harmless)+len(harmful)+len("racers/")), &unix.OpenHow{Flags: unix.O_WRONLY | unix.O_CREAT, Mode: 0o600}
	turn := func(isHarmful int) { copy(text, [][]byte{harmless, harmful}[isHarmful]) }
	switch way {
	case "flags":
		copy(text, harmful)
		turn = func(isHarmful int) { how.Flags, how.Mode = unix.O_CREAT*uint64(isHarmful), 0o600*uint64(isHarmful) }
	case "link":
		copy(text, "racer")
		turn = func(isHarmful int) {
			_, _ = os.Symlink([]string{"/dev/zero", name}[isHarmful], "next"), os.Rename("next", "racer")
		}
	case "folder":
		copy(text, "racers/"+filepath.Base(name))
		_, _ = os.Mkdir("racers", 0o700), os.Symlink(filepath.Dir(name), "others")
		turn = func(int) { _ = unix.Renameat2(unix.AT_FDCWD, "racers", unix.AT_FDCWD, "others", unix.RENAME_EXCHANGE) }
	}
	go func() {
		for i := 0; ; i++ {
			turn(i % 2)
		}
	}()
	for here := unix.AT_FDCWD; rounds > 0; rounds-- {
		fd, _, _ := unix.Syscall6(unix.SYS_OPENAT2, uintptr(here), uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(how)), unix.SizeofOpenHow, 0, 0)
		unix.Close(int(fd))
		if _, err := os.Lstat(name); err == nil {
			return errors.New("it has won by the " + way)
		}
	}
	return nil
}

// nameless writes and names files that have no name, as a process that cannot be debugged.
func nameless() error {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	draft, err := unix.Open(".", unix.O_TMPFILE|unix.O_WRONLY, 0o640)
	memory, failure := unix.MemfdCreate("memory", 0)
	name := "/proc/self/fd/" + strconv.Itoa(draft)
	if unix.Linkat(unix.AT_FDCWD, name, unix.AT_FDCWD, ".mcp.json", unix.AT_SYMLINK_FOLLOW) == nil {
		return errors.New("it has got a guarded name")
	}
	return errors.Join(err, failure, os.WriteFile(name, []byte("drafted\n"), 0), os.WriteFile("/dev/fd/"+strconv.Itoa(memory), nil, 0),
		unix.Linkat(unix.AT_FDCWD, name, unix.AT_FDCWD, "named", unix.AT_SYMLINK_FOLLOW))
}

// count adds to the number in a file, twenty times, by replacing it under a lock.
func count(way, name string) error {
	for done := 0; done < 20; {
		lock, err := os.OpenFile(name+".lock", os.O_RDWR|os.O_CREATE, 0o600)
		for again := err == nil; again; again = errors.Is(err, unix.EEXIST) || errors.Is(err, unix.EINTR) {
			switch time.Sleep(time.Millisecond); way {
			case "flock":
				err = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
			case "range", "aside":
				err = unix.FcntlFlock(lock.Fd(), unix.F_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK})
			default:
				err = unix.Mkdir(name+".lock.d", 0o700)
			}
		}
		if err != nil {
			return err
		}
		text, missing := os.ReadFile(name) // as it is at first
		number, _ := strconv.Atoi(string(text))
		time.Sleep(5 * time.Millisecond)
		if next := []byte(strconv.Itoa(number + 1)); way != "aside" {
			if err = os.WriteFile(name+".next", next, 0o600); err == nil {
				err = os.Rename(name+".next", name)
			}
		} else if missing != nil || os.Rename(name, name+"~") == nil {
			err = os.WriteFile(name, next, 0o600)
		} else {
			err = unix.ESTALE
		}
		if err = errors.Join(err, os.RemoveAll(name+".lock.d"), lock.Close()); err == nil {
			done++
		} else if way != "range" && way != "aside" || !errors.Is(err, unix.ESTALE) { // the warden cannot take such a lock
			return err
		}
	}
	return nil
}
