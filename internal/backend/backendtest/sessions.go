package backendtest

import (
	"crypto/rand"
	"path/filepath"
	"testing"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

// Sessions checks what containers and cloud sandboxes add to the Suite.
type Sessions struct {
	Config func(t *testing.T) *setting.Backend
	Open   func(t *testing.T, cfg *setting.Backend, options remote.Options) backend.Backend
	// ReadOnly says that commands cannot change the credential files.
	ReadOnly bool
}

// Run runs the checks.
func (s Sessions) Run(t *testing.T) {
	t.Run("credential files", s.credentials)
	t.Run("persistent", func(t *testing.T) { s.persistence(t, true, "kept\n") })
	t.Run("ephemeral", func(t *testing.T) { s.persistence(t, false, "") })
}

func (s Sessions) credentials(t *testing.T) {
	t.Parallel()
	host := t.TempDir()
	first := remote.Credential{HostPath: Write(t, filepath.Join(host, "first"), "one"), Name: "first.json"}
	second := remote.Credential{HostPath: filepath.Join(host, "second"), Name: "sub/" + awkward}
	list := []remote.Credential{first}
	b := Closing(t, s.Open(t, s.Config(t), remote.Options{Session: rand.Text(), Credentials: func() []remote.Credential { return list }}))
	const show = "cat ~/.hermes/*.json ~/.hermes/sub/* 2>/dev/null; true"
	Expect(t, b, show, "one")
	if s.ReadOnly {
		Expect(t, b, "cd ~/.hermes; { echo x >first.json || rm -f first.json || : >new || echo refused; } 2>/dev/null", "refused\n")
	}

	list = append(list, second)
	Write(t, first.HostPath, "renewed")
	Expect(t, b, show, "renewed")
	Write(t, second.HostPath, " two")
	Expect(t, b, show, "renewed two")
	list = list[1:]
	Expect(t, b, show, " two")

	list = []remote.Credential{{HostPath: first.HostPath, Name: "../outside"}}
	if _, err := b.Run(t.Context(), backend.Command{}); err == nil {
		t.Error("a name outside the home was accepted")
	}
}

func (s Sessions) persistence(t *testing.T, persistent bool, want string) {
	t.Parallel()
	cfg, session := s.Config(t), rand.Text()
	cfg.Terminal.Container.Persistent = persistent
	token := []remote.Credential{{HostPath: Write(t, filepath.Join(t.TempDir(), "token"), "secret"), Name: "token"}}
	b := Closing(t, s.Open(t, cfg, remote.Options{Session: session, Credentials: func() []remote.Credential { return token }}))
	Expect(t, b, "echo kept >note", "")
	Close(t, b)
	const show = "cat note ~/.hermes/token 2>/dev/null; true"
	Expect(t, Closing(t, s.Open(t, cfg, remote.Options{Session: session})), show, want)
	Expect(t, Closing(t, s.Open(t, cfg, remote.Options{Session: session + "-other"})), show, "")
}
