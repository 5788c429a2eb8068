package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const maxUpdateBytes = 1 << 20

type webhook struct{ url, path, address, secret string }

func readWebhook(vars *platform.Variables) *webhook {
	public := vars.Get("TELEGRAM_WEBHOOK_URL", "")
	if public == "" {
		return nil
	}
	u, err := url.Parse(public)
	if err != nil || !platform.Private(public) {
		vars.Faultf("TELEGRAM_WEBHOOK_URL: expected an https URL")
		return nil
	}
	return &webhook{
		url: public, path: cmp.Or(u.Path, "/"), secret: vars.Need("TELEGRAM_WEBHOOK_SECRET", ""),
		address: vars.Address(vars.Get("TELEGRAM_WEBHOOK_HOST", ""), "TELEGRAM_WEBHOOK_PORT", 8443),
	}
}

// listen does without the library's handler, which has no limit of size and
// answers a wrong secret with 200.
func (in inbox) listen(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		if refusal := in.accept(ctx, w, r); refusal != nil {
			refusal.Write(w)
		}
	})
	return in.link.Listen(ctx, in.hook.address, mux, func() error {
		_, err := in.api.SetWebhook(ctx, &bot.SetWebhookParams{URL: in.hook.url, SecretToken: in.hook.secret, AllowedUpdates: wanted()})
		if err == nil {
			in.handler.State(Name, nil)
		}
		return err
	})
}

func (in inbox) accept(ctx context.Context, w http.ResponseWriter, r *http.Request) *platform.Refusal {
	if r.URL.Path != in.hook.path {
		return &platform.Refusal{Status: http.StatusNotFound, Reason: "no such path"}
	}
	if refusal := in.link.Door().Check(w, r, platform.Same(r.Header.Get("X-Telegram-Bot-Api-Secret-Token"), in.hook.secret), in.hook.secret, "the secret is wrong"); refusal != nil {
		return refusal
	}
	body, refusal := platform.ReadBody(w, r, maxUpdateBytes)
	if refusal != nil {
		return refusal
	}
	var update models.Update
	if json.Unmarshal(body, &update) != nil {
		return &platform.Refusal{Status: http.StatusBadRequest, Reason: "the body is not an update"}
	}
	in.receive(ctx, &update)
	return nil
}
