// Package discord connects the gateway to Discord.
package discord

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
)

// Name is the platform's id.
const Name = "discord"

const hosted = "https://discord.com"

// Adapter is a Discord bot.
type Adapter struct {
	*platform.Outbox
	link    platform.Link
	token   string
	proxy   platform.Proxy
	client  *http.Client
	rest    *discordgo.Session // never opened
	seen    platform.Seen
	errands platform.Errands
}

// New reads the settings. It returns [platform.ErrOff] without a token.
func New(settings setting.Platform, options platform.Options) (*Adapter, error) {
	vars := platform.Variables{Env: settings.Env}
	token := strings.TrimPrefix(vars.Get("DISCORD_BOT_TOKEN", settings.Token), "Bot ")
	if token == "" || settings.Disabled && settings.Fault == nil {
		return nil, platform.ErrOff
	}
	vars.Err = settings.Fault
	a := &Adapter{token: token, proxy: vars.Proxy("DISCORD_PROXY"), errands: platform.NewErrands()}
	a.link = platform.Link{Name: Name, Options: options.For(Name), Secrets: platform.Secrets{token}}
	a.client = platform.NewClient(a.proxy)
	a.client.Transport = rebased{vars.BaseURL("DISCORD_API_URL", hosted), a.client.Transport}
	if vars.Err != nil {
		return nil, vars.Err
	}
	a.rest = a.newSession()
	a.Outbox = platform.NewOutbox(platform.Wire{Link: a.link, Limit: 2000, Width: width, Buttons: 5, PerSecond: 40, Post: a.post, Edit: a.edit})
	return a, nil
}

// newSession turns off the library's own retries, which cannot be cancelled
// and do not stop at a bad token.
func (a *Adapter) newSession() *discordgo.Session {
	s, _ := discordgo.New("Bot " + a.token) // It never fails.
	s.Client, s.LogLevel, s.ShouldRetryOnRateLimit, s.MaxRestRetries = a.client, discordgo.LogError-1, false, 0
	return s
}

// rebased sends calls to another server: the library's endpoints are global.
type rebased struct {
	base string
	next http.RoundTripper
}

func (b rebased) RoundTrip(r *http.Request) (*http.Response, error) {
	target, err := url.Parse(b.base + r.URL.RequestURI())
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.URL, r.Host = target, target.Host
	return b.next.RoundTrip(r)
}

func explain(err error) error {
	if limit, ok := errors.AsType[*discordgo.RateLimitError](err); ok {
		return platform.Busy(limit.RetryAfter, err)
	}
	if rest, ok := errors.AsType[*discordgo.RESTError](err); ok && rest.Response.StatusCode == http.StatusUnauthorized {
		return badToken()
	}
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		switch closed.Code {
		case 4004:
			return badToken()
		case 4014:
			return fmt.Errorf("%w: turn on the Message Content intent for the bot in Discord's developer portal", platform.ErrCredentials)
		case 4010, 4011, 4012, 4013:
			return fmt.Errorf("%w: %w", platform.ErrCredentials, err)
		}
	}
	return err
}

func badToken() error {
	return fmt.Errorf("%w: check DISCORD_BOT_TOKEN against Discord's developer portal", platform.ErrCredentials)
}
