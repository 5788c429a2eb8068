package gateway

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/herma-guard/herma/internal/assistant/gateway/access"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/store/pairing"
)

const (
	maxStrangers    = 256
	refusalBurst    = 100 // lines in the log, and then one a second
	declineBurst    = 10  // and then one a minute
	suppressedEvery = 10 * time.Second
)

// stranger is someone to greet. What they wrote is not kept.
type stranger struct {
	access.Sender
	greeting setting.Strangers
}

// refusals keeps strangers from filling the log, or using up the bot's messages.
type refusals struct {
	lines, declines *rate.Limiter
	suppressed      *atomic.Int64
	report          *rate.Sometimes
	declined        *platform.Seen
}

func newRefusals() refusals {
	return refusals{
		lines: rate.NewLimiter(1, refusalBurst), declines: rate.NewLimiter(rate.Every(time.Minute), declineBurst),
		suppressed: new(atomic.Int64), report: &rate.Sometimes{Interval: suppressedEvery}, declined: &platform.Seen{For: 24 * time.Hour},
	}
}

func (g *gateway) logRefusal(what string, s access.Sender, cause error) {
	g.counts.refused.Add(1)
	if !g.refusals.lines.Allow() {
		g.refusals.suppressed.Add(1)
		return
	}
	log := g.log.With("platform", s.Chat.Platform, "chat", display.Clip(s.Chat.ID, 100), "user", display.Clip(s.User.ID, 100), "name", display.Clip(s.User.Name, 100))
	if cause != nil {
		log = log.With("error", cause)
	}
	log.Warn(what)
}

func (g *gateway) reportSuppressed() {
	if g.refusals.suppressed.Load() > 0 {
		g.refusals.report.Do(g.logSuppressed)
	}
}

func (g *gateway) logSuppressed() {
	if n := g.refusals.suppressed.Swap(0); n > 0 {
		g.log.Warn("refused more, too many to list", "count", n)
	}
}

// turnAway leaves the greeting to another goroutine, since pairing may have to wait for a lock.
func (g *gateway) turnAway(cfg *config.Config, s access.Sender) {
	if greeting := access.Greeting(cfg.Access(), s); greeting != setting.StrangersIgnore {
		select {
		case g.strangers <- stranger{s, greeting}:
		default: // In a flood there are no codes left to give anyway.
		}
	}
}

func (g *gateway) greetStrangers(ctx context.Context) {
	defer g.logSuppressed()
	for {
		select {
		case <-ctx.Done():
			return
		case s := <-g.strangers:
			if s.greeting == setting.StrangersPair {
				g.offerCode(ctx, s.Sender)
			} else if g.refusals.declines.Tokens() >= 1 && g.refusals.declined.First(s.Chat.Platform+":"+s.ID()) && g.refusals.declines.Allow() {
				g.remark(s.Chat, "This assistant is private, and cannot help you.")
			}
		}
	}
}

// offerCode is silent at a limit, so that a stranger cannot make the bot write at will.
func (g *gateway) offerCode(ctx context.Context, s access.Sender) {
	code, err := g.pairing.Request(s.Chat.Platform, s.User.ID, s.User.Name)
	switch {
	case errors.Is(err, pairing.ErrTooSoon), errors.Is(err, pairing.ErrFull), errors.Is(err, pairing.ErrLocked):
		g.logRefusal("gave no pairing code", s, err)
		return
	case err == nil:
		g.log.Info("a stranger asks to be paired; see herma pairing list", "platform", s.Chat.Platform, "user", s.User.ID)
		g.note(audit.Event{Kind: audit.Pairing, Via: s.Chat.Platform, User: s.Chat.Platform + ":" + s.ID(), Detail: "was given a pairing code"})
		// Not through send, which could take the code for a secret.
		_, err = g.links.named(s.Chat.Platform).adapter.Send(ctx, s.Chat, "I do not know you yet. Your pairing code is "+code+
			", good for an hour.\nAsk my owner to run: herma pairing approve "+s.Chat.Platform+" "+code)
		err = platform.Secrets{code}.Scrub(err)
	}
	if err != nil {
		g.logRefusal("cannot give a pairing code", s, err)
	}
}
