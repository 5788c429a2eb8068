//go:build unix

package tools_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/herma-guard/herma/internal/egress"
	"github.com/herma-guard/herma/internal/tools"
)

// online leads every connection to one loopback server, and fails the test on any address but the public one.
func (s *bench) online() *bench {
	const public = "93.184.216.34"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch to := r.URL.Query().Get("to"); {
		case to != "":
			http.Redirect(w, r, to, http.StatusFound)
		case r.URL.Path == "/search":
			fmt.Fprintf(w, `{"results":[{"url":"http://a.banned.test/"},{"url":"http://site.test/","title":%q,"content":%q}]}`, "about "+r.FormValue("q"), token)
		default:
			fmt.Fprint(w, "<html><title>Hello</title><p>A page with "+token)
		}
	}))
	s.Cleanup(server.Close)
	lookups := 0
	return s.restart(func(o *tools.Options) {
		o.Web = egress.Options{
			Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
				if host == "rebinds.test" {
					lookups++
				}
				if host == "gone.test" {
					return nil, errors.New("no such host")
				} else if host == "inner.test" || host == "rebinds.test" && lookups > 1 {
					return []netip.Addr{netip.MustParseAddr("10.0.0.5")}, nil
				}
				return []netip.Addr{netip.MustParseAddr(public)}, nil
			},
			Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
				if address != public+":80" && address != "search.test:80" {
					s.Errorf("dialled %s", address)
				}
				return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
			},
		}
	})
}

const blocklist = "security: {website_blocklist: {enabled: true, domains: [banned.test]}}"

func TestWebExtract(t *testing.T) {
	s := newSession(t, blocklist, "HERMES_YOLO_MODE=1").online()
	fetch := func(urls ...string) string { return s.call("web_extract", "urls", urls) }
	s.want(fetch("http://site.test/", "http://inner.test/"), `"title":"Hello"`, "A page with [REDACTED]", "BLOCKED")
	s.want(s.call("web_extract", "urls", []string{"http://site.test/"}, "char_limit", 5), `"truncated":true`)
	for _, url := range []string{
		"file:///etc/hostname", "http://0x7f.1/", "http://[::ffff:169.254.169.254]/", "http://site.test@10.0.0.5/", "http://gone.test/", "http://rebinds.test/",
		"http://www.banned.test./", "http://p\u0430ypal.com/", "http://site.test/?q=" + token, "http://site.test/?to=http://inner.test/",
	} {
		s.want(fetch(url), blocked, "!"+token)
	}
	s.want(s.audit(), "!"+token)
	s.write(settings, "security: {website_blocklist: {enabled: true, shared_files: [missing.txt]}}")
	s.want(fetch("http://site.test/"), blocked, "missing.txt")
}

func TestARefusedRedirectIsRecorded(t *testing.T) {
	s := newSession(t, "").online()
	s.call("web_extract", "urls", []string{"http://site.test/?to=http://inner.test/"})
	s.want(s.audit(), `"verdict":"block"`)
}

func TestWebSearch(t *testing.T) {
	s := newSession(t, blocklist, "SEARXNG_URL=http://search.test").online()
	s.want(s.call("web_search", "query", "cats "+token, "limit", 1), "about cats [REDACTED]", "!banned", "!"+token)
	s.want(newSession(t, "").call("web_search", "query", "cats"), "not set up")
}
