package session

import (
	"context"
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/preview"
)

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

const undoable = "yes, with herma undo"

// stakes says what is at stake, and whether it could be brought back.
func stakes(ctx context.Context, c *guard.Case) (stake, undo string) {
	findings := slices.DeleteFunc(c.All(), func(f action.Finding) bool { return !mayDestroy(f) })
	var lost *preview.Impact
	if c.Gate.Session.Place == nil {
		if lost = assess(ctx, c); lost != nil {
			stake = lost.String()
		}
	}
	isOnDisk := func(f action.Finding) bool { return f.Harm != "" || len(f.Losses) > 0 }
	switch {
	case len(findings) == 0 && len(c.Kept.Findings) == 0:
		return stake, ""
	case c.Kept.Why != "" && c.Kept.Partly:
		return stake, "partly: " + display.Visible(c.Kept.Why)
	case c.Kept.Why != "":
		return stake, "no: " + display.Visible(c.Kept.Why)
	case !c.Kept.Whole || lost != nil && lost.Remote || !slices.ContainsFunc(findings, isOnDisk):
		return stake, "no: herma keeps only files on this machine"
	case slices.ContainsFunc(findings, func(f action.Finding) bool { return !isOnDisk(f) }):
		return stake, "partly: herma keeps only files on this machine"
	}
	return stake, undoable
}

func mayDestroy(f action.Finding) bool {
	return f.Consent < action.ByClass && f.Harm != action.Reads && !f.Traits.Has(action.LosesNothing)
}

// assess allows for git changing a repository before git discards from it, as in "git stash; git stash drop".
func assess(ctx context.Context, c *guard.Case) *preview.Impact {
	findings := c.All()
	lost := preview.Assess(ctx, findings)
	changed := ""
	for _, report := range c.Call.Reports {
		for _, call := range report.Calls {
			switch {
			case call.Name != "git" || programs.OnlyReads(call.Name, call.Args()):
			case !isLoss(call, findings):
				global := programs.GitOptions(call.Args())
				changed = global.Operand(0)
			case changed != "":
				lost.Unknown, lost.Complete = append(lost.Unknown, "git "+display.Visible(word.Show(changed))+" changes the repository first"), false
				return lost
			}
		}
	}
	return lost
}

func isLoss(call *shell.Call, findings []action.Finding) bool {
	return slices.ContainsFunc(findings, func(f action.Finding) bool {
		return slices.ContainsFunc(f.Losses, func(loss action.Loss) bool { return loss.Kind == action.Git && slices.Equal(loss.Argv, call.Args()) })
	})
}
