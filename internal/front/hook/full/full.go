// Package full takes a hooked agent's call along the whole path: it resolves
// names, asks a person and takes snapshots, which herma-hook cannot.
package full

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/front/hook"
	"github.com/herma-guard/herma/internal/tools"
)

// Judge decides on a call. The options hold the settings; the session and the approver come from the call.
func Judge(ctx context.Context, home config.Home, options tools.Options, call *hook.Call) (hook.Answer, error) {
	options.Hooked, options.Session, options.Approver = true, call.Session, approver(home, call)
	guard := tools.New(options)
	defer guard.Close()
	permit, err := guard.Authorize(ctx, call.Actions...)
	if refusal, refused := errors.AsType[*tools.Refusal](err); refused {
		return hook.Answer{Reason: refusal.Message}, nil
	}
	if err != nil {
		return hook.Answer{}, err
	}
	if permit.Question == nil {
		return hook.Answer{Verdict: action.Allow, Notice: permit.Notice}, nil
	}
	current, err := guard.Gate()
	if err != nil {
		return hook.Answer{}, err
	}
	return hook.Answer{Verdict: action.Ask, Reason: current.Redactor().Redact(question(permit))}, nil
}

func approver(home config.Home, call *hook.Call) approval.Approver {
	return approval.Func(func(ctx context.Context, request *approval.Request) (approval.Answer, error) {
		if call.Asks {
			return approval.Answer{}, approval.ErrLeftToClient
		}
		if call.Again && takeReceipt(home, call, request) {
			return approval.Answer{Choice: approval.Once, By: "same-call"}, nil
		}
		answer, err := inbox.Approver(home).Ask(ctx, request)
		if err == nil && answer.Choice != approval.Deny && call.ID != "" && !call.Again {
			err = leaveReceipt(home, call, request)
		}
		return answer, err
	})
}

// question words a request for a client's prompt, which shows the call itself.
func question(permit *tools.Permit) string {
	const most = 10
	request := permit.Question
	lines := []string{"herma: this needs your approval."}
	for i, f := range request.Findings {
		if i == most {
			lines = append(lines, fmt.Sprintf("There are %d more findings.", len(request.Findings)-most))
			break
		}
		lines = append(lines, f.Title+": "+display.Visible(f.Detail)+f.Where()+". "+f.Reason)
	}
	for _, row := range [][2]string{{"At stake", request.Impact}, {"Undo", request.Undo}, {"Note", request.Note}, {"Note", permit.Notice}} {
		if row[1] != "" {
			lines = append(lines, row[0]+": "+display.Visible(row[1]))
		}
	}
	return strings.Join(lines, "\n")
}
