package sandbox

import (
	"encoding/gob"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// Findings are what a command has tried to leave to act later, outside the sandbox.
type Findings struct {
	Refused  []string
	Covered  []string // refused too, but a mount would have
	SetAside []string // by their new names
}

// lookout guards what no mount does. The warden refuses a write, the repositories' watch vets
// those that the command makes, and the sentry stands in where the warden is not enough.
type lookout struct {
	orders
	sentry  *sentry
	repos   *repos.Watch
	claims  warden.Claims
	folders repos.Folders
	warden  *warden.Warden
	notes   warden.Notes // an earlier warden's
	relieve func()
	journal *gob.Encoder // once it is begun
}

// orders start a journal, from which a keeper carries on. Entries follow.
type orders struct {
	Rules  warden.Rules
	Repos  repos.Baseline
	Gaps   [][2]string // the sentry's
	Whole  bool        // it is a tree, whose supervisor checks all of the repositories
	Blames bool        // what appears is likelier the command's than the person's
}

// entry is one thing that has happened since the orders.
type entry struct {
	Claim warden.Claim
	Notes warden.Notes
}

func (l *lookout) start() {
	l.folders, l.Gaps = repos.Folders{}, l.sentry.gaps()
	l.relieve = Watch(l.look)
}

// record comes before the warden starts. The journal is in memory, so a write fails only with the whole machine.
func (l *lookout) record(journal *os.File) {
	if journal == nil {
		return
	}
	l.repos.Busy.Lock()
	defer l.repos.Busy.Unlock()
	l.Repos = l.repos.Baseline
	l.journal = gob.NewEncoder(journal)
	_ = l.journal.Encode(l.orders)
	l.claims.Note = func(claim warden.Claim) { l.note(entry{Claim: claim}) }
}

func (l *lookout) note(next entry) {
	if l.journal != nil {
		_ = l.journal.Encode(next)
	}
}

// resume is start for a keeper.
func resume(journal io.Reader, lingers bool) (l *lookout, err error) {
	l, decoder := &lookout{}, gob.NewDecoder(journal)
	if err := decoder.Decode(&l.orders); err != nil {
		return nil, err
	}
	for next := (entry{}); decoder.Decode(&next) == nil; next = (entry{}) {
		if next.Claim.Path != "" {
			l.claims.Add(next.Claim)
		}
		l.notes = next.Notes
	}
	l.Blames = l.Blames && !lingers
	if l.repos, err = repos.Open(l.Repos); err != nil {
		return nil, err
	}
	l.sentry = sentryAt(l.Gaps)
	l.start()
	return l, nil
}

// ward starts to answer the command's calls. If it cannot, they fail.
func (l *lookout) ward(post warden.Post) {
	post.Notes = l.notes
	l.warden, _ = warden.Start(post, l.Rules, l.repos, &l.claims)
}

func (l *lookout) look() {
	if l.Blames {
		l.sentry.check()
	}
	if places := l.claims.Places(warden.Suspect); len(places) > 0 {
		l.repos.Check(places, l.folders)
	}
}

// halt leaves the command's next calls waiting.
func (l *lookout) halt() (post warden.Post, refused []string) {
	if l.relieve(); l.warden != nil {
		post, refused = l.warden.Stop()
	}
	if len(post.Waiting)+len(post.Cleared) > 0 {
		l.note(entry{Notes: post.Notes})
	}
	return post, refused
}

// end takes a last look, after the halt. If the command has left something running, the keeper takes another.
func (l *lookout) end(lingers bool) (setAside []string) {
	if places := l.claims.Places(warden.Suspect); places != nil && !lingers {
		l.repos.Seal(places, l.folders)
		defer os.Remove(l.Rules.Board)
	}
	l.look()
	if l.sentry.close(); l.Whole {
		return l.sentry.setAside // the watch is the supervisor's
	}
	l.repos.Close()
	return slices.Concat(l.sentry.setAside, l.repos.SetAside)
}

// Watch calls check again and again, as often as takes a fiftieth of the time. After stop has returned, it does not.
func Watch(check func()) (stop func()) {
	const shortest, longest = 100 * time.Millisecond, 5 * time.Second
	stopping := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for pause, took := shortest, time.Duration(0); ; {
			select {
			case <-stopping:
				return
			case <-time.After(pause):
			}
			start, last := time.Now(), took
			check()
			took = time.Since(start)
			pause = min(max(shortest, 50*min(took, last)), longest) // one slow check has had work to do
		}
	})
	return func() { close(stopping); watching.Wait() }
}
