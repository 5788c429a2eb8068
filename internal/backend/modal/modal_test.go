//go:build unix

package modal

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modal-labs/modal-client/go"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/cloud/cloudtest"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/config"
)

// standIn takes the SDK's place. A snapshot's id is the path of a copy of the home.
type standIn struct {
	t *testing.T

	mutex       sync.Mutex
	boxes       []*standInBox
	snapshotErr error
}

type standInBox struct {
	*standIn
	cloudtest.Machine
	params *sdk.SandboxCreateParams
	life   context.Context
	end    context.CancelFunc
}

func (*standIn) check(context.Context) error { return nil }
func (*standIn) close()                      {}

func (s *standIn) create(_ context.Context, _, snapshot string, params *sdk.SandboxCreateParams) (sandbox, error) {
	box := &standInBox{standIn: s, Machine: cloudtest.Machine(s.t.TempDir()), params: params}
	if snapshot != "" && os.CopyFS(string(box.Machine), os.DirFS(snapshot)) != nil {
		return nil, errNoSnapshot
	}
	box.life, box.end = context.WithCancel(context.Background())
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.boxes = append(s.boxes, box)
	return box, nil
}

func (b *standInBox) alive(context.Context) (bool, error) { return b.life.Err() == nil, nil }

func (b *standInBox) exec(_ context.Context, args []string) (streams, error) {
	cmd := b.Command(b.life, args...)
	stdout, outWriter := io.Pipe()
	stderr, errWriter := io.Pipe()
	cmd.Stdout, cmd.Stderr = outWriter, errWriter
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return streams{}, err
	}
	go func() { _, _, _ = cmd.Wait(), outWriter.Close(), errWriter.Close() }()
	return streams{stdin, stdout, stderr}, nil
}

func (b *standInBox) snapshot(context.Context) (string, error) {
	id := b.t.TempDir()
	return id, errors.Join(b.snapshotErr, b.life.Err(), os.CopyFS(id, os.DirFS(string(b.Machine))))
}

func (b *standInBox) terminate(context.Context) error {
	b.end()
	return nil
}

func settings(t *testing.T, environ ...string) *config.Config {
	return backendtest.Config(t, append([]string{"MODAL_TOKEN_ID=made", "MODAL_TOKEN_SECRET=up", "TERMINAL_CONTAINER_PERSISTENT=false"}, environ...)...)
}

func newPlace(t *testing.T, cfg *config.Config, options remote.Options) *Place {
	if options.Session == "" {
		options.Session = rand.Text()
	}
	place, err := New(cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	return place
}

func (s *standIn) open(t *testing.T, cfg *config.Config, options remote.Options) backend.Backend {
	place := newPlace(t, cfg, options)
	place.dial = func() (service, error) { return s, nil }
	return backendtest.Closing(t, remote.New(place, options))
}

func TestConformance(t *testing.T) {
	var s *standIn
	backendtest.Suite{
		Open: func(t *testing.T) backend.Backend {
			s = &standIn{t: t}
			return s.open(t, settings(t), remote.Options{})
		},
		Released: func(t *testing.T, _ backend.Backend) {
			if len(s.boxes) != 1 || s.boxes[0].life.Err() == nil {
				t.Errorf("of %d sandboxes, the first still runs", len(s.boxes))
			}
		},
		NoPTY: true,
	}.Run(t)
}

func TestLive(t *testing.T) {
	environ := backendtest.Live(t, "MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET")
	backendtest.Suite{NoPTY: true, Open: func(t *testing.T) backend.Backend {
		return remote.New(newPlace(t, settings(t, environ...), remote.Options{}), remote.Options{})
	}}.Run(t)
}

func TestSessions(t *testing.T) {
	backendtest.Sessions{Config: func(t *testing.T) *config.Config { return settings(t) }, Open: (&standIn{t: t}).open}.Run(t)
}

func TestSettingsReachTheSDK(t *testing.T) {
	s := &standIn{t: t}
	backendtest.Expect(t, s.open(t, settings(t, "TERMINAL_NETWORK=false"), remote.Options{}), "true", "")
	if got := s.boxes[0].params; !got.BlockNetwork || got.CPULimit != 1 || got.MemoryLimitMiB != 5120 || got.IdleTimeout != 8*time.Minute {
		t.Errorf("got %+v", got)
	}
}

func TestSnapshots(t *testing.T) {
	s, notices := &standIn{t: t}, &backendtest.Notices{}
	cfg, options := settings(t, "TERMINAL_CONTAINER_PERSISTENT=true"), remote.Options{Session: "s", Notices: notices}
	b := s.open(t, cfg, options)
	backendtest.Expect(t, b, "echo kept >note", "")
	s.snapshotErr = errors.New("busy")
	if err := b.Close(); err == nil || s.boxes[0].life.Err() != nil {
		t.Fatalf("a failed snapshot has to keep the sandbox: %v", err)
	}
	s.snapshotErr = nil
	backendtest.Close(t, b)

	b = s.open(t, cfg, options)
	backendtest.Expect(t, b, "cat note; echo lost >note", "kept\n")
	s.boxes[1].end()
	backendtest.Expect(t, b, "cat note", "kept\n")
	backendtest.Close(t, b)

	backendtest.Write(t, newPlace(t, cfg, options).record(), t.TempDir()+"/expired")
	backendtest.Expect(t, s.open(t, cfg, options), "ls", "")
	for _, want := range []string{"changes since the last snapshot are gone", "starts empty"} {
		if !strings.Contains(notices.String(), want) {
			t.Errorf("no %q in %q", want, notices)
		}
	}
}
