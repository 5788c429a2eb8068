package team

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/team/wire"
)

// pending is a request that the team's inbox has. Its file lets any process repeat it, word for word, and is gone once its answer is used.
type pending struct {
	wire.Ask
	Local string `json:"local,omitempty"` // its id in this home's inbox, unless it needs a second person
	Home  string `json:"home,omitempty"`  // the profile's folder

	path string
}

func (m *Member) pendingDir() string { return filepath.Join(m.home.TeamDir(), "asked") }

// pending returns the request of this name, which it stores unless it is there.
func (m *Member) pending(name, local string, request *approval.Request) (*pending, error) {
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
	p := &pending{Ask: wire.Ask{Key: rand.Text(), Request: wire.Outgoing(request, secrets.New().In(secrets.Source))}, Local: local, Home: m.home.Dir, path: path}
	data, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	return p, atomicfile.Write(path, data, 0o600)
}

func readPending(path string) (*pending, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &pending{path: path}
	return p, json.Unmarshal(data, p)
}

// close reports whether this is the one process that has ended the request.
func (m *Member) close(p *pending) bool {
	unlock, err := atomicfile.Lock(m.pendingDir())
	if err != nil {
		return false
	}
	defer unlock()
	now, err := readPending(p.path)
	return err == nil && now.Key == p.Key && os.Remove(p.path) == nil
}

// ask returns a request's state, at once or, with hold, when that changes. The agent waits for as long as ctx lasts.
func (m *Member) ask(ctx context.Context, p *pending, hold bool) (wire.Asked, error) {
	ask, limit := p.Ask, patience
	if deadline, ends := ctx.Deadline(); hold {
		if ask.Hold, limit = true, wire.MaxHold+patience; ends {
			ask.Seconds = int(time.Until(deadline).Seconds())
		}
	}
	return call[wire.Asked](ctx, m, wire.PathAsk, ask, limit)
}

// await goes on from a request's state while an approver is there. It outlasts a replica that is lost, and a database that restarts.
func (m *Member) await(ctx context.Context, p *pending, asked wire.Asked) (wire.Asked, error) {
	const outage, pause = 30 * time.Second, 250 * time.Millisecond
	for reached := time.Now(); asked.Answer == nil && !asked.Withdrawn && asked.Heard && ctx.Err() == nil; {
		switch next, err := m.ask(ctx, p, true); {
		case err == nil:
			asked, reached = next, time.Now()
		case ctx.Err() != nil:
		case isFinal(err) || time.Since(reached) > outage+wire.MaxHold:
			return asked, err
		default:
			time.Sleep(pause)
		}
	}
	return asked, nil
}

// settleRequests brings the team's answers to requests that nothing waits for, and takes back those that were answered here.
func (m *Member) settleRequests(ctx context.Context) (waiting bool, err error) {
	files, _ := os.ReadDir(m.pendingDir()) // most machines have never asked
	for _, file := range files {
		path := filepath.Join(m.pendingDir(), file.Name())
		p, unread := readPending(path)
		info, unseen := os.Stat(path)
		switch {
		case errors.Is(unread, fs.ErrNotExist) || unseen != nil || filepath.Ext(path) != ".json":
		case unread != nil || time.Since(info.ModTime()) > inbox.RequestLifetime:
			err = errors.Join(err, os.Remove(path))
		case p.Local != "":
			waits, failure := m.settle(ctx, p)
			if failure != nil && !isFinal(failure) {
				return true, failure
			}
			waiting = waiting || waits
		}
	}
	return waiting, err
}

func (m *Member) settle(ctx context.Context, p *pending) (waits bool, err error) {
	home := m.home
	home.Dir = p.Home
	box, err := inbox.Open(ctx, home)
	if err != nil {
		return true, err
	}
	defer box.Close()
	if _, err := box.Find(ctx, p.Local); errors.Is(err, inbox.ErrNotWaiting) {
		if _, err = call[wire.Asked](ctx, m, wire.PathWithdraw, wire.Withdraw{Key: p.Key}, patience); err == nil || isFinal(err) {
			m.close(p)
		}
		return false, err
	}
	asked, err := m.ask(ctx, p, false)
	return !m.deliver(ctx, box, p, asked) && !isFinal(err), err
}

// deliver puts the team's answer into the home's inbox, where the first answer wins, and reports whether there was one.
func (m *Member) deliver(ctx context.Context, box *inbox.Inbox, p *pending, asked wire.Asked) bool {
	if asked.Answer == nil {
		return false
	}
	entry, err := box.Answer(context.WithoutCancel(ctx), p.Local, asked.Answer.Approval())
	if entry.ID != "" || errors.Is(err, inbox.ErrNotWaiting) {
		m.close(p)
	}
	return true
}
