// Package full takes a hooked agent's call along the whole path: it resolves
// names, asks a person and takes snapshots, which herma-hook cannot.
package full

import (
	"context"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/front/hook"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/team"
	"github.com/herma-guard/herma/internal/team/relay"
	"github.com/herma-guard/herma/internal/toolcall"
)

// Judge decides on a call. The options hold the settings; the session and the approver come from the event.
func Judge(ctx context.Context, home config.Home, options session.Options, event *toolcall.Event) (toolcall.Answer, error) {
	options.Session, options.ClientAsks, options.Approver = event.Session, event.Asks, onceForCall(home, event, relay.Inbox(home))
	options.SecondPerson = onceForCall(home, event, team.SecondPerson(home))
	return hook.AnswerOf(session.New(options).Admit(ctx, &event.Call))
}

// onceForCall asks only once where a client shows the hook one call twice.
func onceForCall(home config.Home, call *toolcall.Event, approver approval.Approver) approval.Approver {
	return approval.Func(func(ctx context.Context, request *approval.Request) (approval.Answer, error) {
		if call.Again && takeReceipt(home, call, request) {
			return approval.Answer{Choice: approval.Once, By: "same-call"}, nil
		}
		answer, err := approver.Ask(ctx, request)
		if err == nil && answer.Choice != approval.Deny && call.Showing != "" && !call.Again {
			err = leaveReceipt(home, call, request)
		}
		return answer, err
	})
}
