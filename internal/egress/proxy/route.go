package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	socks "golang.org/x/net/proxy"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/urls"
)

// route is the way that has been checked to an endpoint.
type route struct {
	to        urls.Endpoint
	addresses []netip.Addr
	upstream  *url.URL // the proxy to go through, if any
}

// refusal is an error of policy, as opposed to one of the network.
type refusal struct{ error }

func refuse(format string, args ...any) error {
	return refusal{fmt.Errorf("BLOCKED by herma. "+format, args...)}
}

// route admits an endpoint and only then resolves it, since a look-up already tells a stranger the name.
func (p *Proxy) route(scheme string, to urls.Endpoint) (*route, error) {
	_, err, _ := p.admitting.Do(to.String(), func() (any, error) { return nil, p.options.Admit(p.ctx, to) })
	var r *route
	if err != nil {
		err = refusal{err}
	} else {
		r, err = p.check(scheme, to)
	}
	if err == nil || errors.As(err, new(refusal)) {
		p.note(to, err)
	}
	return r, err
}

func (p *Proxy) check(scheme string, to urls.Endpoint) (*route, error) {
	policy, err := p.options.Policy()
	if err != nil {
		return nil, refuse("The URL policy cannot be read: %w.", err)
	}
	r := &route{to: to}
	if !urls.IsLoopback(to.Host) {
		if r.upstream, err = p.upstream(&url.URL{Scheme: scheme, Host: to.String()}); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(p.ctx, timeout)
	defer cancel()
	var refused *urls.Refusal
	switch r.addresses, refused = policy.CheckEndpoint(ctx, to, p.options.Allowed(), p.options.Resolve); {
	case refused == nil, refused.Reason == urls.Unresolved && r.upstream != nil:
		return r, nil
	case refused.Reason == urls.Unresolved:
		return nil, refused
	}
	return nil, refuse("%w.\n%s", refused, action.DoNotRetry)
}

// dial opens a stream to a route's endpoint.
func (p *Proxy) dial(ctx context.Context, r *route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if r.upstream == nil {
		return p.options.DialChecked(ctx, r.addresses, strconv.Itoa(int(r.to.Port)))
	}
	conn, err := p.chain(ctx, r.upstream, r.to.String())
	if err != nil {
		return nil, fmt.Errorf("the upstream proxy %s: %w", r.upstream.Host, err)
	}
	return conn, nil
}

func (p *Proxy) chain(ctx context.Context, upstream *url.URL, target string) (net.Conn, error) {
	if upstream.Scheme != "http" && upstream.Scheme != "https" {
		through, err := socks.FromURL(upstream, dialer(p.options.Dial))
		if err != nil {
			return nil, err
		}
		return through.(socks.ContextDialer).DialContext(ctx, "tcp", target)
	}
	conn, err := p.options.Dial(ctx, "tcp", withPort(upstream))
	if err != nil {
		return nil, err
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if err := connect(conn, target, upstream.User); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, conn.SetDeadline(time.Time{})
}

// connect asks an HTTP proxy for a tunnel.
func connect(conn net.Conn, target string, user *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if password, _ := user.Password(); user != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, 64<<10)}), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answered %.200q", response.Status)
	}
	return err
}

// byteByByte keeps a bufio.Reader from taking what follows the head of a reply.
type byteByByte struct{ io.Reader }

func (b byteByByte) Read(p []byte) (int, error) { return b.Reader.Read(p[:1]) }

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d(context.Background(), network, address)
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}

// withPort returns the HOST:PORT of a web address.
func withPort(address *url.URL) string {
	standard := "80"
	if address.Scheme == "https" {
		standard = "443"
	}
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), standard))
}
