// Package telegram connects the gateway to Telegram's Bot API, by long polling
// or by a webhook.
package telegram

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
)

// Name is the platform's id.
const Name = "telegram"

const pollTimeout = 30 * time.Second

// Adapter is a Telegram bot.
type Adapter struct {
	*platform.Outbox
	link    platform.Link
	api     *bot.Bot
	options []bot.Option
	hook    *webhook // nil when polling
	seen    platform.Seen
	errands platform.Errands
}

// New reads the settings. It returns [platform.ErrOff] without a token.
func New(settings setting.Platform, options platform.Options) (*Adapter, error) {
	vars := platform.Variables{Env: settings.Env}
	token := vars.Get("TELEGRAM_BOT_TOKEN", settings.Token)
	if token == "" || settings.Disabled && settings.Fault == nil {
		return nil, platform.ErrOff
	}
	vars.Err = settings.Fault
	if url.PathEscape(token) != token {
		vars.Faultf("TELEGRAM_BOT_TOKEN: expected digits, a colon and letters, as @BotFather gave it")
	}
	a := &Adapter{hook: readWebhook(&vars), errands: platform.NewErrands()}
	a.link = platform.Link{Name: Name, Options: options.For(Name), Secrets: platform.Secrets{token, vars.Get("TELEGRAM_WEBHOOK_SECRET", "")}}
	a.options = []bot.Option{
		bot.WithSkipGetMe(), bot.WithNotAsyncHandlers(), bot.WithAllowedUpdates(wanted()),
		bot.WithServerURL(vars.BaseURL("TELEGRAM_API_URL", "https://api.telegram.org")),
		bot.WithHTTPClient(pollTimeout, platform.NewClient(vars.Proxy("TELEGRAM_PROXY"))),
	}
	if vars.Err == nil {
		a.api, vars.Err = bot.New(token, a.options...)
	}
	if vars.Err != nil {
		return nil, vars.Err
	}
	a.Outbox = platform.NewOutbox(platform.Wire{
		Link: a.link, Limit: 4096, Width: platform.UTF16, Buttons: 8, PerSecond: 25, Gap: gap, Post: a.post, Edit: a.edit,
	})
	return a, nil
}

// wanted is always sent, since Telegram otherwise keeps another program's list.
func wanted() []string { return []string{"message", "callback_query"} }

// Run implements [platform.Adapter].
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	return a.link.Keep(ctx, h, func(ctx context.Context, h platform.Handler) error {
		me, err := a.api.GetMe(ctx)
		if err != nil {
			return a.explain(err)
		}
		in := inbox{a, h, me}
		if a.hook != nil {
			return a.explain(in.listen(ctx))
		}
		return a.explain(in.poll(ctx))
	})
}

// poll stops at the first failure, which the library would retry for ever.
func (in inbox) poll(ctx context.Context) error {
	if _, err := in.api.DeleteWebhook(ctx, &bot.DeleteWebhookParams{}); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	poller, err := bot.New(in.api.Token(), append([]bot.Option{
		bot.WithDefaultHandler(func(ctx context.Context, _ *bot.Bot, u *models.Update) { in.receive(ctx, u) }),
		bot.WithErrorsHandler(func(err error) {
			if strings.HasPrefix(err.Error(), "error get updates") {
				stop(errors.Unwrap(err))
			} else { // The error quotes the message, which does not belong in a log.
				in.link.Options.Log.Warn("skipped an update that could not be read")
			}
		}),
	}, in.options...)...)
	if err != nil {
		return err
	}
	in.handler.State(Name, nil)
	poller.Start(ctx)
	return context.Cause(ctx)
}

func (a *Adapter) explain(err error) error {
	if busy, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return platform.Busy(time.Duration(busy.RetryAfter)*a.link.Options.Second, err)
	}
	switch {
	case errors.Is(err, bot.ErrorUnauthorized), errors.Is(err, bot.ErrorNotFound):
		return fmt.Errorf("%w: check TELEGRAM_BOT_TOKEN against @BotFather", platform.ErrCredentials)
	case errors.Is(err, bot.ErrorConflict):
		return fmt.Errorf("%w: stop it, or give each a token of its own (%w)", platform.ErrConflict, err)
	}
	return err
}

// Download implements [platform.Adapter].
func (a *Adapter) Download(ctx context.Context, client *http.Client, m platform.Media) ([]byte, error) {
	file, err := a.api.GetFile(ctx, &bot.GetFileParams{FileID: m.ID})
	if err != nil {
		return nil, a.link.Secrets.Scrub(fmt.Errorf("cannot find the attachment: %w", a.explain(err)))
	}
	data, err := platform.Fetch(ctx, client, a.api.FileDownloadLink(file), "")
	return data, a.link.Secrets.Scrub(err)
}
