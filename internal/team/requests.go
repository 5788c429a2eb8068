package team

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/team/wire"
)

// Pending is a request that the team's inbox has. Its file lets any process repeat it, word for word, and is gone once its answer is used.
type Pending struct {
	wire.Ask
	Local string      `json:"local,omitempty"` // its id in this home's inbox, unless it needs a second person
	Home  config.Home `json:"home"`            // whose inbox that is

	path string
}

func (m *Member) pendingDir() string { return filepath.Join(m.home.TeamDir(), "asked") }

// Put returns the request of this name, which it stores unless it is there.
func (m *Member) Put(name, local string, request *approval.Request) (*Pending, error) {
	if err := atomicfile.MkdirAll(m.pendingDir(), 0o700); err != nil {
		return nil, err
	}
	unlock, err := atomicfile.Lock(m.pendingDir())
	if err != nil {
		return nil, err
	}
	defer unlock()
	path := filepath.Join(m.pendingDir(), name+".json")
	if p, err := readPending(path); err == nil {
		return p, nil
	}
	sent, err := outgoingRequest(m.home, request)
	if err != nil {
		return nil, err
	}
	p := &Pending{Ask: wire.Ask{Key: rand.Text(), Request: *sent}, Local: local, Home: m.home, path: path}
	data, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	return p, atomicfile.Write(path, data, 0o600)
}

func readPending(path string) (*Pending, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &Pending{path: path}
	return p, json.Unmarshal(data, p)
}

// Close reports whether this is the one process that has ended the request.
func (m *Member) Close(p *Pending) bool {
	unlock, err := atomicfile.Lock(m.pendingDir())
	if err != nil {
		return false
	}
	defer unlock()
	now, err := readPending(p.path)
	return err == nil && now.Key == p.Key && os.Remove(p.path) == nil
}

// Look puts a request in the team's inbox unless it is there, and returns its state.
func (m *Member) Look(ctx context.Context, p *Pending) (wire.Asked, error) {
	return m.ask(ctx, p, false)
}

// Withdraw takes a request out of the team's inbox.
func (m *Member) Withdraw(ctx context.Context, p *Pending) error {
	_, err := call[wire.Asked](ctx, m, wire.PathWithdraw, wire.Withdraw{Key: p.Key}, patience)
	if err == nil || IsFinal(err) {
		m.Close(p)
	}
	return err
}

// Pendings returns the requests that have not ended, and drops those that the server has forgotten.
func (m *Member) Pendings() (all []*Pending) {
	const lifetime = 25 * time.Hour
	files, _ := os.ReadDir(m.pendingDir()) // most machines have never asked
	for _, file := range files {
		path := filepath.Join(m.pendingDir(), file.Name())
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > lifetime {
			_ = os.Remove(path) // or else the next time
		} else if p, err := readPending(path); err == nil && filepath.Ext(path) == ".json" {
			all = append(all, p)
		}
	}
	return all
}

// ask returns a request's state, at once or, with hold, when that changes. The agent waits for as long as ctx lasts.
func (m *Member) ask(ctx context.Context, p *Pending, hold bool) (wire.Asked, error) {
	ask, limit := p.Ask, patience
	if deadline, ends := ctx.Deadline(); hold {
		if ask.Hold, limit = true, wire.MaxHold+patience; ends {
			ask.Seconds = int(time.Until(deadline).Seconds())
		}
	}
	return call[wire.Asked](ctx, m, wire.PathAsk, ask, limit)
}

// Await goes on from a request's state while an approver is there. It outlasts a replica that is lost, and a database that restarts.
func (m *Member) Await(ctx context.Context, p *Pending, asked wire.Asked) (wire.Asked, error) {
	const outage, pause = 30 * time.Second, 250 * time.Millisecond
	for reached := time.Now(); asked.Answer == nil && !asked.Withdrawn && asked.Heard && ctx.Err() == nil; {
		switch next, err := m.ask(ctx, p, true); {
		case err == nil:
			asked, reached = next, time.Now()
		case ctx.Err() != nil:
		case IsFinal(err) || time.Since(reached) > outage+wire.MaxHold:
			return asked, err
		default:
			time.Sleep(pause)
		}
	}
	return asked, nil
}
