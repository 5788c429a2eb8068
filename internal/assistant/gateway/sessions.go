package gateway

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	maxSessions = 2048
	maxQueued   = 16 // in one session
)

var errRevoked = errors.New("the person who asked is no longer admitted")

// sessions is the open sessions. Each has a goroutine only while it has messages.
type sessions struct {
	mu      sync.Mutex
	open    map[string]*entry
	refused bool
	working sync.WaitGroup
	closing sync.WaitGroup
}

// entry is a session, with what the table's lock guards.
type entry struct {
	*session
	queue []*arrival
	busy  bool
	used  time.Time
}

type opener func(key string, first *arrival) *session

// find needs the lock. In a full table, the session that has been idle longest makes room.
func (t *sessions) find(key string, a *arrival, open opener) (*entry, error) {
	switch {
	case t.refused:
		return nil, fmt.Errorf("%w; send that again once it is back", errStopping)
	case t.open[key] != nil:
		t.open[key].used = time.Now()
		return t.open[key], nil
	case t.open == nil:
		t.open = map[string]*entry{}
	case len(t.open) >= maxSessions:
		idle := slices.DeleteFunc(slices.Collect(maps.Values(t.open)), func(e *entry) bool { return e.busy })
		if len(idle) == 0 {
			return nil, errBusy
		}
		t.evict(slices.MinFunc(idle, func(a, b *entry) int { return a.used.Compare(b.used) }))
	}
	t.open[key] = &entry{session: open(key, a), used: time.Now()}
	return t.open[key], nil
}

// evict needs the lock.
func (t *sessions) evict(e *entry) {
	delete(t.open, e.key)
	t.closing.Go(e.close)
}

// get returns a session, which it opens if need be.
func (t *sessions) get(key string, a *arrival, open opener) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e, err := t.find(key, a, open)
	if err != nil {
		return nil, err
	}
	return e.session, nil
}

// queue adds a message to its session, and reports whether it is behind another.
func (t *sessions) queue(key string, a *arrival, open opener, mostAtOnce int) (behind bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e, err := t.find(key, a, open)
	if err != nil {
		return false, err
	}
	if len(e.queue) >= maxQueued {
		return false, fmt.Errorf("%d messages are already waiting here, so that one was dropped; /stop clears yours", maxQueued)
	}
	if !e.busy && mostAtOnce > 0 && t.running() >= mostAtOnce {
		if e.oneOff {
			t.evict(e)
		}
		return false, errBusy
	}
	if e.queue, behind = append(e.queue, a), e.busy; !behind {
		e.busy = true
		t.working.Go(func() {
			for a := t.next(e); a != nil; a = t.next(e) {
				e.handle(a)
			}
		})
	}
	return behind, nil
}

// running needs the lock.
func (t *sessions) running() (n int) {
	for _, e := range t.open {
		if e.busy {
			n++
		}
	}
	return n
}

// next returns nil when a session has no more to do. After a shutdown has begun,
// what is queued stays unfinished in the ledger, and the next gateway says so.
func (t *sessions) next(e *entry) *arrival {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(e.queue) == 0 || t.refused {
		if e.busy, e.used = false, time.Now(); e.oneOff {
			t.evict(e)
		}
		return nil
	}
	a := e.queue[0]
	e.queue = slices.Delete(e.queue, 0, 1)
	return a
}

// unqueue takes some of a session's waiting messages back.
func (t *sessions) unqueue(key string, which func(*arrival) bool) (taken []*arrival) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.open[key]; e != nil {
		taken = slices.DeleteFunc(slices.Clone(e.queue), func(a *arrival) bool { return !which(a) })
		e.queue = slices.DeleteFunc(e.queue, which)
	}
	return taken
}

// sweep closes idle sessions, and ends the work of people who have been shut out.
func (t *sessions) sweep(idle time.Duration, admitted func(*arrival) bool) {
	t.mu.Lock()
	all := slices.Collect(maps.Values(t.open))
	t.mu.Unlock()
	for _, e := range all {
		latest := e.latest()
		revoked := !admitted(latest)
		if revoked {
			e.interrupt(errRevoked, func(running *arrival) bool { return running == latest })
		}
		t.mu.Lock()
		if t.open[e.key] == e && !e.busy && (revoked || time.Since(e.used) > idle) {
			t.evict(e)
		}
		t.mu.Unlock()
	}
}

func (t *sessions) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open)
}

func (t *sessions) refuseMore() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refused = true
}

// closeAll waits for the running turns first. It follows refuseMore.
func (t *sessions) closeAll() {
	t.working.Wait()
	t.mu.Lock()
	for _, e := range t.open {
		t.evict(e)
	}
	t.mu.Unlock()
	t.closing.Wait()
}
