// Package egress fetches pages and search results under the URL policy.
package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

const (
	timeout        = 30 * time.Second // for a whole exchange, with redirects and body
	maxHeaderBytes = 256 << 10
)

// Options configure a client. The zero value applies the default policy on the real network.
type Options struct {
	// Policy is called for every request, so that an edit takes effect at once.
	Policy  func() (*urls.Policy, error)
	Resolve urls.Resolver
	// Dial is given an IP address and a port, or a proxy's address.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Getenv supplies the proxy and search settings.
	Getenv func(name string) string
}

// WithDefaults fills in what is not set.
func (o Options) WithDefaults() Options {
	if o.Policy == nil {
		o.Policy = func() (*urls.Policy, error) { return urls.NewPolicy(urls.Options{}) }
	}
	if o.Resolve == nil {
		o.Resolve = SystemResolver
	}
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	return o
}

// SystemResolver is the urls.Resolver of this machine.
func SystemResolver(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// NewClient returns a client that checks every request and redirect, and
// connects only to the addresses it checked. A refused request's error wraps a
// *urls.Refusal.
func NewClient(options Options) *http.Client {
	options = options.WithDefaults()
	g := &guard{Options: options, proxyFor: options.Upstream()}
	g.transport = &http.Transport{
		Proxy:                  func(r *http.Request) (*url.URL, error) { return routeOf(r.Context()).proxy, nil },
		DialContext:            g.dial,
		DisableCompression:     true, // limitBody does it, to cap both sizes
		ForceAttemptHTTP2:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
		MaxIdleConns:           16,
		IdleConnTimeout:        timeout,
		TLSHandshakeTimeout:    timeout,
	}
	return &http.Client{Transport: g, Timeout: timeout}
}

// Upstream returns the function that names the proxy for an address, if the environment has one for it.
func (o Options) Upstream() func(*url.URL) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(o.Getenv(name), o.Getenv(strings.ToLower(name))) }
	settings := httpproxy.Config{
		HTTPProxy:  cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")),
		HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")),
		NoProxy:    get("NO_PROXY"),
	}
	return settings.ProxyFunc()
}

// guard is the http.RoundTripper, so it sees each redirect whatever CheckRedirect is.
type guard struct {
	Options
	proxyFor  func(*url.URL) (*url.URL, error)
	transport *http.Transport
}

// route is the way that one request may take. The zero route leads nowhere.
type route struct {
	addresses []netip.Addr
	proxy     *url.URL
}

type routeKey struct{}

func routeOf(ctx context.Context) route {
	r, _ := ctx.Value(routeKey{}).(route)
	return r
}

func (g *guard) RoundTrip(original *http.Request) (*http.Response, error) {
	target := withStandardHost(original.URL)
	r, err := g.check(original.Context(), original.URL, target)
	if err != nil {
		if original.Body != nil {
			original.Body.Close()
		}
		return nil, err
	}
	request := original.Clone(context.WithValue(original.Context(), routeKey{}, r))
	if request.URL = target; original.Host == original.URL.Host || r.proxy != nil {
		request.Host = "" // a proxy would go by this header, which was not checked
	}
	decompress := request.Header != nil && request.Header.Get("Accept-Encoding") == "" && request.Header.Get("Range") == ""
	if decompress {
		request.Header.Set("Accept-Encoding", "gzip")
	}
	response, err := g.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Request = original
	limitBody(response, decompress)
	return response, nil
}

// withStandardHost respells the host, so that a proxy reads it as the policy did.
func withStandardHost(original *url.URL) *url.URL {
	standard := *original
	standard.Host = strings.TrimSuffix(net.JoinHostPort(urls.Host("//"+original.Host), original.Port()), ":")
	return &standard
}

func (g *guard) check(ctx context.Context, written, standard *url.URL) (r route, err error) {
	policy, err := g.Policy()
	if err != nil {
		return r, err
	}
	if r.proxy, err = g.proxyFor(standard); err != nil {
		return r, err
	}
	var refusal *urls.Refusal
	r.addresses, refusal = policy.Check(ctx, written.String(), g.Resolve)
	switch {
	case refusal == nil:
	case ctx.Err() != nil:
		return r, ctx.Err()
	case refusal.Reason != urls.Unresolved || r.proxy == nil || !policy.Trusts(refusal.Host):
		return r, refusal
	}
	return r, nil
}

func (g *guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r := routeOf(ctx)
	if r.proxy != nil {
		return g.Dial(ctx, network, address)
	}
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	return g.DialChecked(ctx, r.addresses, port)
}

// DialChecked connects to the first of some addresses that answers.
func (o Options) DialChecked(ctx context.Context, addresses []netip.Addr, port string) (net.Conn, error) {
	errs := []error{errors.New("cannot connect")}
	for i, checked := range addresses {
		// An address that does not answer leaves time for the others.
		attempt, cancel := context.WithTimeout(ctx, timeout/time.Duration(min(len(addresses)-i, 6)))
		conn, err := o.Dial(attempt, "tcp", net.JoinHostPort(checked.String(), port))
		cancel()
		if err == nil {
			return conn, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

// CloseIdleConnections serves http.Client's method of that name.
func (g *guard) CloseIdleConnections() { g.transport.CloseIdleConnections() }
