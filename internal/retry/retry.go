// Package retry repeats a call whose failure may pass.
package retry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Later marks a failure after which the same call is safe to make again.
type Later struct {
	Cause error
	After time.Duration // as the other side asks; 0 if it does not say
}

func (l *Later) Error() string { return l.Cause.Error() }
func (l *Later) Unwrap() error { return l.Cause }

// Policy doubles the pause between tries. It gives up if it is asked to wait for longer than Longest.
type Policy struct {
	Tries          uint
	First, Longest time.Duration
	Growth         float64                               // of the pause, if it is not to double
	Notify         func(cause error, wait time.Duration) // may be nil
}

// Do repeats call while it fails with a [*Later] and ctx lasts, and returns what it gave last.
func Do[T any](ctx context.Context, p Policy, call func() (T, error)) (result T, last error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: p.First, Multiplier: cmp.Or(p.Growth, 2), MaxInterval: p.Longest}
	notify := func(_ error, wait time.Duration) {
		if p.Notify != nil {
			p.Notify(last, wait)
		}
	}
	_, _ = backoff.Retry(ctx, func() (T, error) {
		result, last = call()
		switch later, again := errors.AsType[*Later](last); {
		case !again || later.After > p.Longest:
			return result, backoff.Permanent(last)
		case later.After > 0:
			return result, &backoff.RetryAfterError{Duration: later.After}
		}
		return result, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(p.Tries), backoff.WithMaxElapsedTime(0), backoff.WithNotify(notify))
	return result, last
}

// After reads a Retry-After header.
func After(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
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
