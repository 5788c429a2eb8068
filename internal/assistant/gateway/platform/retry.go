package platform

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/herma-guard/herma/internal/retry"
)

const maxBackoffSeconds = 120

// Busy is a refusal after which the same call is safe to make again. after is 0 if the platform does not say.
func Busy(after time.Duration, cause error) error {
	return &retry.Later{After: after, Cause: fmt.Errorf("the platform asks to slow down: %w", cause)}
}

// Link keeps one platform connected.
type Link struct {
	Name    string
	Options Options
	Secrets Secrets
}

// Door is where the platform's sign-ins are throttled and recorded.
func (l Link) Door() *Door { return l.Options.Doors.Of(l.Name) }

// Keep calls connect again whenever it returns, until ctx ends or the error is
// [ErrCredentials]. The pause doubles from one second to two minutes. After a
// connection that lasted that long there is none: Slack and Discord move a bot now and then, and want it back at once.
func (l Link) Keep(ctx context.Context, h Handler, connect func(context.Context, Handler) error) error {
	longest := maxBackoffSeconds * l.Options.Second
	pauses := backoff.ExponentialBackOff{InitialInterval: l.Options.Second, Multiplier: 2, MaxInterval: longest}
	for {
		started := time.Now()
		err := connect(ctx, h)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The error is the shutdown's own doing.
		}
		if err == nil {
			err = errors.New("the connection ended")
		}
		report := l.Secrets.Scrub(fmt.Errorf("%s: %w", l.Name, err))
		h.State(l.Name, report)
		if errors.Is(err, ErrCredentials) {
			return report
		}
		wait := pauses.NextBackOff()
		if wait += rand.N(wait/4 + 1); time.Since(started) > longest {
			wait = 0
			pauses.Reset()
		}
		if busy, ok := errors.AsType[*retry.Later](err); ok {
			wait = max(wait, busy.After)
		}
		if retry.Sleep(ctx, wait) != nil {
			return nil //nolint:nilerr // as above
		}
	}
}

// Errands runs small calls, such as acknowledgements, beside the event loop.
type Errands chan struct{}

// NewErrands allows 64 at a time.
func NewErrands() Errands { return make(Errands, 64) }

// Go starts an errand, or drops it if too many are under way.
func (e Errands) Go(errand func()) {
	select {
	case e <- struct{}{}:
		go func() {
			defer func() { <-e }()
			errand()
		}()
	default:
	}
}
