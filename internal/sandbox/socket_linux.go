package sandbox

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// socketPair returns this process's end of a new socket, and a child's.
func socketPair(kind int) (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	if ours, err = unixConn(os.NewFile(uintptr(pair[0]), "socket")); err != nil {
		return nil, nil, errors.Join(err, unix.Close(pair[1]))
	}
	return ours, os.NewFile(uintptr(pair[1]), "socket"), nil
}

// unixConn closes the file.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// receive reads a message, and the files that come with it. Its length is 0 once the other end has gone.
func receive(conn *net.UnixConn, message []byte) (n int, files [6]*os.File) {
	control := make([]byte, unix.CmsgSpace(4*len(files)))
	n, size, _, _, err := conn.ReadMsgUnix(message, control)
	if err != nil {
		return 0, files
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) == 1 {
		fds, _ := unix.ParseUnixRights(&messages[0])
		for i, fd := range fds {
			files[i] = os.NewFile(uintptr(fd), "received")
		}
	}
	return n, files
}

func postOf(files [6]*os.File) (post warden.Post) {
	for i, file := range post.Files() {
		*file = files[i]
	}
	return post
}
