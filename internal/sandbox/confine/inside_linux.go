package confine

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Supervised reports whether this process is part of a wrapped program. It goes by
// the first process, since agents drop variables and anyone can take a socket's name.
func Supervised() bool {
	fd, err := unix.Open("/proc/1/cmdline", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var start [len(Name) + 1]byte
	_, _ = unix.Read(fd, start[:]) // then it is not the name
	return strings.HasPrefix(string(start[:]), Name+"\x00")
}

// DialSupervisor connects to the [HookSocket], without the network stack that herma-hook does not link.
func DialSupervisor() (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: HookSocket}); err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("connect", err)
	}
	return os.NewFile(uintptr(fd), HookSocket), nil
}
