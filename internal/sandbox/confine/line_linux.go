package confine

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// listen opens sockets in the new network namespace, and hands them to herma. A socket stays in the
// namespace where it was made, so herma accepts connections from inside with no process between.
func (s *Spec) listen(line int) error {
	for _, address := range s.Listen {
		family, name := address.socketName()
		if err := handOver(line, family, name); err != nil {
			return failed("listen at port", strconv.Itoa(int(address.Port)), err)
		}
	}
	if s.Init {
		return failed("listen at", HookSocket, handOver(line, unix.AF_UNIX, &unix.SockaddrUnix{Name: HookSocket}))
	}
	return nil
}

func (a Address) socketName() (family int, name unix.Sockaddr) {
	if a.IPv4 == 0 {
		return unix.AF_INET6, &unix.SockaddrInet6{Port: int(a.Port), Addr: [16]byte{15: 1}}
	}
	return unix.AF_INET, &unix.SockaddrInet4{Port: int(a.Port), Addr: [4]byte{byte(a.IPv4 >> 24), byte(a.IPv4 >> 16), byte(a.IPv4 >> 8), byte(a.IPv4)}}
}

func handOver(line, family int, address unix.Sockaddr) error {
	const backlog = 4096
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := unix.Bind(fd, address); err != nil {
		return err
	}
	if err := unix.Listen(fd, backlog); err != nil {
		return err
	}
	return send(line, []byte{Listening}, fd)
}

// send gives herma a message and some descriptors, which it closes.
func send(line int, message []byte, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	err := unix.Sendmsg(line, message, rights, nil, unix.MSG_NOSIGNAL)
	for _, fd := range fds {
		unix.Close(fd)
	}
	return os.NewSyscallError("sendmsg", err)
}

// hear reads a message of herma's, which has to fill its place.
func hear(line int, message []byte) error {
	for {
		if n, err := unix.Read(line, message); n == len(message) {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return errors.New("herma has gone, or has given up")
		}
	}
}
