package team

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config"
)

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
		p, err := m.Put(fmt.Sprintf("%.16x", fingerprint.Sum(nil)), "", request)
		if err != nil {
			return approval.Answer{}, err
		}
		asked, err := m.Look(ctx, p)
		if err == nil {
			asked, err = m.Await(ctx, p, asked)
		}
		switch {
		case err != nil:
			return approval.Answer{}, err
		case asked.Answer == nil && !asked.Withdrawn:
			return approval.Answer{}, &approval.WaitingError{ID: asked.ID, Team: m.URL, OnlyTeam: true}
		case m.Close(p) && asked.Answer != nil: // or else an identical call has used it
			return asked.Answer.Approval(), nil
		case ctx.Err() != nil:
			return approval.Answer{}, ctx.Err()
		}
	}
}
