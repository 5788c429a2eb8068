package proxy

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"testing"
	"time"
)

// BenchmarkDownload reports the proxy's throughput as a share of a direct connection's.
func BenchmarkDownload(b *testing.B) {
	const size, chunk = 256 << 20, 256 << 10
	for name, request := range map[string]string{"tunnel": "", "plain-http": "GET http://files.test/ HTTP/1.1\r\nHost: files.test\r\nConnection: close\r\n\r\n"} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b).start("files.test")
			server := r.serveTCP("files.test:80", func(conn net.Conn) {
				data := make([]byte, chunk)
				_, _ = conn.Read(data)
				fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", size)
				for range size / chunk {
					_, _ = conn.Write(data)
				}
			})
			download := func(conn net.Conn) time.Duration {
				defer conn.Close()
				start := time.Now()
				fmt.Fprint(conn, cmp.Or(request, "send"))
				if n, _ := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, 100<<10)); n < size { // curl's buffer
					b.Fatalf("got %d bytes", n)
				}
				return time.Since(start)
			}
			var direct, proxied time.Duration
			for b.Loop() {
				direct += download(must(net.Dial("tcp", server.Addr().String())))
				if request == "" {
					proxied += download(r.tunnelTo("files.test:80"))
				} else {
					proxied += download(must(net.Dial("tcp", r.address)))
				}
			}
			b.ReportMetric(100*direct.Seconds()/proxied.Seconds(), "%direct")
			b.ReportMetric(float64(b.N*size)/1e6/proxied.Seconds(), "proxied-MB/s")
		})
	}
}

// BenchmarkConnections reports the resident memory of this process, with both far ends in it, while 1,000 tunnels are open.
func BenchmarkConnections(b *testing.B) {
	for b.Loop() {
		debug.FreeOSMemory()
		r := newRig(b).bind("SHOP_TOKEN", shopKey, "shop.test").start("echo.test")
		r.serveTCP("echo.test:7", func(conn net.Conn) {
			_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}, make([]byte, 1024))
		})
		data := make([]byte, 32<<10)
		for range 1000 {
			conn := r.tunnelTo("echo.test:7")
			must(conn.Write(data))
			must(io.ReadFull(conn, data))
		}
		var pages, resident int
		must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &pages, &resident))
		b.ReportMetric(float64(resident*os.Getpagesize())/1e6, "resident-MB")
		r.Close()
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
