package proxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

func TestOneListenerSpeaksEveryProtocol(t *testing.T) {
	r := newRig(t).start("docs.test")
	r.serve("docs.test", hello)
	r.serve("other.test", hello)
	for _, protocol := range []string{"http", "socks5"} {
		for _, scheme := range []string{"http", "https"} {
			want(t, reply(r.client(protocol).Get(scheme+"://docs.test/a%2Fb?x=1;y")), "200 hello from docs.test/a%2Fb?x=1;y") //nolint:bodyclose // reply does
		}
	}
	want(t, r.send("http://other.test/", nil), "403 BLOCKED by herma. other.test:80 is not listed.\nTell the user")
	want(t, r.send("https://OTHER.test./", nil), "BLOCKED by herma. other.test:443 is not listed. Tell the user")
	want(t, reply(r.client("socks5").Get("https://other.test/")), "not allowed") //nolint:bodyclose // reply does
	if refused := r.Refused(); len(refused) != 2 || refused[1].Endpoint != "other.test:443" || refused[1].Count != 2 {
		t.Errorf("refused: %+v", refused)
	}
	if resolved, _ := r.traffic(); slices.Contains(resolved, "other.test") {
		t.Error("a refused name was resolved")
	}
}

func TestURLPolicyHoldsForEachConnection(t *testing.T) {
	r := newRig(t)
	r.policy = urls.Options{BlockedDomains: []string{"ads.test"}, AllowedHosts: []string{"169.254.169.254"}}
	r.options.Admit = func(context.Context, urls.Endpoint) error { return nil }
	r.names = map[string][]string{
		"nas.test": {"10.0.0.5"}, "asked.test": {"10.0.0.5"}, "a.wild.test": {"10.0.0.5"}, "mixed.test": {public, "127.0.0.1"},
		"cloud.test": {"169.254.169.254"}, "www.ads.test": {public},
	}
	r.start("nas.test:80", "*.wild.test", "cloud.test", "169.254.169.254", "www.ads.test")
	r.serve("nas.test", hello)
	for host, why := range map[string]string{
		"asked.test": "private", "a.wild.test": "private", "nas.test:81": "private", "mixed.test": "this machine", "0x7f.1": "this machine",
		"[::ffff:127.0.0.1]": "this machine", "cloud.test": "metadata", "169.254.169.254": "metadata", "www.ads.test": "website policy",
	} {
		want(t, r.send("http://"+host, nil), "403 BLOCKED by herma.", why)
		want(t, r.send("https://"+host, nil), "BLOCKED by herma.", why)
	}
	want(t, r.send("http://nowhere.test", nil), "502", "has no address")
	want(t, r.send("http://nas.test", nil), "200 hello")
	if _, dialled := r.traffic(); !slices.Equal(dialled, []string{"10.0.0.5:80"}) {
		t.Errorf("dialled %q", dialled)
	}
}

func TestTunnelCarriesAnyStream(t *testing.T) {
	for name, r := range map[string]*rig{"no keys": newRig(t), "bound host": newRig(t).bind("KEY", shopKey, "git.test")} {
		r.start("git.test")
		r.serveTCP("git.test:22", func(conn net.Conn) {
			fmt.Fprintln(conn, "server first")
			all, _ := io.ReadAll(conn)
			_, _ = conn.Write(all)
		})
		conn := r.tunnelTo("git.test:22")
		from := bufio.NewReader(conn)
		want(t, must(from.ReadString('\n')), "server first")
		sent := make([]byte, 3<<20)
		must(rand.Read(sent))
		must(conn.Write(sent[:1<<20]))
		time.Sleep(300 * time.Millisecond) // past one spell of splicing
		must(conn.Write(sent[1<<20:]))
		must(0, conn.CloseWrite())
		if got := must(io.ReadAll(from)); !bytes.Equal(got, sent) {
			t.Errorf("%s: %d bytes came back, of %d", name, len(got), len(sent))
		}
	}
}

func TestLongPlainDownloadsArriveWhole(t *testing.T) {
	r, _ := shopRig(t, hello)
	data := make([]byte, 2*bulkSize+1)
	must(rand.Read(data))
	r.serve("docs.test", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		if r.URL.Path == "/cut" {
			_, _ = w.Write(data[:bulkSize])
		} else {
			_, _ = w.Write(data)
		}
	})
	for _, protocol := range []string{"http", "socks5"} {
		client := r.client(protocol)
		for _, path := range []string{"/", "/again", "/cut", "/"} {
			if got := reply(client.Get("http://docs.test" + path)); path == "/cut" { //nolint:bodyclose // reply does
				want(t, got, "unexpected EOF")
			} else if got != "200 "+string(data) {
				t.Errorf("%s %s: got %d bytes: %.50q", protocol, path, len(got), got)
			}
		}
	}
}

func TestBytesSentWithTheConnectAreKept(t *testing.T) {
	r := newRig(t).start("echo.test")
	r.serveTCP("echo.test:7", func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
	conn := must(net.Dial("tcp", r.address)).(*net.TCPConn)
	defer conn.Close()
	fmt.Fprint(conn, "CONNECT echo.test:7 HTTP/1.1\r\nHost: echo.test:7\r\n\r\nearly")
	must(0, conn.CloseWrite())
	want(t, string(must(io.ReadAll(conn))), " 200 ", "\r\n\r\nearly")
}

func TestBadRequestsDialNothing(t *testing.T) {
	r := newRig(t).start("docs.test")
	for request, answer := range map[string]string{
		"GET / HTTP/1.1\r\nHost: docs.test\r\n\r\n":                "this is a proxy",
		"GET ftp://docs.test/ HTTP/1.1\r\nHost: docs.test\r\n\r\n": "this is a proxy",
		"CONNECT docs.test HTTP/1.1\r\nHost: docs.test\r\n\r\n":    "not a host and a port",
		"CONNECT docs.test:70000 HTTP/1.1\r\nHost: x\r\n\r\n":      "not a host and a port",
		"\x05\x01\x02": "\x05\xff",
		"\x05\x01\x00\x05\x03\x00\x03\x09docs.test\x00\x35": "\x05\x07", // UDP
		"\x05\x01\x00\x05\x01\x00\x03\x03a b\x00\x50":       "\x05\x07",
		"\x05\x01\x00\x05\x01":                              "\x05\x07",
	} {
		conn := must(net.Dial("tcp", r.address)).(*net.TCPConn)
		fmt.Fprint(conn, request)
		must(0, conn.CloseWrite())
		got, _ := io.ReadAll(conn)
		want(t, string(got), answer)
		conn.Close()
	}
	if _, dialled := r.traffic(); dialled != nil {
		t.Errorf("dialled %q", dialled)
	}
}

func TestForwardReachesOnlyAnAllowedLoopbackPort(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(shop))
	defer server.Close()
	r := newRig(t).bind("SHOP_TOKEN", shopKey, "localhost:4000").start("127.0.0.1:5432", "docs.test:80", "localhost")
	r.servers["127.0.0.1:4000"] = server.Listener.Addr().String()
	if got := fmt.Sprint(r.Loopback()); got != "[127.0.0.1:5432 127.0.0.1:4000]" {
		t.Errorf("loopback: %s", got)
	}
	if r.Forward(listen(t), netip.MustParseAddrPort(public+":80")) == nil {
		t.Error("a public address was forwarded to")
	}
	through := func(to string) string {
		listener := listen(t)
		go func() { _ = r.Forward(listener, netip.MustParseAddrPort(to)) }()
		request := must(http.NewRequest(http.MethodGet, "http://"+listener.Addr().String(), nil))
		request.Host = "localhost:4000"
		request.Header.Set("Authorization", "Bearer "+r.variable("SHOP_TOKEN"))
		return reply(http.DefaultTransport.RoundTrip(request)) //nolint:bodyclose // reply does
	}
	want(t, through("127.0.0.1:4000"), "200 welcome")
	through("127.0.0.2:4000")
	if refused := r.Refused(); len(refused) != 1 || refused[0].Endpoint != "127.0.0.2:4000" {
		t.Errorf("refused: %+v", refused)
	}
}

func TestChainsToAnUpstreamProxy(t *testing.T) {
	for _, scheme := range []string{"http", "socks5"} {
		company := newRig(t).start("docs.test", "shop.test")
		company.serve("docs.test", hello)
		r := newRig(t).bind("SHOP_TOKEN", shopKey, "shop.test")
		company.serveAs("shop.test", must(r.site.leaf("shop.test")), shop)
		r.env["ALL_PROXY"], r.env["no_proxy"], r.servers["gateway.test:3128"] = scheme+"://gateway.test:3128", "near.test", company.address
		r.names["nas.test"] = []string{"10.0.0.5"}
		r.start("*.test")
		r.serve("near.test", hello)
		want(t, r.send("http://docs.test/", nil), "200 hello") // only the upstream resolves it
		want(t, r.send("https://shop.test/", nil, "Authorization", "Bearer "+r.variable("SHOP_TOKEN")), "200 welcome")
		want(t, r.send("https://near.test/", nil), "200 hello")
		want(t, r.send("https://nas.test/", nil), "private")
		want(t, r.send("https://other.test/", nil), "the upstream proxy gateway.test:3128")
	}
}

func TestUpstreamProxyGetsItsPassword(t *testing.T) {
	r := newRig(t)
	var got atomic.Value
	company := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		got.Store(request.Header.Get("Proxy-Authorization"))
		w.WriteHeader(http.StatusProxyAuthRequired)
	}))
	defer company.Close()
	r.env["HTTPS_PROXY"], r.servers["gateway.test:80"] = "http://ann:s3cret@gateway.test", company.Listener.Addr().String()
	answer := r.start("docs.test").send("https://docs.test", nil)
	if want(t, answer, "407"); strings.Contains(answer, "s3cret") || got.Load() != "Basic YW5uOnMzY3JldA==" {
		t.Errorf("the upstream got %q, and the client %q", got.Load(), answer)
	}
}

func TestCloseEndsTunnels(t *testing.T) {
	r := newRig(t).start("echo.test")
	ended := make(chan struct{})
	r.serveTCP("echo.test:7", func(conn net.Conn) { _, _ = io.Copy(conn, conn); close(ended) })
	conn := r.tunnelTo("echo.test:7")
	r.Close()
	<-ended
	if n, err := conn.Read(make([]byte, 1)); err == nil {
		t.Errorf("read %d bytes", n)
	}
}
