// Package webhook turns signed HTTP deliveries into messages.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
)

// Name is the platform's id.
const Name = "webhook"

const noAuth = "INSECURE_NO_AUTH"

// Forward sends text to a chat on another platform. An empty ID stands for
// that platform's home channel.
type Forward func(ctx context.Context, to platform.Chat, text string) error

// Adapter serves POST /webhooks/ROUTE.
type Adapter struct {
	platform.Unattended
	link     platform.Link
	settings setting.Platform
	address  string
	forward  Forward
	seen     platform.Seen
	complain rate.Sometimes // strangers can trigger the fault
	limits   sync.Map       // route name to *rate.Limiter
}

// New reads the settings. It returns [platform.ErrOff] unless webhooks are enabled.
func New(settings setting.Platform, options platform.Options, forward Forward) (*Adapter, error) {
	vars := platform.Variables{Env: settings.Env}
	if on := vars.Flag("WEBHOOK_ENABLED", settings.Enabled); vars.Err == nil && settings.Fault == nil && (!on || settings.Disabled) {
		return nil, platform.ErrOff
	}
	settings.Secret = vars.Get("WEBHOOK_SECRET", settings.Secret)
	a := &Adapter{
		link: platform.Link{Name: Name, Options: options.For(Name)}, settings: settings, forward: forward,
		address: vars.Address(settings.Host, "WEBHOOK_PORT", cmp.Or(settings.Port, 8644)),
		seen:    platform.Seen{For: time.Hour}, complain: rate.Sometimes{Interval: time.Minute},
	}
	if err := cmp.Or(settings.Fault, vars.Err); err != nil {
		return nil, err
	}
	for name, route := range settings.Routes {
		if _, err := a.checked(name, route); err != nil && route.Enabled && route.Unsupported == "" {
			return nil, err
		}
	}
	return a, nil
}

// Name implements [platform.Adapter].
func (a *Adapter) Name() string { return Name }

// Run implements [platform.Adapter].
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	mux := http.NewServeMux()
	mux.Handle("POST /webhooks/{route}", inbox{a, h})
	return a.link.Serve(ctx, h, a.address, mux)
}

var errNoRoute = errors.New("no such route")

// route reads the subscriptions each time, so that an edit takes effect at once.
func (a *Adapter) route(name string) (setting.Route, error) {
	route, ok := a.settings.Routes[name]
	if !ok {
		subscriptions, err := a.settings.Subscriptions()
		if err != nil {
			return route, err
		}
		if route, ok = subscriptions[name]; !ok {
			return route, errNoRoute
		}
	}
	if !route.Enabled {
		return route, nil
	}
	return a.checked(name, route)
}

func (a *Adapter) checked(name string, route setting.Route) (setting.Route, error) {
	route.Secret, route.Deliver = cmp.Or(route.Secret, a.settings.Secret), cmp.Or(route.Deliver, "log")
	switch {
	case route.Unsupported != "":
		return route, fmt.Errorf("webhook route %q is closed: herma cannot apply its %s", name, route.Unsupported)
	case strings.ContainsAny(name, ":/"):
		return route, fmt.Errorf("webhook route %q: a name cannot hold a colon or a slash", name)
	case route.Secret == "":
		return route, fmt.Errorf("webhook route %q has no secret: give it one, or set WEBHOOK_SECRET", name)
	case route.Secret == noAuth && !platform.Loopback(a.settings.Host):
		return route, fmt.Errorf("webhook route %q: %s needs platforms.webhook.host to be 127.0.0.1", name, noAuth)
	case route.Deliver == Name || route.DeliverOnly && route.Deliver == "log":
		return route, fmt.Errorf("webhook route %q: deliver must name a chat platform", name)
	}
	return route, nil
}

func (a *Adapter) limit(route string) *rate.Limiter {
	perMinute := a.settings.RateLimit
	limiter, _ := a.limits.LoadOrStore(route, rate.NewLimiter(rate.Limit(perMinute)/60, perMinute))
	return limiter.(*rate.Limiter)
}

// Send implements [platform.Adapter]: the text goes where the route's deliver says.
func (a *Adapter) Send(ctx context.Context, to platform.Chat, text string) (platform.Sent, error) {
	name, _, _ := strings.Cut(strings.TrimPrefix(to.ID, Name+":"), ":")
	route, err := a.route(name)
	if err == nil {
		err = a.deliver(ctx, route, to, text)
	}
	if err != nil {
		return platform.Sent{}, fmt.Errorf("webhook: cannot deliver the reply of route %q: %w", name, err)
	}
	return platform.Sent{Chat: to, Text: text}, nil
}

func (a *Adapter) deliver(ctx context.Context, route setting.Route, from platform.Chat, text string) error {
	if route.Deliver == "log" {
		a.link.Options.Log.Info("reply", "chat", from.ID, "text", text)
		return nil
	}
	if a.forward == nil {
		return fmt.Errorf("%s is not connected", route.Deliver)
	}
	extra := route.DeliverExtra
	return a.forward(ctx, platform.Chat{Platform: route.Deliver, ID: extra["chat_id"], Thread: cmp.Or(extra["thread_id"], extra["message_thread_id"])}, text)
}
