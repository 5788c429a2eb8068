package proxy

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

// From RFC 1928.
const (
	socksVersion = 5
	socksConnect = 1

	socksNoAuthentication, socksNoMethod = 0, 0xff
	socksIPv4, socksName, socksIPv6      = 1, 3, 4

	socksSucceeded, socksNotAllowed, socksUnreachable, socksUnsupported = 0, 2, 4, 7
)

func (p *Proxy) serveSOCKS(c *client) {
	reply := func(code byte) { _, _ = c.Write([]byte{socksVersion, code, 0, socksIPv4, 0, 0, 0, 0, 0, 0}) }
	to, err := readSOCKS(c)
	if err != nil {
		reply(socksUnsupported)
		c.Close()
		return
	}
	p.tunnel(c, to, func(err error) {
		switch {
		case err == nil:
			reply(socksSucceeded)
		case errors.As(err, new(refusal)):
			reply(socksNotAllowed)
		default:
			reply(socksUnreachable)
		}
	})
}

// readSOCKS takes a client through the greeting, and returns where it wants to connect.
func readSOCKS(c io.ReadWriter) (urls.Endpoint, error) {
	var err error
	read := func(n byte) []byte {
		data := make([]byte, n)
		if err == nil {
			_, err = io.ReadFull(c, data)
		}
		return data
	}
	if methods := read(read(2)[1]); !slices.Contains(methods, socksNoAuthentication) {
		_, _ = c.Write([]byte{socksVersion, socksNoMethod})
		return urls.Endpoint{}, errors.ErrUnsupported
	}
	_, _ = c.Write([]byte{socksVersion, socksNoAuthentication})
	head, host := read(4), ""
	switch head[3] {
	case socksIPv4:
		host = netip.AddrFrom4([4]byte(read(4))).String()
	case socksIPv6:
		host = netip.AddrFrom16([16]byte(read(16))).String()
	case socksName:
		host = string(read(read(1)[0]))
	}
	port := binary.BigEndian.Uint16(read(2))
	if err != nil || head[1] != socksConnect {
		return urls.Endpoint{}, errors.Join(err, errors.ErrUnsupported)
	}
	return urls.ParseEndpoint(net.JoinHostPort(host, strconv.Itoa(int(port))))
}
