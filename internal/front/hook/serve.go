// Package hook is a run of an agent's hook: it reads the call, has the guard decide, and answers in time.
package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/toolcall"
)

const (
	// DefaultTimeout is the shortest time for which a client waits by default.
	DefaultTimeout = 30 * time.Second
)

// Invocation is one run of a hook.
type Invocation struct {
	Agent   toolcall.Agent
	Timeout time.Duration // the client's: several run the call once it has passed
	Environ []string
	Stdin   io.Reader
}

// Judge decides on a call. Its context ends in time for it to say why it gave up.
type Judge func(context.Context, *toolcall.Event) (toolcall.Answer, error)

// Decide reads a call and has it judged. It answers before the client's
// timeout whatever happens, and returns whose dialect the answer needs.
func (in *Invocation) Decide(ctx context.Context, judge Judge) (toolcall.Agent, toolcall.Answer) {
	type outcome struct {
		agent  toolcall.Agent
		answer toolcall.Answer
	}
	done := make(chan outcome, 1)
	go func() {
		result := outcome{agent: in.Agent}
		defer func() {
			if fault := recover(); fault != nil {
				result.answer = toolcall.Failure(fmt.Errorf("herma has a bug: %v", fault))
			}
			done <- result
		}()
		var err error
		if result.answer, err = in.decide(ctx, judge, &result.agent); err != nil {
			result.answer = toolcall.Failure(err)
		}
	}()
	limit := in.Timeout - in.margin()
	select {
	case result := <-done:
		return result.agent, result.answer
	case <-time.After(limit):
		return in.Agent, toolcall.Failure(fmt.Errorf("there was no decision within %v", limit))
	}
}

func (in *Invocation) decide(ctx context.Context, judge Judge, dialect *toolcall.Agent) (toolcall.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, in.Timeout-2*in.margin())
	defer cancel()
	payload, err := io.ReadAll(io.LimitReader(in.Stdin, toolcall.MaxInput+1))
	if err != nil {
		return toolcall.Answer{}, fmt.Errorf("cannot read the hook's input: %w", err)
	}
	if len(payload) > toolcall.MaxInput {
		_, _ = io.Copy(io.Discard, in.Stdin) // a client whose write fails may not read the answer
		return toolcall.Answer{}, fmt.Errorf("the hook's input is over %d MiB", toolcall.MaxInput>>20)
	}
	call, err := toolcall.Parse(in.Agent, payload, in.Environ)
	if err != nil {
		return toolcall.Answer{}, err
	}
	*dialect = call.Agent
	return judge(ctx, call)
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
	return toolcall.Answer{Verdict: c.Ruling.Verdict, Reason: c.Ruling.Why, Notice: c.Notice}, nil
}
