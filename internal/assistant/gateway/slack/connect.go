package slack

import (
	"context"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// Run implements [platform.Adapter].
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	return a.link.Keep(ctx, h, a.connect)
}

// connect lasts for one socket: the library would open the next with no pause.
func (a *Adapter) connect(ctx context.Context, h platform.Handler) error {
	me, err := a.api.AuthTestContext(ctx)
	if err != nil {
		return a.explain(err, "SLACK_BOT_TOKEN")
	}
	socket := socketmode.New(a.api, socketmode.OptionReadLimit(platform.MaxFrameBytes))
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(socket.RunContext(ctx)) }()
	in := inbox{a, h, me.UserID}
	for {
		select {
		case <-ctx.Done():
			return a.explain(context.Cause(ctx), "SLACK_APP_TOKEN")
		case event := <-socket.Events:
			switch data := event.Data.(type) {
			case *slack.ConnectionErrorEvent:
				return a.explain(data.ErrorObj, "SLACK_APP_TOKEN")
			case *slack.ConnectingEvent:
				if data.ConnectionCount > 0 {
					return nil
				}
			default:
				in.receive(ctx, socket, event)
			}
		}
	}
}
