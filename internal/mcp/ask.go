package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/session"
)

// elicitor puts a form before the client's user.
type elicitor func(context.Context, *sdk.ElicitParams) (*sdk.ElicitResult, error)

// caller is the client behind one call. It rides in the call's context, through the guard to the approver.
type caller struct {
	elicit elicitor // nil if the client has no forms
	note   string   // what the person should know of the call
	waits  func()   // if set, it is told that a person is being asked
}

type callerKey struct{}

func (c caller) into(ctx context.Context) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// throughClient returns an approver that asks through the client if it can, and else through the options' own.
func throughClient(options session.Options) approval.Approver {
	otherwise := options.Approver
	return approval.Func(func(ctx context.Context, request *approval.Request) (approval.Answer, error) {
		from, _ := ctx.Value(callerKey{}).(caller)
		if from.waits != nil {
			from.waits()
		}
		if request.Note != "" && from.note != "" {
			request.Note += "; "
		}
		request.Note += from.note
		switch {
		case from.elicit != nil:
			return askClient(ctx, options, from.elicit, request)
		case otherwise != nil:
			return otherwise.Ask(ctx, request)
		}
		return approval.Answer{}, errors.New("the client cannot ask its user")
	})
}

func hasForms(client *sdk.ClientCapabilities) bool {
	// A client that names neither mode is older than both, and has forms.
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

func askClient(ctx context.Context, options session.Options, elicit elicitor, request *approval.Request) (approval.Answer, error) {
	cfg, err := options.Config()
	if err != nil {
		return approval.Answer{}, err
	}
	offered := []approval.Choice{approval.Once, approval.Session, approval.Always, approval.Deny}
	if !request.Offer.Lasting {
		offered = []approval.Choice{approval.Once, approval.Deny}
	}
	var names []string
	for _, choice := range offered {
		names = append(names, choice.String())
	}
	// There is no default, so that a client that accepts forms unread allows nothing.
	result, err := elicit(ctx, &sdk.ElicitParams{
		Mode: "form", Message: prompt.Render(request.Redacted(cfg.OutputRedactor()), prompt.Style{}),
		RequestedSchema: json.RawMessage(`{"type":"object","properties":{"choice":{"type":"string","title":"Allow it?","enum":` +
			string(encode(names)) + `}},"required":["choice"]}`),
	})
	switch {
	case err != nil:
		return approval.Answer{}, err
	case result.Action == "decline":
		return approval.Answer{Choice: approval.Deny, By: "elicitation"}, nil
	case result.Action != "accept":
		return approval.Answer{}, approval.ErrClosed
	}
	chosen, _ := result.Content["choice"].(string)
	for _, choice := range offered {
		if chosen == choice.String() {
			return approval.Answer{Choice: choice, By: "elicitation"}, nil
		}
	}
	return approval.Answer{}, fmt.Errorf("the client's answer %.40q is none of the choices", chosen)
}
