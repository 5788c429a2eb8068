//go:build unix

package daytona

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/cloud/cloudtest"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

func (s *server) settings(t *testing.T, environ ...string) *setting.Backend {
	return backendtest.Settings(t, append([]string{"DAYTONA_API_KEY=" + key, "DAYTONA_API_URL=" + s.url + "/api", "TERMINAL_CONTAINER_PERSISTENT=false"}, environ...)...)
}

func open(t *testing.T, cfg *setting.Backend, options remote.Options) backend.Backend {
	if options.Session == "" {
		options.Session = rand.Text()
	}
	place, err := New(cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	return backendtest.Closing(t, remote.New(place, options))
}

func TestConformance(t *testing.T) {
	var s *server
	backendtest.Suite{
		Open: func(t *testing.T) backend.Backend {
			s = newServer(t)
			return open(t, s.settings(t), remote.Options{})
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
	environ := append(backendtest.Live(t, "DAYTONA_API_KEY"), "TERMINAL_CONTAINER_PERSISTENT=false")
	backendtest.Suite{NoPTY: true, Open: func(t *testing.T) backend.Backend {
		return open(t, backendtest.Settings(t, environ...), remote.Options{})
	}}.Run(t)
}

func TestSessions(t *testing.T) {
	t.Parallel()
	backendtest.Sessions{Config: func(t *testing.T) *setting.Backend { return newServer(t).settings(t) }, Open: open}.Run(t)
}

func TestNeverTwice(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.NeverTwice(t, open(t, s.settings(t), remote.Options{}), cloudtest.Routes{Create: "/sandbox", Launch: "/exec", Upload: "/upload-v2", Logs: "/logs"})
	if n := s.each(func(*box) {}); n != 1 {
		t.Errorf("%d sandboxes", n)
	}
}

func TestSettingsReachTheService(t *testing.T) {
	t.Parallel()
	s, notices := newServer(t), &backendtest.Notices{}
	cfg := s.settings(t, "TERMINAL_NETWORK=false", "TERMINAL_CONTAINER_CPU=1.5", "TERMINAL_DAYTONA_IMAGE=box:1", "DAYTONA_TARGET=eu")
	backendtest.Expect(t, open(t, cfg, remote.Options{Notices: notices}), "true", "")
	s.each(func(b *box) {
		for field, want := range map[string]string{
			"buildInfo": `{"dockerfileContent":"FROM box:1"}`, "cpu": "2", "memory": "5", "disk": "10", "target": `"eu"`,
			"networkBlockAll": "true", "autoStopInterval": "7", "autoDeleteInterval": "0",
		} {
			if got := string(b.request[field]); got != want {
				t.Errorf("%s is %s, want %s", field, got, want)
			}
		}
	})
	if !strings.Contains(notices.String(), "10 GB of disk") {
		t.Errorf("notices: %q", notices)
	}
	backendtest.Eventually(t, "every session is deleted", func() (none bool) {
		s.each(func(*box) { none = len(s.sessions) == 0 })
		return none
	})
}

func TestStoppedSandboxComesBack(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	b := open(t, s.settings(t, "TERMINAL_CONTAINER_PERSISTENT=true", "TERMINAL_LIFETIME_SECONDS=1"), remote.Options{})
	backendtest.Expect(t, b, "sleep 1.5; echo kept >note", "")
	backendtest.Eventually(t, "herma stops the idle sandbox", func() (stopped bool) {
		s.each(func(b *box) { stopped = b.states[0] == "stopping" })
		return stopped
	})
	backendtest.Expect(t, b, "cat note", "kept\n")
	s.each(func(b *box) { b.states = []string{"stopped"} })
	backendtest.Expect(t, b, "cat note", "kept\n")
}

func TestFailuresNameTheFix(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	for setting, want := range map[string]string{"DAYTONA_API_KEY=wrong": "check DAYTONA_API_KEY", "TERMINAL_DAYTONA_IMAGE=no-such-image": "terminal.daytona_image"} {
		b := open(t, s.settings(t, setting), remote.Options{})
		if _, err := b.Info(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", setting, err)
		}
		backendtest.Close(t, b)
	}
	place, err := New(s.settings(t), remote.Options{Session: "s"})
	if err == nil {
		_, err = place.Check(t.Context())
	}
	if n := s.each(func(*box) {}); err != nil || n > 0 {
		t.Errorf("Check: %v, and %d sandboxes", err, n)
	}
}
