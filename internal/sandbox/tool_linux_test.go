package sandbox_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/setting"
)

// tool makes the system calls that a shell cannot.
func tool(name string, args []string) error {
	switch name {
	case "herma":
		return herma(setting.Sandbox(args[0]), args[1])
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
