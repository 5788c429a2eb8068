//go:build unix

package modal

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/cloud/cloudtest"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

// standIn takes the SDK's place, at the far end of the pipe. A snapshot's id is the path of a copy of the home.
type standIn struct {
	t *testing.T

	mutex       sync.Mutex
	boxes       []*standInBox
	snapshotErr error
	hangUp      func() // as if herma-modal were killed
}

type standInBox struct {
	cloudtest.Machine
	spec Spec
	life context.Context
	end  context.CancelFunc
}

func (*standIn) Check(context.Context) error { return nil }

func (s *standIn) Create(_ context.Context, spec Spec) (string, error) {
	box := &standInBox{Machine: cloudtest.Machine(s.t.TempDir()), spec: spec}
	if spec.Snapshot != "" && os.CopyFS(string(box.Machine), os.DirFS(spec.Snapshot)) != nil {
		return "", ErrNoSnapshot
	}
	box.life, box.end = context.WithCancel(context.Background())
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.boxes = append(s.boxes, box)
	return strconv.Itoa(len(s.boxes) - 1), nil
}

func (s *standIn) box(id string) *standInBox {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	i, _ := strconv.Atoi(id)
	return s.boxes[i]
}

func (s *standIn) Alive(_ context.Context, id string) (bool, error) {
	return s.box(id).life.Err() == nil, nil
}

func (s *standIn) Exec(_ context.Context, id string, args []string) (Streams, error) {
	b := s.box(id)
	cmd := b.Command(b.life, args...)
	stdout, outWriter := io.Pipe()
	stderr, errWriter := io.Pipe()
	cmd.Stdout, cmd.Stderr = outWriter, errWriter
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return Streams{}, err
	}
	go func() { _, _, _ = cmd.Wait(), outWriter.Close(), errWriter.Close() }()
	return Streams{stdin, stdout, stderr}, nil
}

func (s *standIn) Snapshot(_ context.Context, box string) (string, error) {
	b, id := s.box(box), s.t.TempDir()
	return id, errors.Join(s.snapshotErr, b.life.Err(), os.CopyFS(id, os.DirFS(string(b.Machine))))
}

func (s *standIn) Terminate(_ context.Context, id string) error {
	s.box(id).end()
	return nil
}

func (s *standIn) start() (*pipe, error) {
	calls, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	client := newPipe(replies, toServer)
	s.hangUp = func() {
		calls.Close()
		<-client.life.Done()
	}
	go func() {
		err := serve(newPipe(calls, toClient), func(Account) (Service, error) { return s, nil })
		toClient.CloseWithError(errors.Join(err, errors.New("the stand-in has ended")))
	}()
	return client, nil
}

func settings(t *testing.T, environ ...string) *setting.Backend {
	return backendtest.Settings(t, append([]string{"MODAL_TOKEN_ID=made", "MODAL_TOKEN_SECRET=up", "TERMINAL_CONTAINER_PERSISTENT=false"}, environ...)...)
}

func newPlace(cfg *setting.Backend, options remote.Options) *Place {
	if options.Session == "" {
		options.Session = rand.Text()
	}
	return withProgram(cfg, options, "")
}

func (s *standIn) open(t *testing.T, cfg *setting.Backend, options remote.Options) backend.Backend {
	place := newPlace(cfg, options)
	place.service.start = s.start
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

func TestSessions(t *testing.T) {
	backendtest.Sessions{Config: func(t *testing.T) *setting.Backend { return settings(t) }, Open: (&standIn{t: t}).open}.Run(t)
}

func TestSettingsReachTheSDK(t *testing.T) {
	s := &standIn{t: t}
	backendtest.Expect(t, s.open(t, settings(t, "TERMINAL_NETWORK=false"), remote.Options{}), "true", "")
	if got := s.boxes[0].spec; !got.BlockNetwork || got.CPU != 1 || got.MemoryMiB != 5120 || got.IdleTimeout != 23*time.Minute {
		t.Errorf("got %+v", got)
	}
}

func TestTheSandboxOutlivesTheProgram(t *testing.T) {
	s := &standIn{t: t}
	b := s.open(t, settings(t), remote.Options{})
	backendtest.Expect(t, b, "echo once >>note", "")
	s.hangUp()
	backendtest.Expect(t, b, "cat note", "once\n")
	s.hangUp()
	if backendtest.Close(t, b); len(s.boxes) != 1 || s.boxes[0].life.Err() == nil {
		t.Errorf("of %d sandboxes, the first still runs", len(s.boxes))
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

	backendtest.Write(t, newPlace(cfg, options).record(), t.TempDir()+"/expired")
	backendtest.Expect(t, s.open(t, cfg, options), "ls", "")
	for _, want := range []string{"changes since the last snapshot are gone", "starts empty"} {
		if !strings.Contains(notices.String(), want) {
			t.Errorf("no %q in %q", want, notices)
		}
	}
}
