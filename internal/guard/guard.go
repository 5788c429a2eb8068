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
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/guard/gate"
)

// Guard takes calls along the path.
type Guard struct {
	// Gate is asked for each time, so that an edit to the settings takes effect at once.
	Gate         func() (*gate.Gate, error)
	Resolver     urls.Resolver
	Approver     Approver
	Checkpointer Checkpointer
	Recorder     Recorder
}

// ErrIncomplete says that a call needs a part that this guard lacks. Nothing has been recorded.
var ErrIncomplete = errors.New("the call needs more than this program can do")

// Admit decides on a call and records that. If the call may not happen, the error is an
// [*action.Refusal]. If it may, run it and then call [Guard.Finish].
func (g *Guard) Admit(ctx context.Context, call *action.Call) (*Case, error) {
	c, err := g.Decide(ctx, call)
	if err == nil && c.Verdict == action.Ask {
		err = g.approve(ctx, c)
	}
	if err == nil && c.Ruling.Verdict != action.Block {
		err = g.checkpoint(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	if err := g.Recorder.Decided(c); err != nil {
		if c.Ruling.Verdict != action.Block && len(c.All()) > 0 {
			c.abandon()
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

func (g *Guard) approve(ctx context.Context, c *Case) error {
	if g.Approver == nil {
		return ErrIncomplete
	}
	if c.isQuiet() {
		if err := g.checkpoint(ctx, c); err != nil || c.Kept.Whole {
			c.Ruling, c.Notice = Ruling{Verdict: action.Allow, By: "snapshot"}, c.Kept.Promise
			return err
		}
		c.abandon() // files can change while a person thinks
	}
	if c.Ruling = g.Approver(ctx, c); c.Ruling.Verdict != action.Allow {
		return nil
	}
	// So can a script, a link or the settings.
	switch now, err := g.Decide(ctx, c.Call); {
	case err != nil:
		c.Ruling.refuse("changed", "It was approved, but cannot be checked again: "+err.Error()+".", "")
	case slices.ContainsFunc(now.Findings, func(f action.Finding) bool { return !slices.ContainsFunc(c.All(), f.Same) }):
		c.Decision = now.Decision
		c.Ruling.refuse("changed", "What it would do changed while the user was deciding.", "The approval does not cover that.")
	}
	return nil
}

func (g *Guard) checkpoint(ctx context.Context, c *Case) error {
	switch {
	case c.Kept.Close != nil || !slices.ContainsFunc(c.All(), func(f action.Finding) bool { return len(f.Losses) > 0 }):
	case g.Checkpointer == nil:
		return ErrIncomplete
	default:
		c.Kept = g.Checkpointer(ctx, c)
		c.Notice = c.Kept.Warning
	}
	return nil
}

// Finish notes how an admitted call ended.
func (g *Guard) Finish(c *Case, outcome action.Outcome) {
	if c.Kept.Close != nil {
		c.Kept.Close()
	}
	_ = g.Recorder.Ended(c, outcome) // the outcome is then not known, and the call has run
}
