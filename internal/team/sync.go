package team

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/guard/errand"
	"github.com/herma-guard/herma/internal/team/wire"
)

// Sync fetches the policy, and sends every record that waits.
func (m *Member) Sync(ctx context.Context, status wire.Status) (err error) {
	for range 5 {
		if _, _, err = m.exchange(ctx, status); !errors.Is(err, errOvertaken) {
			break
		}
	}
	return err
}

// exchange returns a shipper that is at the logs' end, and whether it has sent anything.
func (m *Member) exchange(ctx context.Context, status wire.Status) (s *shipper, sent bool, err error) {
	head, err := m.report(ctx, status)
	if err == nil {
		s = m.shipFrom(head)
		sent, err = s.ship(ctx)
	}
	if !errors.Is(err, errOvertaken) {
		m.remember(s, err)
	}
	return s, sent, err
}

// These keep a server quiet at a thousand machines, and a policy under a minute old.
const (
	shipEvery   = 5 * time.Second
	reportEvery = 20 * time.Second
	linger      = time.Minute // after the last record, for the next
	persist     = time.Hour   // after that, while a request waits or the server is down
)

// Errands are what [Member.Follow] needs done by others.
type Errands struct {
	Status func() wire.Status
	// Settle looks after the requests that nothing waits for, and reports whether any is left.
	Settle func(context.Context, *Member) (waiting bool, err error)
}

// Follow keeps syncing until there is nothing left to do. It returns at once if another process is doing so.
func (m *Member) Follow(ctx context.Context, errands Errands) error {
	if err := atomicfile.MkdirAll(m.home.TeamDir(), 0o700); err != nil {
		return err
	}
	lock := m.followLock()
	if alone, err := lock.TryLock(); !alone {
		return err
	}
	f := follower{Member: m, Errands: errands, active: time.Now()}
	for stepped := (time.Time{}); f.isMember() && ctx.Err() == nil; time.Sleep(shipEvery / 10) { // herma leave waits for this loop
		if time.Since(stepped) < shipEvery {
			continue
		} else if !f.step(ctx) {
			break
		}
		stepped = time.Now()
		errand.Pulse(m.home)
	}
	// A call that was recorded just before the pulse ended has started no other.
	err := lock.Unlock()
	if errand.EndPulse(m.home); f.shipper != nil && f.isMember() {
		_, _ = f.shipper.ship(ctx) // or else the next call's sync sends it
	}
	return err
}

func (m *Member) followLock() *flock.Flock {
	return flock.New(filepath.Join(m.home.TeamDir(), "sync.lock"))
}

type follower struct {
	*Member
	Errands

	shipper          *shipper // nil after a failure
	active, reported time.Time
	failures         int
}

func (f *follower) isMember() bool {
	now, err := Open(f.home)
	return err == nil && now.Token == f.Token
}

// step does what is due, and reports whether to go on.
func (f *follower) step(ctx context.Context) bool {
	var sent bool
	var err error
	wait := reportEvery
	if f.shipper == nil {
		wait = min(wait, shipEvery<<min(f.failures, 8)/2)
	}
	switch {
	case time.Since(f.reported) >= wait:
		f.shipper, sent, err = f.exchange(ctx, f.Status())
		f.reported = time.Now()
	case f.shipper != nil:
		sent, err = f.shipper.ship(ctx)
	default:
		return true
	}
	waiting := false
	if err == nil {
		waiting, err = f.Settle(ctx, f.Member)
	}
	if sent {
		f.active = time.Now()
	}
	if err != nil {
		f.shipper = nil
		f.failures++
	} else {
		f.failures = 0
	}
	idle := time.Since(f.active)
	return idle < linger || (waiting || err != nil && !IsFinal(err)) && idle < persist
}
