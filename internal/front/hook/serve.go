// Package hook is a run of an agent's hook: it reads an event, takes it to the guard, and answers in time.
package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/toolcall"
)

const (
	// DefaultTimeout is the shortest time for which a client waits by default.
	DefaultTimeout = 30 * time.Second
	// hermesPatience holds whatever a hook's entry says. Past it, Hermes refuses all tools for a minute.
	hermesPatience = 30 * time.Second
)

// Invocation is one run of a hook.
type Invocation struct {
	toolcall.Hook
	Timeout time.Duration // the client's: several run the call once it has passed
	Stdin   io.Reader
	// Words are the arguments that make this program a hook, up to the agent's name.
	Words []string
	// Vet, if set, corrects an event whose sender is not trusted.
	Vet func(*toolcall.Event)
}

// Judge decides on a call. Its context ends in time for it to say why it gave up.
type Judge func(context.Context, *toolcall.Event) (toolcall.Answer, error)

// Serve reads an event, and has the call judged if it is the one before. It answers before the client's timeout whatever happens.
func (in *Invocation) Serve(ctx context.Context, judge Judge) (*toolcall.Event, toolcall.Answer) {
	if in.Agent == toolcall.Hermes {
		in.Timeout = min(in.Timeout, hermesPatience)
	}
	var known atomic.Pointer[toolcall.Event]
	known.Store(&toolcall.Event{Agent: in.Agent})
	done := make(chan toolcall.Answer, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				done <- known.Load().Failure(fmt.Errorf("herma has a bug: %v", fault))
			}
		}()
		growStack(0)
		answer, err := in.serve(ctx, judge, &known)
		if err != nil {
			answer = known.Load().Failure(err)
		}
		done <- answer
	}()
	limit := in.Timeout - in.margin()
	select {
	case answer := <-done:
		return known.Load(), answer
	case <-time.After(limit):
		return known.Load(), known.Load().Failure(fmt.Errorf("there was no decision within %v", limit))
	}
}

func (in *Invocation) serve(ctx context.Context, judge Judge, known *atomic.Pointer[toolcall.Event]) (toolcall.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, in.Timeout-2*in.margin())
	defer cancel()
	payload, err := in.read()
	if err != nil {
		return toolcall.Answer{}, err
	}
	event, err := in.Parse(payload)
	if in.Vet != nil {
		in.Vet(event)
	}
	switch known.Store(event); {
	case err != nil:
		return toolcall.Answer{}, err
	case event.Phase != toolcall.Started && confine.Supervised():
		return in.forward(ctx, event)
	case event.Phase == toolcall.Before:
		return judge(ctx, event)
	}
	return in.follow(ctx, event)
}

// read returns the input, or one byte more than a client may send.
func (in *Invocation) read() ([]byte, error) {
	const usual = 256 << 10 // memory that is not touched costs nothing, and growing does
	input := bytes.NewBuffer(make([]byte, 0, usual))
	n, err := input.ReadFrom(io.LimitReader(in.Stdin, toolcall.MaxInput+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the hook's input: %w", err)
	}
	if n > toolcall.MaxInput {
		_, _ = io.Copy(io.Discard, in.Stdin) // a client whose write fails may not read the answer
	}
	return input.Bytes(), nil
}

func (in *Invocation) margin() time.Duration { return min(in.Timeout/10, 3*time.Second) }

// AnswerOf puts what [guard.Guard.Admit] has returned in a client's terms.
func AnswerOf(c *guard.Case, err error) (toolcall.Answer, error) {
	if refusal, refused := errors.AsType[*action.Refusal](err); refused {
		return toolcall.Answer{Reason: refusal.Message}, nil
	}
	if err != nil {
		return toolcall.Answer{}, err
	}
	return toolcall.Answer{Verdict: c.Ruling.Verdict, Reason: c.Ruling.Why, Remedy: c.Ruling.Remedy, Notice: c.Notice}, nil
}

// growStack grows the stack once, while it is shallow. Each later doubling would read the program's tables for every frame,
// which takes a twentieth of the hook's time.
//
//go:noinline
func growStack(n int) {
	if n > 0 {
		var room [48 << 10]byte
		growStack(int(room[n]))
	}
}
