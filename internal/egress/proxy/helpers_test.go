package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

const (
	shopKey = "shop_live_Zq8Lm2Xv7Rt4Kp9Wn3Yb6Hc1"
	public  = "93.184.216.34" // never dialled: the rig's dialer takes it to a loopback server
)

// rig is a proxy whose resolver and dialer know only the servers of a test.
type rig struct {
	testing.TB
	*Proxy
	options Options
	env     map[string]string
	policy  urls.Options
	site    *authority // signs the servers' certificates
	address string
	inside  []string

	mu       sync.Mutex
	names    map[string][]string
	servers  map[string]string // by the address that the proxy dials
	resolved []string
	dialled  []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func hosts(entries ...string) urls.Endpoints { return must(urls.ParseEndpoints(entries)) }

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, names: map[string][]string{}, servers: map[string]string{}}
	r.site = must(newAuthority(hosts("*.test", "localhost"), nil))
	r.site.roots = nil
	r.env = map[string]string{"NODE_EXTRA_CA_CERTS": filepath.Join(t.TempDir(), "site.pem")}
	must(0, os.WriteFile(r.env["NODE_EXTRA_CA_CERTS"], r.site.bundle(), 0o600))
	return r
}

// start admits what allowed and the bindings list, and nothing else.
func (r *rig) start(allowed ...string) *rig {
	list, o := hosts(allowed...), r.options
	for _, b := range o.Bindings {
		list = append(list, b.Hosts...)
	}
	o.Allowed = func() urls.Endpoints { return list }
	if o.Admit == nil {
		o.Admit = func(_ context.Context, to urls.Endpoint) error {
			if !list.Has(to) {
				return fmt.Errorf("BLOCKED by herma. %s is not listed.\nTell the user", to)
			}
			return nil
		}
	}
	o.Policy = func() (*urls.Policy, error) { return urls.NewPolicy(r.policy) }
	o.Getenv, o.Resolve, o.Dial = func(name string) string { return r.env[name] }, r.resolve, r.connect
	r.Proxy = must(New(o))
	r.Cleanup(func() { r.Close() })
	listener := listen(r)
	go func() { _ = r.Serve(listener) }()
	r.address = listener.Addr().String()
	r.inside = must(r.Environ([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.TempDir()}, Inside{Address: r.address, Dir: r.TempDir()}))
	return r
}

func (r *rig) bind(name, value string, to ...string) *rig {
	r.options.Bindings = append(r.options.Bindings, Binding{Name: name, Value: value, Hosts: hosts(to...)})
	return r
}

func listen(t testing.TB) net.Listener {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	return listener
}

func (r *rig) resolve(_ context.Context, host string) (found []netip.Addr, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resolved = append(r.resolved, host)
	for _, address := range r.names[host] {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

func (r *rig) connect(ctx context.Context, network, address string) (net.Conn, error) {
	r.mu.Lock()
	server := r.servers[address]
	r.dialled = append(r.dialled, address)
	r.mu.Unlock()
	if server == "" {
		return nil, errors.New("no route to " + address)
	}
	return new(net.Dialer).DialContext(ctx, network, server)
}

func (r *rig) traffic() (resolved, dialled []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.resolved), slices.Clone(r.dialled)
}

// place has HOST:PORT lead to a listener.
func (r *rig) place(endpoint string, listener net.Listener) {
	host, port, _ := net.SplitHostPort(endpoint)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.names[host] == nil {
		r.names[host] = []string{fmt.Sprintf("93.184.215.%d", 1+len(r.names))}
	}
	r.servers[net.JoinHostPort(r.names[host][0], port)] = listener.Addr().String()
}

// serve answers for a host on ports 80 and 443.
func (r *rig) serve(host string, handler http.HandlerFunc) {
	r.serveAs(host, must(r.site.leaf(host)), handler)
}

func (r *rig) serveAs(host string, certificate *tls.Certificate, handler http.HandlerFunc) {
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	secure.EnableHTTP2, secure.Config.ErrorLog = true, quiet
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}, NextProtos: []string{"h2", "http/1.1"}}
	secure.StartTLS()
	r.Cleanup(plain.Close)
	r.Cleanup(secure.Close)
	r.place(host+":80", plain.Listener)
	r.place(host+":443", secure.Listener)
}

// serveTCP answers at an endpoint with no protocol.
func (r *rig) serveTCP(endpoint string, serve func(net.Conn)) net.Listener {
	listener := listen(r)
	r.place(endpoint, listener)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { defer conn.Close(); serve(conn) }()
		}
	}()
	return listener
}

func (r *rig) variable(name string) string {
	for _, pair := range r.inside {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (r *rig) client(scheme string) *http.Client {
	roots := x509.NewCertPool()
	if roots.AddCert(r.site.certificate); r.authority != nil {
		roots.AddCert(r.authority.certificate)
	}
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: scheme, Host: r.address}), TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	r.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// send returns the status and the body, or the error. headers are names and values in turn.
func (r *rig) send(address string, body io.Reader, headers ...string) string {
	request := must(http.NewRequest(http.MethodPost, address, body))
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	return reply(r.client("http").Do(request)) //nolint:bodyclose // reply does
}

func reply(response *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func (r *rig) tunnelTo(endpoint string) *net.TCPConn {
	conn := must(net.Dial("tcp", r.address)).(*net.TCPConn)
	r.Cleanup(func() { conn.Close() })
	must(0, connect(conn, endpoint, nil))
	return conn
}

func want(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in %.600q", part, got)
		}
	}
	if strings.Contains(got, shopKey) {
		t.Errorf("the real key is in %.600q", got)
	}
}

func hello(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, "hello from ", r.Host, r.RequestURI)
}

// shop wants the real key, and quotes what it was sent.
func shop(w http.ResponseWriter, r *http.Request) {
	if _, password, _ := r.BasicAuth(); password != shopKey && r.Header.Get("Authorization") != "Bearer "+shopKey {
		http.Error(w, "wrong key", http.StatusUnauthorized)
		return
	}
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("X-Seen", r.Header.Get("Authorization"))
	fmt.Fprintf(w, "welcome, %s %s", r.Header.Get("Authorization"), body)
}
