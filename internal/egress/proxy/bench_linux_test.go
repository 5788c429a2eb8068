package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/analyze/urls"
)

// TestMain makes this program a proxy for loopback if a benchmark asks, so that its memory can be told apart.
func TestMain(m *testing.M) {
	dir := os.Getenv("PROXY_BENCH_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	p := must(New(Options{
		Allowed: func() urls.Endpoints { return hosts("127.0.0.1") }, Admit: func(context.Context, urls.Endpoint) error { return nil },
		Bindings: []Binding{{Name: "SHOP_TOKEN", Value: shopKey, Hosts: hosts(os.Getenv("PROXY_BENCH_BOUND"))}},
	}))
	must(p.Environ(nil, Inside{Dir: dir}))
	fmt.Println("ready")
	go func() { _ = p.Serve(must(net.FileListener(os.NewFile(3, "listener")))) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// apart starts that proxy in place of the rig's own.
func apart(b *testing.B, r *rig, bound string) (pid int, roots *x509.CertPool) {
	listener, dir := listen(b).(*net.TCPListener), b.TempDir()
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{"PROXY_BENCH_DIR=" + dir, "PROXY_BENCH_BOUND=" + bound, "SSL_CERT_FILE=" + r.env["NODE_EXTRA_CA_CERTS"]}
	cmd.ExtraFiles, r.address = []*os.File{must(listener.File())}, listener.Addr().String()
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	must(0, cmd.Start())
	b.Cleanup(func() { stdin.Close(); _ = cmd.Wait() })
	must(bufio.NewReader(stdout).ReadString('\n'))
	roots = x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(dir + "/roots.pem")))
	return cmd.Process.Pid, roots
}

// BenchmarkDownload reports a client's speed through the proxy as a share of its speed on a direct connection.
// The client is curl, bar in the worst case: one that does nothing but read.
func BenchmarkDownload(b *testing.B) {
	const size, chunk = 256 << 20, 256 << 10
	for _, kind := range []struct{ name, scheme, flag string }{
		{"https", "https", "--proxytunnel"}, {"tunnel", "http", "--proxytunnel"}, {"plain-http", "http", "--no-proxytunnel"}, {"bare-reader", "http", ""},
	} {
		b.Run(kind.name, func(b *testing.B) {
			r := newRig(b)
			apart(b, r, "shop.test")
			server := r.serveTCP("files.test:80", func(conn net.Conn) {
				if kind.scheme == "https" {
					conn = tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{*must(r.site.leaf("127.0.0.1"))}})
				}
				data := make([]byte, chunk)
				_, _ = conn.Read(data)
				fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", size)
				for range size / chunk {
					_, _ = conn.Write(data)
				}
			}).Addr().String()
			curl := func(flags ...string) (seconds float64) {
				cmd := exec.Command("curl", append(flags, "-fsS", "-o", os.DevNull, "-w", "%{time_total}", kind.scheme+"://"+server)...)
				cmd.Env = []string{"CURL_CA_BUNDLE=" + r.env["NODE_EXTRA_CA_CERTS"]}
				must(fmt.Sscan(string(must(cmd.Output())), &seconds))
				return seconds
			}
			read := func(conn net.Conn) (seconds float64) {
				defer conn.Close()
				start := time.Now()
				fmt.Fprint(conn, "send")
				if n, _ := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, 100<<10)); n < size {
					b.Fatalf("got %d bytes", n)
				}
				return time.Since(start).Seconds()
			}
			var direct, proxied float64
			for b.Loop() {
				if kind.flag == "" {
					direct, proxied = direct+read(must(net.Dial("tcp", server))), proxied+read(r.tunnelTo(server))
				} else {
					direct, proxied = direct+curl(), proxied+curl("--proxy", r.address, kind.flag)
				}
			}
			b.ReportMetric(100*direct/proxied, "%direct")
			b.ReportMetric(float64(b.N*size)/1e6/proxied, "proxied-MB/s")
		})
	}
}

// BenchmarkConnections reports the proxy's peak memory with 1,000 TLS connections open, each of which has fetched 32 KiB.
func BenchmarkConnections(b *testing.B) {
	for name, isBound := range map[string]bool{"tunnelled": false, "opened": true} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r := newRig(b)
				server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 32<<10)) }))
				server.TLS = &tls.Config{Certificates: []tls.Certificate{*must(r.site.leaf("127.0.0.1"))}}
				server.StartTLS()
				b.Cleanup(server.Close)
				address := server.Listener.Addr().String()
				pid, roots := apart(b, r, map[bool]string{true: address, false: "shop.test"}[isBound])
				for range 1000 {
					conn := tls.Client(r.tunnelTo(address), &tls.Config{ServerName: "127.0.0.1", RootCAs: roots})
					fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\n\r\n", address)
					want(b, reply(http.ReadResponse(bufio.NewReader(conn), nil)), "200 ") //nolint:bodyclose // reply does
				}
				_, peak, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), "VmHWM:")
				var kibibytes float64
				must(fmt.Sscan(peak, &kibibytes))
				b.ReportMetric(kibibytes*1024/1e6, "peak-MB")
			}
		})
	}
}

// BenchmarkStart is what a key adds to a run's start.
func BenchmarkStart(b *testing.B) {
	inside := Inside{Address: "127.0.0.1:3128", Dir: b.TempDir()}
	for b.Loop() {
		p := must(New(Options{Bindings: []Binding{{Name: "SHOP_TOKEN", Value: shopKey, Hosts: hosts("shop.test")}}}))
		must(p.Environ(os.Environ(), inside))
		p.Close()
	}
}
