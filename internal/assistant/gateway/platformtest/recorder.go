package platformtest

import (
	"context"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// Recorder is a [platform.Handler] that keeps up to 4,096 events of each kind for a test to take.
type Recorder struct {
	t        testing.TB
	messages chan platform.Message
	presses  chan platform.Press
	states   chan error
}

// NewRecorder returns an empty Recorder.
func NewRecorder(t testing.TB) *Recorder {
	const room = 4096
	return &Recorder{t, make(chan platform.Message, room), make(chan platform.Press, room), make(chan error, room)}
}

// Run runs an adapter until the test ends, and returns once it is connected.
func Run(t testing.TB, a platform.Adapter) *Recorder {
	t.Helper()
	r, ended := NewRecorder(t), make(chan error, 1)
	ctx, stop := context.WithCancel(context.Background())
	go func() { ended <- a.Run(ctx, r) }()
	t.Cleanup(func() {
		stop()
		Must(t, take(t, ended, "the adapter stops"))
	})
	Must(t, r.NextState())
	return r
}

// Message implements [platform.Handler].
func (r *Recorder) Message(m platform.Message) { r.messages <- m }

// Press implements [platform.Handler].
func (r *Recorder) Press(p platform.Press) { r.presses <- p }

// State implements [platform.Handler].
func (r *Recorder) State(_ string, err error) { r.states <- err }

// NextMessage waits for a message.
func (r *Recorder) NextMessage() platform.Message {
	r.t.Helper()
	return take(r.t, r.messages, "a message arrives")
}

// NextPress waits for a press.
func (r *Recorder) NextPress() platform.Press {
	r.t.Helper()
	return take(r.t, r.presses, "a press arrives")
}

// NextState waits for a change of state.
func (r *Recorder) NextState() error {
	r.t.Helper()
	return take(r.t, r.states, "the state changes")
}

func take[T any](t testing.TB, events <-chan T, what string) (event T) {
	t.Helper()
	select {
	case event = <-events:
	case <-time.After(patience):
		t.Fatalf("gave up waiting until %s", what)
	}
	return event
}
