package session

import (
	"context"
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
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/config/configtest"
	"github.com/herma-guard/herma/internal/egress"
	"github.com/herma-guard/herma/internal/egress/proxy"
	"github.com/herma-guard/herma/internal/guard/gate"
)

// confined is a session whose every dial ends at one loopback server, which quotes the Authorization header in capitals.
type confined struct {
	*testing.T
	options Options
	home    config.Home
	asked   atomic.Int32
}

func newConfined(t *testing.T, yaml string, environ ...string) *confined {
	cfg := configtest.Load(t, yaml+"\napprovals: {mode: manual}\n", append(environ, "PATH=")...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "reached ", strings.ToUpper(r.Header.Get("Authorization")))
	}))
	t.Cleanup(server.Close)
	c := &confined{T: t, home: cfg.Home}
	c.options = Options{
		Config: func() (*config.Config, error) { return config.Load(cfg.Home, cfg.Env.All()) }, Session: gate.Session{Via: "test", Dir: t.TempDir()},
		Web: egress.Options{
			Resolve: func(context.Context, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
			},
			Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
			},
		},
	}
	return c
}

func (c *confined) answers(choice approval.Choice) *Session {
	c.options.Approver = approval.Func(func(context.Context, *approval.Request) (approval.Answer, error) {
		c.asked.Add(1)
		return approval.Answer{Choice: choice}, nil
	})
	return New(c.options)
}

type run struct {
	*testing.T
	*proxy.Proxy
	client *http.Client
}

func (c *confined) start(s *Session, allowed ...string) *run {
	p, err := s.Proxy(allowed, nil)
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(err, listenErr); err != nil {
		c.Fatal(err)
	}
	go func() { _ = p.Serve(listener) }()
	c.Cleanup(func() { p.Close() })
	return &run{c.T, p, &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()})}}}
}

func (r *run) want(host, part string, authorization ...string) {
	r.Helper()
	response, err := r.client.Do(&http.Request{URL: &url.URL{Scheme: "http", Host: host}, Header: http.Header{"Authorization": authorization}})
	if err != nil {
		r.Error(err)
		return
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), part) {
		r.Errorf("%s: %q is not in %q", host, part, body)
	}
}

func (c *confined) wantLogged(endpoint string, lines int) {
	c.Helper()
	files, _ := filepath.Glob(filepath.Join(c.home.Dir, "logs", "*"))
	found := 0
	for _, file := range files {
		log, _ := os.ReadFile(file)
		found += strings.Count(string(log), `"connect `+endpoint+`"`)
	}
	if found != lines {
		c.Errorf("%s has %d lines in the log, not %d", endpoint, found, lines)
	}
}

func TestProxyRefusesAtOnceWhenNobodyListens(t *testing.T) {
	const yaml = `security: {egress: {allow: [docs.test, "*.cdn.test", ads.test]}, website_blocklist: {enabled: true, domains: [ads.test]}}`
	for name, change := range map[string]func(*Options){
		"no approver": func(*Options) {}, "yolo": func(o *Options) { o.Session.Yolo = true }, "a client's prompt": func(o *Options) { o.ClientAsks = true },
	} {
		t.Run(name, func(t *testing.T) {
			c := newConfined(t, yaml, "npm_config_registry=http://mirror.test")
			change(&c.options)
			r := c.start(New(c.options), "api.test:80")
			for range 3 {
				for host, answer := range map[string]string{
					"docs.test": "reached", "a.cdn.test": "reached", "api.test": "reached", "mirror.test": "reached", "api.test:81": "nobody to ask",
					"cdn.test": "connects to cdn.test:80", "ads.test": "website policy", "127.0.0.1:9": "this machine", "169.254.169.254": "metadata",
				} {
					r.want(host, answer)
				}
			}
			for _, endpoint := range []string{"docs.test:80", "cdn.test:80", "ads.test:80"} {
				c.wantLogged(endpoint, 1)
			}
			if refused := r.Refused(); len(refused) != 5 {
				t.Errorf("refused: %+v", refused)
			}
		})
	}
}

func TestProxyAnswersReachAsFarAsTheySay(t *testing.T) {
	for choice, want := range map[approval.Choice]struct {
		answer string
		asked  [3]int32 // after this run, the session's next, and another session's
	}{
		approval.Once: {"reached", [3]int32{1, 2, 3}}, approval.Session: {"reached", [3]int32{1, 1, 2}},
		approval.Always: {"reached", [3]int32{1, 1, 1}}, approval.Deny: {"denied", [3]int32{1, 1, 2}},
	} {
		t.Run(choice.String(), func(t *testing.T) {
			c := newConfined(t, "")
			first := c.answers(choice)
			for i, s := range []*Session{first, first, New(c.options)} {
				r := c.start(s)
				var connections sync.WaitGroup
				for range 20 {
					connections.Go(func() { r.want("new.test", want.answer) })
				}
				connections.Wait()
				r.want("new.test", want.answer)
				if c.wantLogged("new.test:80", i+1); c.asked.Load() != want.asked[i] {
					t.Errorf("after run %d there were %d questions", i, c.asked.Load())
				}
			}
			if c.start(first).want("new.test:8080", want.answer); c.asked.Load() != want.asked[2]+1 {
				t.Error("the answer covered another port")
			}
		})
	}
}

func TestVisitExpires(t *testing.T) {
	long := time.Now().Add(-2 * onceLasts)
	for name, v := range map[string]visit{
		"once, after a pause":     {decided: action.Ask, at: long},
		"a request that waits":    {decided: action.Ask, at: long, refusal: &action.Refusal{By: "inbox"}},
		"a host no longer listed": {decided: action.Allow, at: time.Now()},
	} {
		if v.holds(action.Ask) {
			t.Errorf("%s is not asked about again", name)
		}
	}
}

func TestProxyBindsKeysOfTheEnvironmentAndTheProject(t *testing.T) {
	c := newConfined(t, `security: {egress: {credentials: {SHOP_TOKEN: ["localhost:4000"], BANK_KEY: ["localhost:4001"]}}}`, "SHOP_TOKEN=shop8lm2xv7rt4kp")
	dir := c.options.Session.Dir
	if err := errors.Join(os.Mkdir(dir+"/.git", 0o700), os.WriteFile(dir+"/.env", []byte("export BANK_KEY='bank9qw2er5ty8ui'\r\nSHOP_TOKEN=other\r\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	r := c.start(New(c.options))
	pairs, err := r.Environ(nil, proxy.Inside{Address: "127.0.0.1:3128", Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	inside := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		inside[name] = value
	}
	r.want("localhost:4000", "SHOP8LM2XV7RT4KP", inside["SHOP_TOKEN"])
	r.want("localhost:4001", "BANK9QW2ER5TY8UI", inside["BANK_KEY"])
	r.want("localhost:4001", "SHOP_TOKEN holds a placeholder", inside["SHOP_TOKEN"])
}

func TestProxyLeavesTheProjectsKeyAloneUnlessBound(t *testing.T) {
	for _, file := range []string{".env", ".env/pyvenv.cfg"} {
		c := newConfined(t, `security: {egress: {credentials: {SHOP_TOKEN: [shop.test]}}}`)
		dir := c.options.Session.Dir
		name := filepath.Join(dir, file)
		if err := errors.Join(os.Mkdir(dir+"/.git", 0o700), os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte("MODEL_KEY=bank9qw2er5ty8ui"), 0o600)); err != nil {
			t.Fatal(err)
		}
		p, err := New(c.options).Proxy(nil, map[string][]string{"MODEL_KEY": {"llm.test"}})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		if pairs, _ := p.Environ(nil, proxy.Inside{Dir: t.TempDir()}); strings.Contains(fmt.Sprint(pairs), "MODEL_KEY") {
			t.Errorf("%s: %q", file, pairs)
		}
	}
}

func TestProxyNamesABadEntry(t *testing.T) {
	for _, entry := range []string{"https://docs.test", "docs.test/path", "docs.test:0", "*", "*.10.0.0.1", "10.0.0.0/8"} {
		c := newConfined(t, fmt.Sprintf("security: {egress: {allow: [%q]}}", entry))
		if _, err := New(c.options).Proxy(nil, nil); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("security.egress: %q", entry)) {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func TestOutletHasAFolderForAMirrorsPassword(t *testing.T) {
	const mirror = "PIP_INDEX_URL=https://ann:m1rr0rPass9word@mirror.test/simple"
	outlet, err := New(newConfined(t, "", mirror).options).OpenOutlet(Reach{Environ: []string{mirror}})
	if err != nil {
		t.Fatal(err)
	}
	defer outlet.Close()
	inside := strings.Join(outlet.Environ, "\n")
	if outlet.Dir == "" || !strings.Contains(inside, "SSL_CERT_FILE="+outlet.Dir) || !strings.Contains(inside, "@mirror.test/simple") || strings.Contains(inside, "m1rr0r") {
		t.Errorf("with the folder %q:\n%s", outlet.Dir, inside)
	}
}
