// Package proxy is a confined program's only way to the network. It speaks HTTP, CONNECT and SOCKS5,
// dials only what has been admitted and checked, and holds the keys that the program has placeholders for.
package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/egress"
)

const (
	timeout     = 30 * time.Second // for a handshake or a dial
	mostRefused = 1000
)

// quiet keeps net/http off the terminal, which the confined program owns. Errors go to the client.
var quiet = log.New(io.Discard, "", 0)

// Options make a Proxy.
type Options struct {
	// Options hold the URL policy, the resolver and the dialer. Getenv names the upstream proxy and further roots of trust.
	egress.Options
	// Allowed returns the hosts that are listed. Only one that is named there may be private.
	Allowed func() urls.Endpoints
	// Admit decides on each connection before its name is resolved, never twice at once for one endpoint.
	// The client is given its error's text.
	Admit    func(context.Context, urls.Endpoint) error
	Bindings []Binding
	// RootFiles hold certificates that tools' own settings trust. The bundle for inside overrides those, so it takes them in.
	RootFiles []string
	// GitProxyKeys are git's settings that give some hosts a proxy of their own.
	GitProxyKeys []string
}

// Proxy serves one run. It is safe for concurrent use.
type Proxy struct {
	options   Options
	upstream  func(*url.URL) (*url.URL, error)
	keys      keyring
	authority *authority // nil without keys
	server    *http.Server
	handoff   handoff

	ctx       context.Context // ends with Close, and every listener and connection with it
	stop      context.CancelFunc
	admitting singleflight.Group

	mu      sync.Mutex
	refused []Refused
	untold  []string
}

// Refused is an endpoint that a program was kept from.
type Refused struct {
	Endpoint string `json:"endpoint"` // HOST:PORT
	Why      string `json:"why"`      // as the program was last told
	Count    int    `json:"count"`
}

// New returns a proxy that serves nothing yet. Close it.
func New(options Options) (*Proxy, error) {
	options.Options = options.WithDefaults()
	p := &Proxy{options: options, upstream: options.Upstream(), keys: newKeyring(options.Bindings)}
	if len(p.keys) > 0 {
		rootFiles := slices.Clone(options.RootFiles)
		for _, name := range rootVariables {
			rootFiles = append(rootFiles, options.Getenv(name))
		}
		var err error
		if p.authority, err = newAuthority(p.keys.hosts(), rootFiles); err != nil {
			return nil, err
		}
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.handoff = handoff{conns: make(chan net.Conn), ctx: p.ctx}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serveHTTP), ConnContext: withClient, ReadHeaderTimeout: timeout, ErrorLog: quiet}
	go func() { _ = p.server.Serve(p.handoff) }() // it ends only with Close
	return p, nil
}

// Close ends every listener, connection and open question.
func (p *Proxy) Close() error {
	p.stop()
	return p.server.Close()
}

// Serve answers HTTP, CONNECT and SOCKS5 on a listener until either is closed.
func (p *Proxy) Serve(listener net.Listener) error {
	return p.accept(listener, func(c *client) {
		_ = c.SetReadDeadline(time.Now().Add(timeout))
		switch err := c.peek(); {
		case err != nil:
			c.Close()
		case c.pending[0] == socksVersion:
			p.serveSOCKS(c)
		default:
			p.handoff.give(c)
		}
	})
}

// Forward takes a listener's connections to one loopback address, such as one of [Proxy.Loopback], until either is closed.
func (p *Proxy) Forward(listener net.Listener, to netip.AddrPort) error {
	if !to.Addr().IsLoopback() {
		return errors.New("cannot forward to " + to.String() + ": it is not a loopback address")
	}
	return p.accept(listener, func(c *client) {
		p.tunnel(c, urls.Endpoint{Host: to.Addr().Unmap().String(), Port: to.Port()}, func(error) {})
	})
}

// Loopback returns the allowed ports of this machine. Programs inside do not use the proxy for those, so each needs [Proxy.Forward].
func (p *Proxy) Loopback() []netip.AddrPort {
	var all []netip.AddrPort
	for _, e := range p.options.Allowed() {
		if e.Host == "localhost" {
			e.Host = "127.0.0.1"
		}
		if address, err := netip.ParseAddrPort(e.String()); err == nil && address.Addr().IsLoopback() && e.Port != 0 && !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return all
}

// Refused returns the first 1,000 endpoints that were refused and have not been reached since, in order.
func (p *Proxy) Refused() []Refused {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

// News returns the first reasons for refusals since it was last called. Most clients do not show why a tunnel was refused.
func (p *Proxy) News() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	news := strings.Join(p.untold, "\n")
	p.untold = nil
	return news
}

// note keeps [Proxy.Refused] up to date. A nil refusal says that the endpoint has passed.
func (p *Proxy) note(to urls.Endpoint, refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	const mostUntold = 3
	name := to.String()
	if refusal != nil && len(p.untold) < mostUntold && !slices.Contains(p.untold, refusal.Error()) {
		p.untold = append(p.untold, refusal.Error())
	}
	switch i := slices.IndexFunc(p.refused, func(r Refused) bool { return r.Endpoint == name }); {
	case refusal == nil && i >= 0:
		p.refused = slices.Delete(p.refused, i, i+1)
	case i >= 0:
		p.refused[i] = Refused{name, refusal.Error(), p.refused[i].Count + 1}
	case refusal != nil && len(p.refused) < mostRefused:
		p.refused = append(p.refused, Refused{name, refusal.Error(), 1})
	}
}

func (p *Proxy) accept(listener net.Listener, serve func(*client)) error {
	defer context.AfterFunc(p.ctx, func() { listener.Close() })()
	for {
		conn, err := listener.Accept()
		failure, _ := errors.AsType[*net.OpError](err)
		switch {
		case err == nil:
			go serve(newClient(p.ctx, conn))
		case p.ctx.Err() != nil || errors.Is(err, net.ErrClosed):
			return nil
		case failure != nil && failure.Temporary(): // out of descriptors, until a connection ends
			time.Sleep(50 * time.Millisecond)
		default:
			return err
		}
	}
}

// handoff is the listener through which the HTTP server gets the connections that are its to serve.
type handoff struct {
	conns chan net.Conn
	ctx   context.Context
}

func (h handoff) give(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.ctx.Done():
		conn.Close()
	}
}

func (h handoff) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (handoff) Close() error   { return nil }
func (handoff) Addr() net.Addr { return &net.TCPAddr{} }
