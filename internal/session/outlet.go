package session

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/egress/proxy"
	"github.com/herma-guard/herma/internal/sandbox/door"
)

// ProxyAddress is where a confined program finds the proxy. The port is above those that Linux hands out.
const ProxyAddress = "127.0.0.1:61080"

// Reach is what a confined program starts from. Hosts and Keys are as for [Session.Proxy].
type Reach struct {
	Hosts   []string
	Keys    map[string][]string
	Environ []string
	Keep    []string // secret variables that it gets as they are
	// Writable are the folders that it can change besides the project and the temp folders.
	Writable []string
}

// Outlet is a proxy, fitted to a sandbox that has no other network.
type Outlet struct {
	*proxy.Proxy
	Doors   door.Set
	Environ []string
	Dir     string // for this run's files, if it has keys; it is readable inside
}

// OpenOutlet returns the outlet for one run. Close it.
func (s *Session) OpenOutlet(reach Reach) (*Outlet, error) {
	cfg, err := s.options.Config()
	if err != nil {
		return nil, err
	}
	o := &Outlet{}
	if o.Proxy, err = s.Proxy(reach.Hosts, reach.Keys, reach.Writable...); err != nil {
		return nil, err
	}
	if o.HasKeys() {
		cache := filepath.Join(cfg.Home.Dir, "cache")
		if err = atomicfile.MkdirAll(cache, 0o700); err == nil {
			o.Dir, err = os.MkdirTemp(cache, "proxy-")
		}
	}
	if err == nil {
		o.Environ, err = o.Proxy.Environ(reach.Environ, proxy.Inside{Address: ProxyAddress, Dir: o.Dir, Keep: reach.Keep})
	}
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	o.Doors = door.Set{Addresses: append(o.Loopback(), netip.MustParseAddrPort(ProxyAddress)), Serve: o.serve}
	return o, nil
}

// serve ends when the listener is closed.
func (o *Outlet) serve(address netip.AddrPort, listener net.Listener) {
	if address.String() == ProxyAddress {
		_ = o.Serve(listener)
	} else {
		_ = o.Forward(listener, address)
	}
}

// Close ends the proxy, and removes the run's files.
func (o *Outlet) Close() error { return errors.Join(o.Proxy.Close(), os.RemoveAll(o.Dir)) }
