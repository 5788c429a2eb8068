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
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// line is herma's end of the socket to the second stage.
type line struct {
	conn    *net.UnixConn
	stops   chan syscall.Signal
	dialled chan *os.File // closed when the second stage has gone
	dialing sync.Mutex
	begun   chan struct{}

	listeners []net.Listener // read's, until it is done
	reading   sync.WaitGroup
}

func openLine() (l *line, theirs *os.File, err error) {
	conn, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, nil, err
	}
	l = &line{conn: conn, stops: make(chan syscall.Signal, 1), dialled: make(chan *os.File, 1), begun: make(chan struct{})}
	return l, theirs, nil
}

func (l *line) listen(doors *door.Set, ward func(warden.Post)) {
	if l != nil {
		l.reading.Go(func() { l.read(doors, ward) })
	}
}

func (l *line) read(doors *door.Set, ward func(warden.Post)) {
	defer close(l.dialled)
	message := make([]byte, 2)
	for {
		n, files := receive(l.conn, message)
		if n == 0 {
			return
		}
		switch message[0] {
		case confine.Listening:
			l.serve(doors, files[0])
		case confine.Dialled:
			l.dialled <- files[0]
		case confine.Warded:
			ward(postOf(files))
		case confine.Stopped:
			select {
			case l.stops <- syscall.Signal(message[1]):
			default: // one is still to be handled
			}
		}
	}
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

// begin lets a tree's program start, or has its first process give up.
func (l *line) begin(mayStart bool) {
	if mayStart {
		_, _ = l.conn.Write([]byte{0}) // it may have failed already
	} else {
		_ = l.conn.CloseWrite()
	}
	close(l.begun)
}

func (l *line) dial(port uint16) (net.Conn, error) {
	<-l.begun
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

// drain returns once all that the second stage has sent has been dealt with.
func (l *line) drain() {
	if l != nil {
		_ = l.conn.CloseRead() // it is open
		l.reading.Wait()
	}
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
