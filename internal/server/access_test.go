package server

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/team/wire"
)

func TestTheLinkWorksOnce(t *testing.T) {
	d := newDesk(t)
	path := func() string { return strings.TrimPrefix(d.Link(), d.origin.String()) }
	older, link, first := path(), path(), d.stranger(t)
	first.expect(401, "GET", older, nil)
	first.expect(401, "GET", "/sign-in", nil)
	first.expect(503, "HEAD", link, nil)
	first.expect(503, "GET", link, nil, "Sec-Purpose", "prefetch")
	holds(t, first.page(link), "<h1>Inbox</h1>")
	holds(t, first.page("/api/v1/requests"), "[]")
	holds(t, d.stranger(t).expect(401, "GET", link, nil), "has been used")
	first.expect(401, "GET", "/sign-in?token=", nil)

	link, d.link.expires = path(), time.Now()
	first.expect(401, "GET", link, nil)
	if masked := secrets.New().Redact(link); strings.Contains(masked, link[len(link)-20:]) {
		t.Error("a model would read", masked)
	}
	holds(t, first.expect(200, "GET", path(), nil, "Accept", "application/json"), `{"token":"herma_session_`)
}

// An agent's own server on another port gets the cookie from the browser.
func TestTheCookieAloneChangesNothing(t *testing.T) {
	d := newDesk(t)
	<-d.ask(request("rm -r old"))
	person := d.signIn(t)
	thief := &caller{t: t, base: person.base, client: person.client}
	waiting := thief.waiting(1)[0]
	for _, path := range []string{"/", "/activity", "/policy", "/timeline"} {
		if strings.Contains(thief.page(path), tokenPrefix) {
			t.Error(path, "gives the token away")
		}
	}
	cookie := person.client.Jar.Cookies(must(url.Parse(person.base)))[0].Value
	for _, thief.token = range []string{"", cookie, tokenPrefix + cookie} {
		thief.answer(401, waiting, "once", "")
		thief.expect(401, "POST", "/api/v1/watch", nil)
	}
	person.waiting(1)
}

func TestASessionEndsWithSigningOutOrTheProcess(t *testing.T) {
	d := newDesk(t)
	leaving, staying := d.signIn(t), d.signIn(t)
	post[done](leaving, "/api/v1/sign-out", nil)
	leaving.expect(401, "GET", "/", nil)
	staying.page("/")
	d.stop()
	d.serve(d.Home.Config, "")
	staying.on(d.replica).expect(401, "GET", "/", nil)
}

// Every route is tried, so that a new one cannot be left open.
func TestWhoMayCallWhat(t *testing.T) {
	d, m := newDesk(t), teamOnSQLite(t)
	machine, viewer := m.enrol(m.signIn("ada"), "laptop"), m.signIn("vic")
	open := "/ /healthz /metrics /static/1 /sign-in /sign-in/callback /signed-out"
	for _, r := range []*replica{d.replica, m.a} {
		r.limits.strangers.burst, r.limits.strangers.newer = 1000, map[string]*rate.Limiter{}
		for _, route := range r.table() {
			method, pattern, found := strings.Cut(route.pattern, " ")
			path := strings.NewReplacer("{id}", "1", "{name}", "1", "{$}", "").Replace(pattern)
			if !found || pattern != "/{$}" && strings.Contains(open+" ", path+" ") {
				continue
			}
			r.stranger(t).expect(401, method, path, wire.Enrol{Name: "x"})
			if strings.HasPrefix(path, "/api/v1/machine/") {
				viewer.expect(401, method, path, wire.Enrol{Name: "x"})
			} else {
				machine.on(r).expect(401, method, path, nil)
			}
		}
	}
	for _, path := range []string{"/api/v1/requests/1/answer", "/api/v1/policies", "/api/v1/enrolments/1/revoke", "/api/v1/enrolments"} {
		viewer.expect(403, "POST", path, enrolmentBody{Reusable: true})
	}
	m.signIn("bob").expect(403, "POST", "/api/v1/policies", policyBody{})
}

func TestOtherSitesAndNamesAreTurnedAway(t *testing.T) {
	d := newDesk(t)
	person := d.signIn(t)
	person.expect(421, "GET", "/", nil, "Host", "rebound.example.test:"+d.origin.Port())
	person.expect(421, "GET", "/metrics", nil, "Host", "rebound.example.test")
	person.expect(200, "GET", "/", nil, "Host", "localhost:"+d.origin.Port())
	person.expect(200, "GET", "/", nil, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	person.expect(403, "GET", "/", nil, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe")
	for _, origin := range []string{"http://127.0.0.1:3000", "null", "https://example.test"} {
		person.expect(403, "POST", "/api/v1/sign-out", nil, "Origin", origin)
	}
	response := person.do("GET", "/missing", nil)
	holds(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
}

func TestLimits(t *testing.T) {
	d := newDesk(t)
	person, agent := d.signIn(t), d.stranger(t)
	eventually(t, "a stranger is slowed", func() bool {
		response := agent.do("GET", "/api/v1/requests", nil)
		return response.StatusCode == http.StatusTooManyRequests
	})
	d.signIn(t).page("/")
	person.expect(413, "POST", "/api/v1/requests/1/answer", make([]byte, wire.MaxBody+1))
	holds(t, person.expect(400, "POST", "/api/v1/requests/1/answer", []byte(`{"choice": 1}`)), "expected text")
	person.expect(400, "POST", "/api/v1/requests/1/answer", answerBody{Choice: "deny", Note: strings.Repeat("x", maxNote+1)})
	for _, path := range []string{"requests?limit=1001", "requests?offset=-1", "records?before=x", "records?class=x", "records?machine=x", "summary?range=x", "export?format=x"} {
		person.expect(400, "GET", "/api/v1/"+path, nil)
	}
}

func TestBeyondLoopbackItNeedsSignInAndTLS(t *testing.T) {
	oidc, proxy := OIDC{Issuer: "https://id.example.test", ClientID: "c", Admins: []string{"a@b"}}, []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	const public = "https://herma.example.test"
	for _, c := range []struct {
		Options
		want string
	}{
		{Options{Address: "[::1]:1"}, ""},
		{Options{Address: ":1"}, "sign in"},
		{Options{Address: "0.0.0.0:1", URL: public, CertFile: "c", KeyFile: "k"}, "sign in"},
		{Options{Address: "127.0.0.1:1", URL: public}, "sign in"},
		{Options{Address: ":1", URL: public, OIDC: oidc}, "encrypted"},
		{Options{Address: ":1", URL: "http://herma.example.test", OIDC: oidc, Proxies: proxy}, "https://"},
		{Options{Address: ":1", URL: public + "/herma", OIDC: oidc, Proxies: proxy}, "a scheme and a host"},
		{Options{Address: ":1", URL: public + "/", OIDC: oidc, Proxies: proxy}, ""},
		{Options{Address: ":1", URL: public, OIDC: oidc, CertFile: "c", KeyFile: "k"}, ""},
		{Options{Address: "127.0.0.1:1", OIDC: OIDC{Issuer: "http://id.example.test", ClientID: "c", Admins: []string{"*"}}}, "https://"},
		{Options{Address: "127.0.0.1:1", OIDC: OIDC{Issuer: oidc.Issuer, ClientID: "c", Admins: []string{"oncall"}}}, "names nobody"},
		{Options{Address: "8080"}, "HOST:PORT"},
	} {
		c.Retention = time.Hour
		if err := c.Check(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.Options, err, c.want)
		}
	}
}

func TestBehindAProxy(t *testing.T) {
	_, settings := newProvider(t)
	r := start(t, must(db.OpenHome(t.Context(), t.TempDir())),
		Options{URL: "https://Herma.example.test:443", OIDC: settings, Proxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, MetricsToken: "m"})
	direct := r.stranger(t)
	direct.base = "http://" + r.listener.Addr().String()
	direct.expect(403, "GET", "/", nil, "Host", "herma.example.test")
	direct.page("/healthz")
	direct.expect(401, "GET", "/metrics", nil)
	holds(t, direct.expect(200, "GET", "/metrics", nil, "Authorization", "Bearer m"),
		`herma_http_requests_total{route="GET /healthz",code="200"} 1`, "herma_requests_waiting 0")

	proxied, reply := httptest.NewRequest(http.MethodGet, "https://herma.example.test/sign-in", nil), httptest.NewRecorder()
	proxied.RemoteAddr = "10.0.0.1:5"
	proxied.Header.Set("X-Forwarded-For", "198.51.100.1, 203.0.113.7, 10.0.0.2")
	r.protect(r.routes()).ServeHTTP(reply, proxied)
	holds(t, reply.Header().Get("Set-Cookie"), "__Host-", "Secure", "HttpOnly")
	holds(t, reply.Header().Get("Location"), url.QueryEscape("https://herma.example.test/sign-in/callback"), "code_challenge=")
	if got := r.client(proxied); got != "203.0.113.7" {
		t.Error("the client is", got)
	}
}

func TestSignInByOIDC(t *testing.T) {
	m := teamOnSQLite(t)
	for name, role := range map[string]string{"ada": "admin", "bob": "approver", "vic": "viewer"} {
		holds(t, m.signIn(name).page("/"), name+`@example.test <span class="quiet">`+role)
	}
	m.provider.QueueUser(user("eve"))
	holds(t, m.a.stranger(t).expect(401, "GET", "/sign-in", nil), "eve@example.test has no role")

	impostor := user("eve")
	impostor.Email, impostor.EmailVerified = "ada@example.test", false
	m.provider.QueueUser(impostor)
	m.a.stranger(t).expect(401, "GET", "/sign-in", nil)

	// Someone begins a sign-in, and has another's browser finish it.
	var callback string
	attacker := m.a.stranger(t)
	attacker.client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if callback = r.URL.RequestURI(); r.URL.Path == callbackPath {
			return http.ErrUseLastResponse
		}
		return nil
	}
	m.provider.QueueUser(user("bob"))
	attacker.expect(302, "GET", "/sign-in", nil)
	holds(t, m.a.stranger(t).expect(401, "GET", callback, nil), "not begun in this browser")
}

func TestASessionDoesNotOutlastItsRole(t *testing.T) {
	provider, settings := newProvider(t)
	data := t.TempDir()
	m := &team{t: t, a: start(t, must(db.OpenHome(t.Context(), data)), Options{OIDC: settings}), provider: provider}
	ada, bob := m.signIn("ada"), m.signIn("bob")
	m.a.stop()
	settings.Admins, settings.Approvers, settings.Viewers = []string{"sub:eve"}, nil, []string{"group:oncall"}
	again := start(t, must(db.OpenHome(t.Context(), data)), Options{OIDC: settings})
	ada.on(again).expect(401, "GET", "/", nil)
	bob.on(again).waiting(0)
	bob.on(again).expect(403, "POST", "/api/v1/requests/1/answer", answerBody{})
}

func TestAScriptCanShowAnIDToken(t *testing.T) {
	m := teamOnSQLite(t)
	script, session := m.a.stranger(t), must(m.provider.SessionStore.NewSession("openid email groups", "", user("bob"), "", ""))
	script.token = must(session.IDToken(m.provider.Config(), m.provider.Keypair, time.Now()))
	script.waiting(0)
	script.token = must(session.IDToken(m.provider.Config(), m.provider.Keypair, time.Now().Add(-24*time.Hour)))
	script.expect(401, "GET", "/api/v1/requests", nil)
	another := m.provider.Config()
	another.ClientID = "another-application"
	script.token = must(session.IDToken(another, m.provider.Keypair, time.Now()))
	script.expect(401, "GET", "/api/v1/requests", nil)
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback, and a client that trusts it
	defer lender.Close()
	pair, dir := lender.TLS.Certificates[0], t.TempDir()
	file := filepath.Join(dir, "both.pem")
	check(t, os.WriteFile(file, slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})), 0o600))
	r := start(t, must(db.OpenHome(t.Context(), dir)), Options{CertFile: file, KeyFile: file})
	c, transport := r.stranger(t), lender.Client().Transport.(*http.Transport)
	c.client.Transport, transport.ForceAttemptHTTP2 = transport, true
	response := c.do("GET", strings.TrimPrefix(r.Link(), c.base), nil)
	holds(t, response.Proto+response.text+response.Header.Get("Set-Cookie"), "HTTP/2", "<h1>Inbox</h1>", "__Host-")
	transport.CloseIdleConnections()
}
