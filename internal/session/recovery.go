package session

import (
	"context"
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/undo"
)

func snapshots(c *guard.Case) *undo.Store {
	return undo.Open(c.Gate.Config.Home.Dir, c.Gate.Config.Undo)
}

// Impact says what a call, which has been decided on, would destroy on this machine's disk.
func Impact(ctx context.Context, c *guard.Case) *preview.Impact {
	if c.Gate.Session.Place != nil {
		return &preview.Impact{Unknown: []string{"it runs on the " + c.Gate.Config.Terminal.Backend + " backend"}}
	}
	if lost := assess(ctx, c); lost != nil {
		return lost
	}
	// What is not known to destroy anything may still do so, if it cannot be read.
	if slices.ContainsFunc(c.All(), func(f action.Finding) bool { return f.Consent <= action.Once }) {
		return &preview.Impact{Unknown: []string{"what it does is not known"}}
	}
	return &preview.Impact{Complete: true}
}

// assess allows for the rest of the command, which may change what is there to lose.
func assess(ctx context.Context, c *guard.Case) *preview.Impact {
	lost := preview.Assess(ctx, c.All())
	if lost == nil {
		return nil
	}
	if doubt := command(c).Doubt(c.All()); doubt != "" && !slices.Contains(lost.Unknown, doubt) {
		lost.Unknown, lost.Complete = append(lost.Unknown, doubt), false
	}
	return lost
}

// stakes says what is at stake, and whether it could be brought back.
func stakes(ctx context.Context, c *guard.Case) (stake, undoable string) {
	findings := c.All()
	if c.Gate.Session.Place != nil {
		return "", "no: it runs on the " + c.Gate.Config.Terminal.Backend + " backend"
	}
	lost := assess(ctx, c)
	if lost == nil {
		if slices.ContainsFunc(findings, mayDestroy) {
			undoable = "no: herma takes no snapshot for this kind of action"
		}
		return "", undoable
	}
	switch can, reason := snapshots(c).Forecast(findings, lost); {
	case can:
		return lost.String(), "yes, with herma undo" + caveat(findings)
	case !lost.Keep.Counted && len(lost.Unknown) == 0 && c.Gate.Config.Undo.Enabled:
		return lost.String(), "not sure: " + reason
	default:
		return lost.String(), "no: " + reason
	}
}

func caveat(findings []action.Finding) string {
	if i := slices.IndexFunc(findings, func(f action.Finding) bool { return f.Unkept != "" }); i >= 0 {
		return " (but not for any file that " + display.Visible(findings[i].Unkept) + " replaces)"
	}
	return ""
}

func mayDestroy(f action.Finding) bool {
	return f.Consent < action.ByClass && f.Harm != action.Reads && !f.Traits.Has(action.LosesNothing)
}

func command(c *guard.Case) undo.Command {
	return undo.Command{Text: c.Gate.Secrets().Redact(c.Call.Text()), Reports: c.Call.Reports, Dir: c.Call.Dir, Session: c.Call.Caller.Session}
}

// keep is the session's [guard.Checkpointer].
func (s *Session) keep(ctx context.Context, c *guard.Case) guard.Kept {
	if c.Gate.Session.Place != nil || !c.Gate.Config.Undo.Enabled {
		return guard.Kept{}
	}
	snapshot, err := snapshots(c).Take(ctx, command(c), c.All())
	if err != nil {
		return guard.Kept{Warning: "no snapshot was taken, so this cannot be undone: " + err.Error()}
	}
	if snapshot == nil {
		return guard.Kept{Whole: true}
	}
	kept := guard.Kept{
		ID: snapshot.ID, Whole: snapshot.Complete, Promise: "what this destroys has been kept; to bring it back: herma undo " + snapshot.ID + caveat(c.All()),
		Close:   func() { _ = snapshot.Finish() },  // without the note, a restore is only more careful
		Abandon: func() { _ = snapshot.Discard() }, // pruning removes what is left
	}
	if snapshot.ID == "" {
		kept.Warning = "nothing could be kept, so this cannot be undone: " + snapshot.Reason
	} else if !snapshot.Complete {
		kept.Warning = "the snapshot is not complete: " + snapshot.Reason
	}
	s.pruning.Go(func() { _ = snapshots(c).Prune(context.WithoutCancel(ctx)) }) // the next run tries again
	return kept
}
