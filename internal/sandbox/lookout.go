package sandbox

import (
	"encoding/gob"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// Findings are what a command has tried to leave to act later, outside the sandbox.
type Findings struct {
	Refused   []string
	SetAside  []string // by their new names
	Uncovered []string // replaced from outside, and so bare for a moment
}

// lookout guards what no mount does. The warden refuses a write, and the sentry and
// the repositories' watch set aside what has been made all the same.
type lookout struct {
	orders
	sentry  *sentry
	repos   *repos.Watch
	claims  warden.Claims
	folders repos.Folders
	warden  atomic.Pointer[warden.Warden]
	relieve func()
	noting  atomic.Pointer[gob.Encoder] // for the journal, once it is begun
}

// orders start a journal, from which a keeper carries on. Entries follow.
type orders struct {
	Rules  warden.Rules
	Repos  repos.Baseline
	Gaps   [][2]string // the sentry's
	Points []string    // a tree's
	Whole  bool        // it is a tree, whose supervisor checks all of the repositories
	Blames bool        // what appears is likelier the command's than the person's
}

// entry is one thing that has happened since the orders.
type entry struct {
	Claim    warden.Claim
	Persons  [2]string // a gap that the person has filled
	IsWarded bool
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
	encoder := gob.NewEncoder(journal)
	_ = encoder.Encode(l.orders)
	l.noting.Store(encoder)
	l.claims.Note = func(claim warden.Claim) { l.note(entry{Claim: claim}) }
}

func (l *lookout) note(next entry) {
	if encoder := l.noting.Load(); encoder != nil {
		_ = encoder.Encode(next)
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
		l.Gaps = slices.DeleteFunc(l.Gaps, func(gap [2]string) bool { return gap == next.Persons })
		l.Blames = l.Blames || next.IsWarded // then what has not been left to the person has only just appeared
	}
	l.Blames = l.Blames && !lingers
	if l.repos, err = repos.Open(l.Repos); err != nil {
		return nil, err
	}
	if l.sentry = sentryAt(l.Gaps); l.Whole {
		for dir := range l.repos.Everywhere() {
			l.claims.Add(warden.Claim{Path: dir, Below: true})
		}
	}
	l.start()
	return l, nil
}

// ward starts to answer the command's calls. If it cannot, they fail.
func (l *lookout) ward(post warden.Post) {
	if started, err := warden.Start(post, l.Rules, l.repos, &l.claims); err == nil {
		l.warden.Store(started)
		l.note(entry{IsWarded: true})
	}
}

func (l *lookout) look() {
	blames := func() bool { return l.Blames }
	if w := l.warden.Load(); w != nil && !l.Whole { // the command can have won a race only while it was writing
		wasBusy := w.Settle()
		// A server that rebuilds writes whenever the person does, so it is suspect only once it has been refused.
		blames = func() bool { return (wasBusy || w.IsBusy()) && (l.Blames || w.HasRefused()) }
	}
	for _, gap := range l.sentry.check(blames) {
		l.note(entry{Persons: gap})
	}
	if places := l.claims.Places(); len(places) > 0 && !l.Rules.GitHooks && !l.Rules.GitSettings { // or else git is seen to make them
		l.repos.Check(places, l.folders)
	}
}

// halt leaves the command's next calls waiting.
func (l *lookout) halt() (post warden.Post, refused []string) {
	if l.relieve(); l.warden.Load() != nil {
		post, refused = l.warden.Load().Stop()
	}
	return post, refused
}

// end takes a last look, after the halt.
func (l *lookout) end() (setAside, uncovered []string) {
	l.look()
	if uncovered = l.sentry.close(); l.Whole {
		return l.sentry.setAside, uncovered // the watch is the supervisor's
	}
	l.repos.Close()
	return slices.Concat(l.sentry.setAside, l.repos.SetAside), uncovered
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
