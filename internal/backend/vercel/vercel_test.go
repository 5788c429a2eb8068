//go:build unix

package vercel

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/cloud/cloudtest"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

func settings(t *testing.T, environ ...string) *setting.Backend {
	return backendtest.Settings(t, append([]string{
		"VERCEL_TOKEN=" + token, "VERCEL_TEAM_ID=" + team, "VERCEL_PROJECT_ID=" + project, "TERMINAL_CONTAINER_PERSISTENT=false",
	}, environ...)...)
}

func (s *server) place(t *testing.T, cfg *setting.Backend, options remote.Options) *Place {
	if options.Session == "" {
		options.Session = rand.Text()
	}
	place, err := New(cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	place.account.base, place.extendEvery = s.url, time.Second
	return place
}

func (s *server) open(t *testing.T, cfg *setting.Backend, options remote.Options) backend.Backend {
	return backendtest.Closing(t, remote.New(s.place(t, cfg, options), options))
}

func TestConformance(t *testing.T) {
	var s *server
	backendtest.Suite{
		Open: func(t *testing.T) backend.Backend {
			s = newServer(t)
			return s.open(t, settings(t), remote.Options{})
		},
		Released: func(t *testing.T, _ backend.Backend) {
			if n := s.each(func(*box) {}); n > 0 {
				t.Errorf("%d sandboxes are left", n)
			}
		},
		NoPTY: true,
	}.Run(t)
}

func TestLive(t *testing.T) {
	environ := backendtest.Live(t, "VERCEL_TOKEN", "VERCEL_TEAM_ID", "VERCEL_PROJECT_ID")
	backendtest.Suite{NoPTY: true, Open: func(t *testing.T) backend.Backend {
		options := remote.Options{Session: rand.Text()}
		place, err := New(settings(t, environ...), options)
		if err != nil {
			t.Fatal(err)
		}
		return remote.New(place, options)
	}}.Run(t)
}

func TestSessions(t *testing.T) {
	t.Parallel()
	backendtest.Sessions{Config: func(t *testing.T) *setting.Backend { return settings(t) }, Open: newServer(t).open}.Run(t)
}

func TestNeverTwice(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	b := s.open(t, settings(t), remote.Options{})
	s.NeverTwice(t, b, cloudtest.Routes{Create: "/sandboxes", Launch: "/cmd", Upload: "/fs/write", Logs: "/logs"})
	s.Inject("/logs", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		fmt.Fprintln(w, `{"stream":"error","data":{"code":"sandbox_stream_closed","message":"closed"}}`)
	})
	backendtest.Expect(t, b, "echo x >>once; cat once", "x\n")
	if n := s.each(func(*box) {}); n != 1 {
		t.Errorf("%d sandboxes", n)
	}
}

func TestSettingsReachTheService(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	backendtest.Expect(t, s.open(t, settings(t, "TERMINAL_NETWORK=false", "TERMINAL_CONTAINER_CPU=3"), remote.Options{}), "true", "")
	s.each(func(b *box) {
		for field, want := range map[string]string{
			"projectId": `"prj_1"`, "runtime": `"node24"`, "timeout": "300000", "persistent": "false",
			"resources": `{"vcpus":4}`, "networkPolicy": `{"mode":"deny-all"}`,
		} {
			if got := string(b.request[field]); got != want {
				t.Errorf("%s is %s, want %s", field, got, want)
			}
		}
	})
	backendtest.Eventually(t, "the session's time is extended", func() (extended bool) {
		s.each(func(b *box) { extended = b.extended >= 1000 })
		return extended
	})
}

func TestStoppedSandboxComesBack(t *testing.T) {
	t.Parallel()
	s, notices := newServer(t), &backendtest.Notices{}
	b := s.open(t, settings(t, "TERMINAL_CONTAINER_PERSISTENT=true"), remote.Options{Notices: notices})
	backendtest.Expect(t, b, "echo kept >note", "")
	s.each(func(b *box) { b.status = "snapshotting" })
	backendtest.Expect(t, b, "cat note", "kept\n")
	s.each(func(b *box) { b.status, b.expired = "stopped", true })
	backendtest.Expect(t, b, "ls", "")
	if !strings.Contains(notices.String(), "its files are gone") {
		t.Errorf("notices: %q", notices)
	}
}

func TestCheck(t *testing.T) {
	s := newServer(t)
	if _, err := s.place(t, settings(t), remote.Options{}).Check(t.Context()); err != nil || s.each(func(*box) {}) > 0 {
		t.Errorf("Check: %v", err)
	}
	if _, err := s.place(t, settings(t, "VERCEL_TOKEN=wrong"), remote.Options{}).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "check VERCEL_TOKEN") {
		t.Errorf("with a wrong token: %v", err)
	}
}

func TestOIDCTokenNamesItsProject(t *testing.T) {
	oidc := "h." + base64.RawURLEncoding.EncodeToString([]byte(`{"owner_id":"team_2","project_id":"prj_2"}`)) + ".s"
	if got, err := readAccount(backendtest.Settings(t, "VERCEL_OIDC_TOKEN="+oidc).Env); got.team != "team_2" || got.project != "prj_2" || got.Token != oidc {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := readAccount(backendtest.Settings(t, "VERCEL_OIDC_TOKEN=hush").Env); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("with a broken token: %v", err)
	}
}
