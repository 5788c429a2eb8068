package sandbox

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/door"
)

// line is herma's end of the socket to the second stage.
type line struct {
	conn    *net.UnixConn
	stops   chan syscall.Signal
	dialled chan *os.File // closed when the second stage has gone
	dialing sync.Mutex

	listeners []net.Listener // read's, until it is done
	reading   sync.WaitGroup
}

func openLine(doors *door.Set) (l *line, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "line"), os.NewFile(uintptr(pair[1]), "line")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	l = &line{conn: conn.(*net.UnixConn), stops: make(chan syscall.Signal, 1), dialled: make(chan *os.File, 1)}
	l.reading.Go(func() { l.read(doors) })
	return l, theirs, nil
}

func (l *line) read(doors *door.Set) {
	defer close(l.dialled)
	message, control := make([]byte, 2), make([]byte, unix.CmsgSpace(4))
	for {
		n, controlSize, _, _, err := l.conn.ReadMsgUnix(message, control)
		if err != nil || n == 0 {
			return
		}
		switch file := fileIn(control[:controlSize]); message[0] {
		case confine.Listening:
			l.serve(doors, file)
		case confine.Dialled:
			l.dialled <- file
		case confine.Stopped:
			select {
			case l.stops <- syscall.Signal(message[1]):
			default: // one is still to be handled
			}
		}
	}
}

func fileIn(control []byte) *os.File {
	if messages, _ := unix.ParseSocketControlMessage(control); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return os.NewFile(uintptr(fds[0]), "socket")
		}
	}
	return nil
}

func (l *line) serve(doors *door.Set, file *os.File) {
	defer file.Close()
	i := len(l.listeners)
	listener, err := net.FileListener(file)
	switch l.listeners = append(l.listeners, listener); {
	case err != nil: // with no descriptor to spare, that door stays shut
	case i < len(doors.Addresses):
		go doors.Serve(doors.Addresses[i], listener)
	default:
		go doors.Hooks(listener)
	}
}

func (l *line) dial(port uint16) (net.Conn, error) {
	l.dialing.Lock()
	defer l.dialing.Unlock()
	if _, err := l.conn.Write(binary.BigEndian.AppendUint16(nil, port)); err != nil {
		return nil, err
	}
	file := <-l.dialled
	if file == nil {
		return nil, fmt.Errorf("nothing listens at port %d inside", port)
	}
	defer file.Close()
	return net.FileConn(file)
}

func (l *line) close() {
	if l == nil {
		return
	}
	l.conn.Close()
	l.reading.Wait()
	for _, listener := range l.listeners {
		if listener != nil {
			listener.Close()
		}
	}
}
