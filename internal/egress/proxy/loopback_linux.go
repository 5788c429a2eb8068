package proxy

import (
	"net"

	"golang.org/x/sys/unix"
)

// unpace tunes the hop to the client, which is on this machine: it needs neither BBR's pacing nor a deep queue. It is only slower without.
func unpace(conn net.Conn) {
	const unsent = 16 << 10
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsent)
			})
		}
	}
}
