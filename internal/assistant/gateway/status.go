package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
)

// State is how a platform is doing.
type State string

// The states.
const (
	Connected  State = "connected"
	Connecting State = "connecting"
	Failed     State = "failed" // and it is not tried again
)

// PlatformStatus describes one configured platform.
type PlatformStatus struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	Error string `json:"error,omitempty"`
}

// Status describes a home's gateway, as of about a second ago.
type Status struct {
	Running    bool             `json:"running"`
	PID        int              `json:"pid,omitempty"`
	Started    time.Time        `json:"started,omitzero"`
	Supervised bool             `json:"supervised"`
	Health     string           `json:"health,omitempty"`
	Log        string           `json:"log"`
	Platforms  []PlatformStatus `json:"platforms"`
	Sessions   int              `json:"sessions"`
	Waiting    int              `json:"waiting"`
}

func lockPath(home config.Home) string   { return filepath.Join(home.Dir, "run", "gateway.lock") }
func statusPath(home config.Home) string { return filepath.Join(home.Dir, "run", "gateway.json") }

// claim makes this the home's one gateway. The lock goes with the process, however that ends.
func claim(home config.Home) (release func(), err error) {
	if err := atomicfile.MkdirAll(filepath.Dir(lockPath(home)), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second) // ReadStatus holds it for a moment
	defer cancel()
	lock := flock.New(lockPath(home))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("a gateway is already running for %s; herma gateway status shows it", home.Dir)
	} else if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", lockPath(home), err)
	}
	_ = os.Remove(statusPath(home)) // a killed gateway's
	return func() {
		_ = os.Remove(statusPath(home)) // It counts for nothing without the lock.
		_ = lock.Unlock()
	}, nil
}

// ReadStatus asks after a home's gateway, and writes nothing.
func ReadStatus(home config.Home) (Status, error) {
	status := Status{Log: logPath(home), Platforms: []PlatformStatus{}}
	lock := flock.New(lockPath(home), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return status, nil
	case err != nil:
		return status, fmt.Errorf("cannot tell whether a gateway is running: %w", err)
	case free:
		return status, lock.Unlock()
	}
	status.Running = true
	data, err := os.ReadFile(statusPath(home))
	if errors.Is(err, fs.ErrNotExist) { // It is starting.
		return status, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &status)
	}
	return status, err
}

// publish writes the status unless it is as before, and returns what the file holds.
func (g *gateway) publish(before []byte) []byte {
	status := Status{
		Running: true, PID: os.Getpid(), Started: g.started.UTC(), Supervised: g.options.Guard.Session.InGateway, Health: g.health,
		Log: logPath(g.home), Platforms: []PlatformStatus{}, Sessions: g.sessions.count(), Waiting: g.desk.Count(),
	}
	for _, l := range g.links {
		p := l.status()
		p.Error = display.Plain(g.secrets().Redact(p.Error))
		status.Platforms = append(status.Platforms, p)
	}
	data, _ := json.Marshal(status) // strings, numbers and a time
	if bytes.Equal(data, before) {
		return before
	}
	if err := atomicfile.Write(statusPath(g.home), data, 0o600); err != nil {
		g.log.Error("cannot write the status", "error", err)
	}
	return data
}

func (g *gateway) serveHealth(cfg *config.Config, running *sync.WaitGroup) error {
	if cfg.Gateway.HealthAddress == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(g.line, "tcp", cfg.Gateway.HealthAddress)
	if err != nil {
		return fmt.Errorf("gateway.health_address: %w", err)
	}
	g.health = "http://" + listener.Addr().String() + "/health"
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", g.answerHealth)
	mux.HandleFunc("GET /metrics", g.answerMetrics)
	running.Go(func() {
		if err := (platform.Link{Options: platform.Options{Log: g.log}}).ServeOn(g.line, listener, mux); err != nil {
			g.log.Error("the health endpoint ended", "error", err)
		}
	})
	return nil
}

// answerHealth needs no key, so it gives no detail.
func (g *gateway) answerHealth(w http.ResponseWriter, _ *http.Request) {
	code, health := http.StatusOK, struct {
		Status    string           `json:"status"`
		Platforms map[string]State `json:"platforms"`
	}{"ok", map[string]State{}}
	for _, l := range g.links {
		state := l.status().State
		if health.Platforms[l.name] = state; state != Connected {
			code, health.Status = http.StatusServiceUnavailable, "degraded"
		}
	}
	platform.WriteJSON(w, code, health)
}
