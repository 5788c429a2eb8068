package team

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/config"
)

// Inbox asks through a home's inbox and, on an enrolled machine, through the team's as well. The first answer wins.
func Inbox(home config.Home) approval.Approver {
	return approval.Func(func(ctx context.Context, request *approval.Request) (approval.Answer, error) {
		box, err := inbox.Open(context.WithoutCancel(ctx), home)
		if err != nil {
			return approval.Answer{}, err
		}
		defer box.Close()
		m, err := Open(home)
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
	*Member
	box       *inbox.Inbox
	shown     bool
	following sync.WaitGroup
}

// show is an [inbox.Inbox.Relay]. What fails here, herma sync makes up for.
func (r *relay) show(ctx context.Context, entry *inbox.Entry) (heard func() bool) {
	var listening atomic.Bool
	p, err := r.pending(fmt.Sprintf("%s-%d", entry.ID, entry.Created.UnixMilli()), entry.ID, &entry.Request)
	if err != nil {
		return listening.Load
	}
	asked, err := r.ask(ctx, p, false)
	if r.shown = err == nil; !r.deliver(ctx, r.box, p, asked) && asked.Heard {
		listening.Store(true)
		r.following.Go(func() {
			asked, _ := r.await(ctx, p, asked)
			r.deliver(ctx, r.box, p, asked)
			listening.Store(false)
		})
	}
	return listening.Load
}

// SecondPerson asks the team alone. The request is in no inbox on this machine, so nobody here can answer it.
func SecondPerson(home config.Home) approval.Approver {
	return approval.Func(func(ctx context.Context, request *approval.Request) (approval.Answer, error) {
		m, err := Open(home)
		if err == nil {
			var answer approval.Answer
			if answer, err = m.askSecondPerson(ctx, request); err == nil || errors.As(err, new(*approval.WaitingError)) {
				return answer, err
			}
		}
		return approval.Answer{}, fmt.Errorf("it needs the approval of a second person in the team, and %w", err)
	})
}

func (m *Member) askSecondPerson(ctx context.Context, request *approval.Request) (approval.Answer, error) {
	fingerprint := hmac.New(sha256.New, []byte(m.Token))
	request.Identify(fingerprint)
	for {
		p, err := m.pending(fmt.Sprintf("%.16x", fingerprint.Sum(nil)), "", request)
		if err != nil {
			return approval.Answer{}, err
		}
		asked, err := m.ask(ctx, p, false)
		if err == nil {
			asked, err = m.await(ctx, p, asked)
		}
		switch {
		case err != nil:
			return approval.Answer{}, err
		case asked.Answer == nil && !asked.Withdrawn:
			return approval.Answer{}, &approval.WaitingError{ID: asked.ID, Team: m.URL, OnlyTeam: true}
		case m.close(p) && asked.Answer != nil: // or else an identical call has used it
			return asked.Answer.Approval(), nil
		case ctx.Err() != nil:
			return approval.Answer{}, ctx.Err()
		}
	}
}
