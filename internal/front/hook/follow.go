package hook

import (
	"context"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/toolcall"
)

// follow handles the events that decide nothing.
func (in *Invocation) follow(ctx context.Context, event *toolcall.Event) (answer toolcall.Answer, err error) {
	switch {
	case event.Phase == toolcall.Started:
		return answer, in.setScreen(event)
	case event.Phase == toolcall.Other, event.Phase == toolcall.Batch && len(event.Results) == 0:
		return answer, nil
	}
	lean, current, err := in.lean(event.Session)
	if err != nil {
		return answer, err
	}
	switch event.Phase {
	case toolcall.After:
		lean.Checkpointer = keep.Checkpoints{Unpaired: !event.Paired}
		answer.Output = toolcall.Mask(event.Output, current.RedactorFor(&event.Call).Redact)
		answer.Notice, err = end(ctx, lean, &event.Call, event.Outcome)
	case toolcall.Batch:
		return endBatch(ctx, lean, current, event.Results)
	case toolcall.Prompted:
		keep.NotePrompt(ctx, current, event.Prompt)
	case toolcall.TurnOver:
		keep.EndTurn(ctx, current)
	}
	return answer, err
}

func end(ctx context.Context, lean *guard.Guard, call *action.Call, outcome action.Outcome) (notice string, err error) {
	c, err := lean.Resume(call)
	if err != nil {
		return "", err
	}
	if outcome.Status == action.Refused {
		lean.Abandon(ctx, c)
	}
	return lean.Finish(ctx, c, outcome), nil
}

// endBatch is the last chance to keep a secret from the model, and only by ending its turn.
func endBatch(ctx context.Context, lean *guard.Guard, current *gate.Gate, results []toolcall.Result) (answer toolcall.Answer, err error) {
	for _, result := range results {
		if result.NeverRan {
			_, _ = end(ctx, lean, &action.Call{Ref: result.Ref}, action.Outcome{Status: action.Refused}) // the turn's end closes it too
		} else if toolcall.Mask(result.Unmasked, current.Redactor().Redact) != nil {
			answer.Reason = "herma has stopped the turn: a call failed with a secret in its output, which Claude Code lets no hook mask. " +
				"Your next message sends it to the model, unless you /rewind to before the call."
		}
	}
	return answer, nil
}
