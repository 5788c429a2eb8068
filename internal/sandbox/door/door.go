// Package door describes the ways out of a command's network namespace.
package door

import (
	"net"
	"net/netip"
)

// Set is one command's doors. Each function gets a goroutine, and a listener that closes when the command has ended.
type Set struct {
	Addresses []netip.AddrPort // on the loopback inside
	Serve     func(netip.AddrPort, net.Listener)
	Hooks     func(net.Listener) // a wrapped program's socket to its supervisor
}
