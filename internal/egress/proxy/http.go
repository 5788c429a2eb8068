package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

// firstLasts is how long a tunnel's connection waits for its first request. A server soon drops one that stays silent.
const firstLasts = 2 * time.Second

type (
	clientKey struct{}
	routeKey  struct{}
)

func withClient(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, clientKey{}, conn)
}

func (p *Proxy) serveHTTP(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(clientKey{}).(*client)
	switch {
	case c.tunnel != nil:
		p.pass(w, r, c.tunnel, c.transport)
	case r.Method == http.MethodConnect:
		p.serveConnect(w, r, c)
	case r.URL.Scheme != "http" && r.URL.Scheme != "https":
		http.Error(w, "herma: this is a proxy, and takes CONNECT or a whole http or https URL", http.StatusBadRequest)
	default:
		to, err := urls.ParseEndpoint(withPort(r.URL))
		if err != nil {
			http.Error(w, "herma: "+err.Error(), http.StatusBadRequest)
			return
		}
		way, err := p.route(r.URL.Scheme, to)
		if err != nil {
			fail(w, err)
			return
		}
		if c.transport == nil {
			c.transport = p.newTransport(c.ctx, nil)
		}
		p.pass(w, r, way, c.transport)
	}
}

func (p *Proxy) serveConnect(w http.ResponseWriter, r *http.Request, c *client) {
	to, err := urls.ParseEndpoint(r.URL.Host)
	if err != nil {
		http.Error(w, "herma: "+err.Error(), http.StatusBadRequest)
		return
	}
	_, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		fail(w, err)
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	c.pending = slices.Concat(early, c.pending)
	go p.tunnel(c, to, func(err error) { // the handler's return frees its buffers
		if err == nil {
			_, _ = io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n")
			return
		}
		// Most clients show only the status line of a failed CONNECT.
		status, text := explain(err)
		fmt.Fprintf(c, "HTTP/1.1 %d %.900s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
			status, strings.Join(strings.Fields(text), " "), len(text)+1, text)
	})
}

func explain(err error) (status int, text string) {
	if refused, ok := errors.AsType[refusal](err); ok {
		return http.StatusForbidden, refused.Error()
	}
	return http.StatusBadGateway, "herma's proxy could not complete the request: " + err.Error()
}

func fail(w http.ResponseWriter, err error) {
	status, text := explain(err)
	http.Error(w, text, status)
}

// newTransport returns the transport for one client's requests, which takes their route from their context.
// If the client has a tunnel, first is the connection that was dialled for it.
func (p *Proxy) newTransport(ctx context.Context, first *stream) *http.Transport {
	var unused atomic.Pointer[stream]
	unused.Store(first)
	time.AfterFunc(firstLasts, func() {
		if conn := unused.Swap(nil); conn != nil {
			conn.Close()
		}
	})
	// An upstream proxy is sent plain requests as they are, since many refuse a tunnel to port 80.
	upstream := func(ctx context.Context) *url.URL {
		if first != nil {
			return nil
		}
		return ctx.Value(routeKey{}).(*route).upstream
	}
	transport := &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return upstream(r.Context()), nil },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if conn := unused.Swap(nil); conn != nil {
				return conn, nil
			} else if upstream(ctx) != nil {
				return p.options.Dial(ctx, network, address)
			}
			return p.dial(ctx, ctx.Value(routeKey{}).(*route))
		},
		DisableCompression: true, ForceAttemptHTTP2: true, TLSHandshakeTimeout: timeout, IdleConnTimeout: 3 * timeout, MaxIdleConns: 8,
		ReadBufferSize: 1 << 10, WriteBufferSize: 1 << 10, // they serve only heads, and each client has its own
	}
	if p.authority != nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: p.authority.trusted()}
	}
	context.AfterFunc(ctx, transport.CloseIdleConnections)
	return transport
}

// pass sends one request on its route, and the reply back.
func (p *Proxy) pass(w http.ResponseWriter, r *http.Request, way *route, transport http.RoundTripper) {
	if r.URL.Opaque != "" || r.Method == http.MethodConnect {
		http.Error(w, "herma: the request has no path", http.StatusBadRequest)
		return
	}
	r, named := aim(r, way)
	masks, watched, err := p.keys.unlock(r, way.to, named)
	if err != nil {
		fail(w, err)
		return
	}
	reverse := httputil.ReverseProxy{
		Transport: transport, Rewrite: keepAsSent, FlushInterval: -1, BufferPool: buffers{}, ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			status, text := explain(err)
			http.Error(w, masks.text(text), status)
		},
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 always is
	w.Header()["Content-Type"] = nil                     // net/http would guess one
	var long bulk
	modify := long.take
	if masks != nil {
		askReadable(r.Header)
		w, modify = maskedHeaders{w, masks}, masks.response
	}
	reverse.ModifyResponse = func(reply *http.Response) error {
		err := modify(reply)
		if watched {
			p.keys.watch(reply)
		}
		return err
	}
	reverse.ServeHTTP(w, long.watch(r))
	long.send(w)
}

// aim returns a request that goes along a route whatever it says, and the endpoint that its Host header names.
func aim(r *http.Request, way *route) (*http.Request, urls.Endpoint) {
	r = r.Clone(context.WithValue(r.Context(), routeKey{}, way))
	if r.TLS != nil {
		r.URL.Scheme = "https"
	} else if r.URL.Scheme != "https" {
		r.URL.Scheme = "http"
	}
	written := url.URL{Scheme: r.URL.Scheme, Host: r.Host}
	named, _ := urls.ParseEndpoint(withPort(&written))
	if r.URL.Host = way.to.String(); way.upstream != nil && named == way.to && written.Hostname() != way.to.Host {
		r.Host = r.URL.Host // so that the next proxy reads the name as the policy did
	}
	return r, named
}

// keepAsSent puts back what ReverseProxy drops.
func keepAsSent(r *httputil.ProxyRequest) {
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
}

type buffers struct{}

const bufferSize = 32 << 10

var bufferPool = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func (buffers) Get() []byte       { return bufferPool.Get().(*[bufferSize]byte)[:] }
func (buffers) Put(buffer []byte) { bufferPool.Put((*[bufferSize]byte)(buffer)) }
