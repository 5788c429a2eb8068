package proxy

import (
	"net"

	"golang.org/x/sys/unix"
)

// unpace keeps a system that defaults to BBR from pacing the hop to the client, which is on this machine.
func unpace(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") }) // it is only slower without
		}
	}
}
