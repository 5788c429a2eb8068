package platform

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const maxBackoffSeconds = 120

// Busy is a refusal after which the same call is safe to make again.
type Busy struct {
	After time.Duration // 0 if the platform does not say
	Cause error
}

func (b *Busy) Error() string { return fmt.Sprintf("the platform asks to slow down: %v", b.Cause) }
func (b *Busy) Unwrap() error { return b.Cause }

// Link keeps one platform connected.
type Link struct {
	Name    string
	Options Options
	Secrets Secrets
}

// Keep calls connect again whenever it returns, until ctx ends or the error is
// [ErrCredentials]. The pause doubles from one second to two minutes, and
// starts afresh after a connection that lasted that long.
func (l Link) Keep(ctx context.Context, h Handler, connect func(context.Context, Handler) error) error {
	pause, longest := l.Options.Second, maxBackoffSeconds*l.Options.Second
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
		if time.Since(started) > longest {
			pause = l.Options.Second
		}
		wait := pause + rand.N(pause/4+1)
		if busy, ok := errors.AsType[*Busy](err); ok {
			wait = max(wait, busy.After)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
		pause = min(2*pause, longest)
	}
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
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
