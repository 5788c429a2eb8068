package hook

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/front/hook/stack"
)

const (
	// MaxInput is how many bytes a client may send.
	MaxInput = 16 << 20
	// DefaultTimeout is the shortest time for which a client waits by default.
	DefaultTimeout = 30 * time.Second
)

// Invocation is one run of a hook.
type Invocation struct {
	Agent   Agent
	Timeout time.Duration // the client's: several run the call once it has passed
	Environ []string
	Stdin   io.Reader
}

// Judge decides on a call that has actions. Its context ends in time for it to say why it gave up.
type Judge func(context.Context, *Call) (Answer, error)

// Decide reads a call and has it judged. It answers before the client's
// timeout whatever happens, and returns whose dialect the answer needs.
func (in *Invocation) Decide(ctx context.Context, judge Judge) (Agent, Answer) {
	type outcome struct {
		agent  Agent
		answer Answer
	}
	done := make(chan outcome, 1)
	go func() {
		stack.Grow()
		result := outcome{agent: in.Agent}
		defer func() {
			if fault := recover(); fault != nil {
				result.answer = Failure(fmt.Errorf("herma has a bug: %v", fault))
			}
			done <- result
		}()
		var err error
		if result.answer, err = in.decide(ctx, judge, &result.agent); err != nil {
			result.answer = Failure(err)
		}
	}()
	limit := in.Timeout - in.margin()
	select {
	case result := <-done:
		return result.agent, result.answer
	case <-time.After(limit):
		return in.Agent, Failure(fmt.Errorf("there was no decision within %v", limit))
	}
}

func (in *Invocation) decide(ctx context.Context, judge Judge, dialect *Agent) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, in.Timeout-2*in.margin())
	defer cancel()
	payload, err := io.ReadAll(io.LimitReader(in.Stdin, MaxInput+1))
	if err != nil {
		return Answer{}, fmt.Errorf("cannot read the hook's input: %w", err)
	}
	if len(payload) > MaxInput {
		_, _ = io.Copy(io.Discard, in.Stdin) // a client whose write fails may not read the answer
		return Answer{}, fmt.Errorf("the hook's input is over %d MiB", MaxInput>>20)
	}
	call, err := Parse(in.Agent, payload, in.Environ)
	if err != nil {
		return Answer{}, err
	}
	if *dialect = call.Agent; len(call.Actions) == 0 {
		return Answer{Verdict: action.Allow}, nil
	}
	return judge(ctx, call)
}

func (in *Invocation) margin() time.Duration { return min(in.Timeout/10, 3*time.Second) }
