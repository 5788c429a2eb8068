// Package relay joins a home's inbox to its team's.
package relay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/team"
	"github.com/herma-guard/herma/internal/team/wire"
)

// Inbox asks through a home's inbox and, on an enrolled machine, through the team's as well. The first answer wins.
func Inbox(home config.Home) approval.Approver {
	return approval.Func(func(ctx context.Context, request *approval.Request) (approval.Answer, error) {
		box, err := inbox.Open(context.WithoutCancel(ctx), home)
		if err != nil {
			return approval.Answer{}, err
		}
		defer box.Close()
		m, err := team.Open(home)
		if err != nil { // the person here can still answer
			return box.Ask(ctx, request)
		}
		r := relay{Member: m, box: box}
		defer r.following.Wait()
		box.Relay = r.show
		answer, err := box.Ask(ctx, request)
		if waiting, is := errors.AsType[*approval.WaitingError](err); is && r.shown {
			waiting.Team = m.URL
		}
		return answer, err
	})
}

// relay shows one call's request to the team.
type relay struct {
	*team.Member
	box       *inbox.Inbox
	shown     bool
	following sync.WaitGroup
}

// show is an [inbox.Inbox.Relay]. What fails here, herma sync makes up for.
func (r *relay) show(ctx context.Context, entry *inbox.Entry) (heard func() bool) {
	var listening atomic.Bool
	p, err := r.Put(fmt.Sprintf("%s-%d", entry.ID, entry.Created.UnixMilli()), entry.ID, &entry.Request)
	if err != nil {
		return listening.Load
	}
	asked, err := r.Look(ctx, p)
	if r.shown = err == nil; !deliver(ctx, r.Member, r.box, p, asked) && asked.Heard {
		listening.Store(true)
		r.following.Go(func() {
			asked, _ := r.Await(ctx, p, asked)
			deliver(ctx, r.Member, r.box, p, asked)
			listening.Store(false)
		})
	}
	return listening.Load
}

// Settle brings the team's answers to the requests that nothing waits for, and takes back those that were answered here.
func Settle(ctx context.Context, m *team.Member) (waiting bool, err error) {
	for _, p := range m.Pendings() {
		if p.Local == "" {
			continue
		}
		waits, err := settle(ctx, m, p)
		if err != nil && !team.IsFinal(err) {
			return true, err
		}
		waiting = waiting || waits
	}
	return waiting, nil
}

func settle(ctx context.Context, m *team.Member, p *team.Pending) (waits bool, err error) {
	box, err := inbox.Open(ctx, p.Home)
	if err != nil {
		return true, err
	}
	defer box.Close()
	if _, err := box.Find(ctx, p.Local); errors.Is(err, inbox.ErrNotWaiting) {
		return false, m.Withdraw(ctx, p)
	}
	asked, err := m.Look(ctx, p)
	return !deliver(ctx, m, box, p, asked) && !team.IsFinal(err), err
}

// deliver puts the team's answer into the home's inbox, where the first answer wins, and reports whether there was one.
func deliver(ctx context.Context, m *team.Member, box *inbox.Inbox, p *team.Pending, asked wire.Asked) bool {
	if asked.Answer == nil {
		return false
	}
	entry, err := box.Answer(context.WithoutCancel(ctx), p.Local, asked.Answer.Approval())
	if entry.ID != "" || errors.Is(err, inbox.ErrNotWaiting) {
		m.Close(p)
	}
	return true
}
