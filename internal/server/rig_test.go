package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/server/db/dbtest"
	"github.com/herma-guard/herma/internal/team/relay"
	"github.com/herma-guard/herma/internal/team/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// replica is a server that runs until the test ends.
type replica struct {
	*Server
	stop func()
}

func start(t testing.TB, store *db.DB, options Options) *replica {
	t.Helper()
	options.Retention, options.Log = 90*24*time.Hour, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	if options.Address == "" {
		options.Address = "127.0.0.1:0"
	}
	s, err := Listen(t.Context(), store, options)
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- s.Serve(ctx) }()
	r := &replica{s, sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		store.Close()
	})}
	t.Cleanup(r.stop)
	return r
}

// desk is one person's machine, with its server.
type desk struct {
	*replica
	t       *testing.T
	cfg     *config.Config
	project string
	grants  []Grant
}

func newDesk(t *testing.T) *desk {
	user := must(filepath.EvalSymlinks(t.TempDir()))
	environ := []string{"HOME=" + user, "USERPROFILE=" + user}
	source := config.NewSource(must(config.Locate(environ, "")), environ)
	d := &desk{t: t, cfg: must(source.Current()), project: filepath.Join(user, "shop")}
	check(t, os.Mkdir(d.project, 0o755))
	d.serve(source.Current, "")
	return d
}

func (d *desk) serve(settings func() (*config.Config, error), address string) {
	d.replica = start(d.t, must(db.OpenHome(d.t.Context(), d.cfg.Home.Dir)), Options{Address: address, Home: &Home{
		Dir: d.project, Config: settings,
		Grants:  func() ([]Grant, error) { return d.grants, nil },
		Revoke:  func(string) error { d.grants = nil; return nil },
		Examine: func(context.Context) ([]Check, error) { return []Check{{"hooks", "problem", hostile, hostile}}, nil },
	}})
}

func request(command string) *approval.Request {
	return &approval.Request{Session: "s", Via: "codex", Tool: "shell", Command: command, Dir: "/work/shop", Offer: policy.Offer{Lasting: true},
		Findings: []action.Finding{{Rule: "files.recursive-delete", Verdict: action.Ask, Title: "Deletes a folder", Detail: command}}}
}

type outcome struct {
	approval.Answer
	err error
}

// ask does what a hook does.
func (d *desk) ask(r *approval.Request) <-chan outcome {
	ended := make(chan outcome, 1)
	var asking sync.WaitGroup
	asking.Go(func() {
		ctx, cancel := context.WithTimeout(d.t.Context(), 5*time.Minute)
		defer cancel()
		answer, err := relay.Inbox(d.cfg.Home).Ask(ctx, r)
		ended <- outcome{answer, err}
	})
	d.t.Cleanup(asking.Wait)
	return ended
}

func (d *desk) write(name, text string) {
	check(d.t, os.WriteFile(filepath.Join(d.project, name), []byte(text), 0o644))
}

func (d *desk) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(d.project, name))
	return string(text)
}

// step records what change does, and returns the step's id.
func (d *desk) step(command string, change func()) string {
	store := keep.Open(d.cfg)
	kept := must(store.Begin(d.t.Context(), checkpoint.Call{Key: "k", Project: d.project, Agent: "codex", Command: command}))
	change()
	return must(store.End(d.t.Context(), d.project, kept.Key, time.Time{})).Step.ID
}

// team is two replicas on one database, and their provider.
type team struct {
	t        *testing.T
	a, b     *replica
	provider *mockoidc.MockOIDC
}

func newProvider(t *testing.T) (*mockoidc.MockOIDC, OIDC) {
	provider := must(mockoidc.Run())
	t.Cleanup(func() { _ = provider.Shutdown() })
	return provider, OIDC{Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: provider.ClientSecret,
		Admins: []string{"Ada@example.test"}, Approvers: []string{"group:oncall"}, Viewers: []string{"sub:vic"}}
}

func newTeam(t *testing.T, open func() *db.DB) *team {
	provider, settings := newProvider(t)
	return &team{t, start(t, open(), Options{OIDC: settings}), start(t, open(), Options{OIDC: settings}), provider}
}

// teamOnSQLite has one replica under both names, since only PostgreSQL wakes another.
func teamOnSQLite(t *testing.T) *team {
	provider, settings := newProvider(t)
	only := start(t, must(db.OpenHome(t.Context(), t.TempDir())), Options{OIDC: settings})
	return &team{t, only, only, provider}
}

func onBoth(t *testing.T, test func(*testing.T, *team)) {
	t.Run("SQLite", func(t *testing.T) { test(t, teamOnSQLite(t)) })
	t.Run("PostgreSQL", func(t *testing.T) {
		address := dbtest.Postgres(t)
		test(t, newTeam(t, func() *db.DB { return must(db.OpenPostgres(t.Context(), address)) }))
	})
}

// user is ada, an admin; bob, an approver; vic, a viewer; or someone without a role.
func user(name string) *mockoidc.MockUser {
	u := &mockoidc.MockUser{Subject: name, Email: name + "@example.test", EmailVerified: true}
	if name == "bob" {
		u.Groups = []string{"oncall"}
	}
	return u
}

func (m *team) signIn(name string) *caller {
	m.provider.QueueUser(user(name))
	return m.a.signIn(m.t)
}

// enrol returns a caller with the token of a new machine.
func (m *team) enrol(owner *caller, name string) *caller {
	joining := m.b.stranger(m.t)
	joining.token = post[wire.Enrolled](owner, "/api/v1/enrolments", enrolmentBody{}).Token
	joining.token = post[wire.Enrolled](joining, wire.PathEnrol, wire.Enrol{Name: name}).Token
	return joining
}

// caller is a browser without JavaScript, or a script.
type caller struct {
	t      testing.TB
	base   string
	client *http.Client
	token  string
}

func (r *replica) stranger(t testing.TB) *caller {
	return &caller{t: t, base: r.origin.String(), client: &http.Client{Jar: must(cookiejar.New(nil)), Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (r *replica) signIn(t testing.TB) *caller {
	t.Helper()
	c := r.stranger(t)
	page := c.expect(http.StatusOK, http.MethodGet, strings.TrimPrefix(r.Link(), c.base), nil)
	c.token = regexp.MustCompile(`herma-token" content="(\w+)`).FindStringSubmatch(page)[1]
	return c
}

// on is the same caller at another replica.
func (c *caller) on(r *replica) *caller {
	return &caller{c.t, r.origin.String(), c.client, c.token}
}

type response struct {
	*http.Response
	text string
}

// do takes headers as names and values. A body that is not bytes is sent as JSON.
func (c *caller) do(method, path string, body any, headers ...string) response {
	data, isRaw := body.([]byte)
	if !isRaw && body != nil {
		data = must(json.Marshal(body))
	}
	r := must(http.NewRequestWithContext(c.t.Context(), method, c.base+path, bytes.NewReader(data)))
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		if r.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			r.Host = pair[1]
		}
	}
	got, err := c.client.Do(r)
	check(c.t, err)
	defer got.Body.Close()
	return response{got, string(must(io.ReadAll(got.Body)))}
}

func (c *caller) expect(status int, method, path string, body any, headers ...string) string {
	c.t.Helper()
	got := c.do(method, path, body, headers...)
	if got.StatusCode != status {
		c.t.Fatalf("%s %s %q: got %d, want %d: %.600s", method, path, headers, got.StatusCode, status, got.text)
	}
	return got.text
}

func (c *caller) page(path string) string {
	c.t.Helper()
	return c.expect(http.StatusOK, http.MethodGet, path, nil)
}

func get[T any](c *caller, path string) (value T) {
	c.t.Helper()
	check(c.t, json.Unmarshal([]byte(c.page(path)), &value))
	return value
}

func post[T any](c *caller, path string, body any) (value T) {
	c.t.Helper()
	check(c.t, json.Unmarshal([]byte(c.expect(http.StatusOK, http.MethodPost, path, body)), &value))
	return value
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("it never came about:", what)
		}
	}
}

// waiting returns the requests once there are n.
func (c *caller) waiting(n int) (requests []shownRequest) {
	c.t.Helper()
	eventually(c.t, "the requests wait", func() bool { requests = get[[]shownRequest](c, "/api/v1/requests"); return len(requests) == n })
	return requests
}

func (c *caller) answer(status int, r shownRequest, choice, note string) {
	c.t.Helper()
	c.expect(status, http.MethodPost, "/api/v1/requests/"+r.ID+"/answer", answerBody{choice, r.Digest, note})
}

// watch keeps the page open, and returns once the server knows.
func (c *caller) watch() {
	r := must(http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.base+"/api/v1/watch", nil))
	r.Header.Set("Authorization", "Bearer "+c.token)
	got, err := c.client.Do(r) //nolint:bodyclose // when the test ends
	check(c.t, err)
	c.t.Cleanup(func() { got.Body.Close() })
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// hostile is text that would like to be something else.
const hostile = "=1+1\"'><script>window.hacked=1</script><img src=x>{{.}}\u202eevil\u200b\u3164\x1b[2J"
