package proxy

import (
	"net"

	"golang.org/x/sys/unix"
)

// The hop to the client is on this machine, and is tuned for that. Where tuning fails it is only slower.

// unpace turns off BBR's pacing, and keeps the queue so short that the client finds its data still in the processor's cache.
func unpace(conn net.Conn) {
	tune(conn, func(fd int) {
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 16<<10)
	})
}

// deepen restores the usual queue, for a client that decrypts. That reads slowly, and would wake the proxy for every record.
func deepen(conn net.Conn) {
	tune(conn, func(fd int) { _ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 0) })
}

func tune(conn net.Conn, set func(fd int)) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { set(int(fd)) })
		}
	}
}
