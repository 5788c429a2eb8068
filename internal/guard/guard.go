// Package guard is the one path that every call takes:
//
//	analyse → decide → approve → checkpoint → record → run → record the outcome
//
// Its parts are handed in. herma-hook has only the quick ones, and hands a call that needs another to herma.
package guard

import (
	"context"
	"errors"
	"net/netip"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/guard/gate"
)

// Guard takes calls along the path.
type Guard struct {
	// Gate is asked for each time, so that an edit to the settings takes effect at once.
	Gate         func() (*gate.Gate, error)
	Resolver     urls.Resolver
	Veto         Veto // may be nil
	Approver     Approver
	Checkpointer Checkpointer
	Recorder     Recorder
}

// ErrIncomplete says that a call needs a part that this guard lacks. Nothing has been recorded.
var ErrIncomplete = errors.New("the call needs more than this program can do")

// Admit decides on a call, keeps what it may destroy, and records that. If the call may not
// happen, the error is an [*action.Refusal]. If it may, run it and then call [Guard.Finish].
func (g *Guard) Admit(ctx context.Context, call *action.Call) (*Case, error) {
	c, err := g.examine(ctx, call)
	if err == nil && c.Ruling.Verdict == action.Ask {
		err = g.approve(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	if err := g.Recorder.Decided(c); err != nil {
		if c.Ruling.Verdict != action.Block && len(c.All()) > 0 {
			g.Abandon(ctx, c)
			return nil, err // what is dangerous does not run off the record
		}
		c.Notice = "warning: " + err.Error()
	}
	if c.Ruling.Verdict == action.Block {
		return c, c.refusal()
	}
	return c, nil
}

// Decide is the start of the path alone: it asks no one and writes nothing.
func (g *Guard) Decide(ctx context.Context, call *action.Call) (*Case, error) {
	current, err := g.Gate()
	if err != nil {
		return nil, err
	}
	resolve, lacking := g.Resolver, error(nil)
	if resolve == nil {
		resolve = func(context.Context, string) ([]netip.Addr, error) { lacking = ErrIncomplete; return nil, lacking }
	}
	decision, err := current.Decide(ctx, call, resolve)
	return &Case{Call: call, Gate: current, Decision: decision, Ruling: Ruling{Verdict: decision.Verdict, By: string(decision.Gate)}}, errors.Join(err, lacking)
}

// examine decides, and takes the checkpoint. What that cannot keep is a finding like any other.
func (g *Guard) examine(ctx context.Context, call *action.Call) (*Case, error) {
	c, err := g.Decide(ctx, call)
	if err == nil && c.Verdict != action.Block && g.Veto != nil {
		c.heed(g.Veto(ctx, c))
	}
	switch {
	case err != nil || c.Verdict == action.Block:
		return c, err
	case g.Checkpointer == nil, g.Approver == nil && c.Verdict == action.Ask && !c.mayBeQuiet():
		return nil, ErrIncomplete
	}
	c.Kept = g.Checkpointer.Begin(ctx, c)
	if c.allowForKept(); c.Ruling.Verdict != action.Allow {
		g.Abandon(ctx, c) // what changes while a person thinks is no part of the step
	}
	return c, nil
}

// approve asks, and then examines again, since a script, a link, the disk or the settings can change meanwhile.
func (g *Guard) approve(ctx context.Context, c *Case) error {
	if g.Approver == nil {
		return ErrIncomplete
	}
	if c.Ruling = g.Approver(ctx, c); c.Ruling.Verdict == action.Block {
		return nil
	}
	switch now, err := g.Decide(ctx, c.Call); {
	case err != nil:
		c.Ruling.refuse("changed", "It was approved, but cannot be checked again: "+err.Error()+".", "")
	case !c.covers(now):
		c.refuseAs(now)
	default:
		now.Kept = g.Checkpointer.Begin(ctx, now)
		if now.allowForKept(); c.covers(now) {
			c.Kept = now.Kept
		} else {
			g.Abandon(ctx, now)
			c.refuseAs(now)
		}
	}
	return nil
}

// Resume returns the case of a call that another process has admitted, for ending it.
func (g *Guard) Resume(call *action.Call) (*Case, error) {
	current, err := g.Gate()
	if err != nil {
		return nil, err
	}
	current.Stamp(call)
	return &Case{Call: call, Gate: current}, nil
}

// Finish notes how an admitted call ended. It returns a line for the model and the person, or "".
func (g *Guard) Finish(ctx context.Context, c *Case, outcome action.Outcome) (notice string) {
	_ = g.Recorder.Ended(c, outcome) // the outcome is then not known, and the call has run
	return g.Checkpointer.End(ctx, c, outcome.Started)
}

// Abandon notes that a call will not run.
func (g *Guard) Abandon(ctx context.Context, c *Case) {
	g.Checkpointer.Abandon(ctx, c)
	c.Kept.ID = ""
}
