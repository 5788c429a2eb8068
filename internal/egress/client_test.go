package egress

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

const public = "93.184.215.14"

// network is a made-up internet. Whatever is dialled, the connection goes to
// the test's own server on loopback.
type network struct {
	server   *httptest.Server
	settings urls.Options
	env      map[string]string

	mu      sync.Mutex
	answers map[string][]string // each look-up takes the next, and the last stays
	dialled []string
}

func newNetwork(t *testing.T, start func(http.Handler) *httptest.Server, handler http.HandlerFunc) *network {
	n := &network{server: start(handler), answers: map[string][]string{
		"example.com": {public}, "api.tavily.com": {public}, "nas.lan": {"192.168.1.5"}, "rebind.example": {public, "127.0.0.1"},
	}}
	t.Cleanup(n.server.Close)
	return n
}

func (n *network) options() Options {
	return Options{
		Policy: func() (*urls.Policy, error) { return urls.NewPolicy(n.settings) },
		Getenv: func(name string) string { return n.env[name] },
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			answers := n.answers[host]
			if len(answers) == 0 {
				return nil, errors.New("no such host")
			}
			n.answers[host] = answers[min(1, len(answers)-1):]
			return []netip.Addr{netip.MustParseAddr(answers[0])}, nil
		},
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.dialled = append(n.dialled, address)
			return new(net.Dialer).DialContext(ctx, "tcp", n.server.Listener.Addr().String())
		},
	}
}

// trusting makes a client accept the server's certificate, which is for example.com.
func (n *network) trusting(client *http.Client) *http.Client {
	client.Transport.(*guard).transport.TLSClientConfig = n.server.Client().Transport.(*http.Transport).TLSClientConfig
	return client
}

func (n *network) expectDialled(t *testing.T, want ...string) {
	t.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if got := slices.Compact(n.dialled); !slices.Equal(got, want) {
		t.Errorf("dialled %q, want %q", got, want)
	}
}

func get(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func expectRefusal(t *testing.T, err error, want urls.Reason) {
	t.Helper()
	if refusal, ok := errors.AsType[*urls.Refusal](err); !ok || refusal.Reason != want {
		t.Errorf("got %v, want a refusal as %s", err, want)
	}
}

func echoTarget(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, r.Host+" "+r.RequestURI)
}

func TestDialsTheAddressItChecked(t *testing.T) {
	n := newNetwork(t, httptest.NewServer, echoTarget)
	client := NewClient(n.options())
	if got, err := get(client, "http://Rebind.example.:81/a"); got != "rebind.example:81 /a" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := get(client, "http://rebind.example:81/")
	expectRefusal(t, err, urls.Private)
	n.expectDialled(t, public+":81")
}

func TestTLSVerifiesTheName(t *testing.T) {
	n := newNetwork(t, httptest.NewTLSServer, echoTarget)
	client := n.trusting(NewClient(n.options()))
	if got, err := get(client, "https://example.com/"); got != "example.com /" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := get(client, "https://rebind.example/"); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with another name's certificate: %v", err)
	}
}

func TestEveryRedirectIsChecked(t *testing.T) {
	n := newNetwork(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.URL.Query().Get("to"))
		w.WriteHeader(http.StatusFound)
	})
	n.settings.BlockedDomains = []string{"bad.example"}
	client := NewClient(n.options())
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return nil }
	for target, want := range map[string]urls.Reason{
		"http://0xa9fea9fe/": urls.Metadata, "//nas.lan": urls.Private, "file:///x": urls.Scheme, "http://a.bad.example": urls.Blocklisted,
		"http://xn--80ak6aa92e.com": urls.LookalikeHost, "http://unknown.example": urls.Unresolved,
	} {
		_, err := get(client, "http://example.com/?to=/?to="+target)
		expectRefusal(t, err, want)
	}
	n.expectDialled(t, public+":80")
}

func TestPolicyIsReadForEachRequest(t *testing.T) {
	n := newNetwork(t, httptest.NewServer, echoTarget)
	options := n.options()
	options.Dial = nil // the real dialer, to the test's own server
	client := NewClient(options)
	n.settings.AllowedHosts = []string{"127.0.0.1"}
	if _, err := get(client, n.server.URL); err != nil {
		t.Error(err)
	}
	n.settings = urls.Options{}
	_, err := get(client, n.server.URL)
	expectRefusal(t, err, urls.Private)
	n.settings = urls.Options{AllowPrivate: true, BlocklistFiles: []string{t.TempDir()}}
	if _, err := get(client, n.server.URL); err == nil {
		t.Error("fetched under a policy that cannot be read")
	}
}

func TestProxy(t *testing.T) {
	n := newNetwork(t, httptest.NewServer, echoTarget)
	n.env = map[string]string{"all_proxy": "http://10.0.0.1:3128", "NO_PROXY": "rebind.example"}
	n.settings.AllowedHosts = []string{"*.corp.example"}
	client := NewClient(n.options())
	for url, want := range map[string]string{
		"http://example.com/a":      "example.com http://example.com/a",
		"http://010.010.010.010/":   "8.8.8.8 http://8.8.8.8/",
		"http://wiki.corp.example/": "wiki.corp.example http://wiki.corp.example/",
	} {
		if got, err := get(client, url); got != want || err != nil {
			t.Errorf("%s: got %q, %v", url, got, err)
		}
	}
	for url, want := range map[string]urls.Reason{"https://nas.lan": urls.Private, "http://169.254.169.254": urls.Metadata, "https://unknown.example": urls.Unresolved} {
		_, err := get(client, url)
		expectRefusal(t, err, want)
	}
	if _, err := get(client, "http://rebind.example"); err != nil {
		t.Error(err)
	}
	n.expectDialled(t, "10.0.0.1:3128", public+":80")
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func TestSizeLimits(t *testing.T) {
	for _, c := range []struct {
		encoding   string
		size, want int
	}{{"", maxBody, maxBody}, {"", maxBody + 1, maxBody}, {"gzip", maxDecompressed, maxDecompressed}, {"gzip", maxDecompressed + 1, maxDecompressed}} {
		n := newNetwork(t, httptest.NewServer, func(w http.ResponseWriter, _ *http.Request) {
			body := make([]byte, c.size)
			if c.encoding != "" {
				w.Header().Set("Content-Encoding", c.encoding)
				body = zipped(body)
			}
			_, _ = w.Write(body)
		})
		if got, err := get(NewClient(n.options()), "http://example.com"); len(got) != c.want || errors.Is(err, ErrTooLarge) != (c.size > c.want) {
			t.Errorf("%+v: got %d bytes, %v", c, len(got), err)
		}
	}
}

func TestStalledBodyTimesOut(t *testing.T) {
	n := newNetwork(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	client := NewClient(n.options())
	if client.Timeout != timeout {
		t.Errorf("Timeout = %v", client.Timeout)
	}
	client.Timeout = 50 * time.Millisecond
	if _, err := get(client, "http://example.com"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
