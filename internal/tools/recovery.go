package tools

import (
	"context"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/tools/gate"
	"github.com/herma-guard/herma/internal/undo"
)

func (h *hearing) snapshots() *undo.Store {
	return undo.Open(h.gate.Config.Home.Dir, h.gate.Config.Undo)
}

// isLocal reports whether the findings are about this machine's disk.
func (h *hearing) isLocal() bool { return h.gate.Session.Place == nil }

// Impact says what an action, which has been decided on, would destroy on this machine's disk.
func (g *Guard) Impact(ctx context.Context, a gate.Action, result *gate.Result) (*preview.Impact, error) {
	current, err := g.Gate()
	if err != nil {
		return nil, err
	}
	if current.Session.Place != nil {
		return &preview.Impact{Unknown: []string{"it runs on the " + current.Config.Terminal.Backend + " backend"}}, nil
	}
	h := &hearing{Guard: g, gate: current, actions: []gate.Action{a}}
	if lost := h.assess(ctx, result.All()); lost != nil {
		return lost, nil
	}
	// What is not known to destroy anything may still do so, if it cannot be read.
	if slices.ContainsFunc(result.All(), func(f action.Finding) bool { return f.Consent <= action.Once }) {
		return &preview.Impact{Unknown: []string{"what it does is not known"}}, nil
	}
	return &preview.Impact{Complete: true}, nil
}

// assess allows for the rest of the command, which may change what is there to lose.
func (h *hearing) assess(ctx context.Context, findings []action.Finding) *preview.Impact {
	lost := preview.Assess(ctx, findings)
	if lost == nil {
		return nil
	}
	if doubt := h.command().Doubt(findings); doubt != "" && !slices.Contains(lost.Unknown, doubt) {
		lost.Unknown, lost.Complete = append(lost.Unknown, doubt), false
	}
	return lost
}

// preview says what is at stake, and whether it could be brought back.
func (h *hearing) preview(ctx context.Context) (stake, undoable string) {
	findings := h.result.All()
	if !h.isLocal() {
		return "", "no: it runs on the " + h.gate.Config.Terminal.Backend + " backend"
	}
	lost := h.assess(ctx, findings)
	if lost == nil {
		if slices.ContainsFunc(findings, mayDestroy) {
			undoable = "no: herma takes no snapshot for this kind of action"
		}
		return "", undoable
	}
	switch can, reason := h.snapshots().Forecast(findings, lost); {
	case can:
		return lost.String(), "yes, with herma undo" + caveat(findings)
	case !lost.Keep.Counted && len(lost.Unknown) == 0 && h.gate.Config.Undo.Enabled:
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
	return f.Consent < action.ByClass && f.Harm != action.Reads && !strings.HasPrefix(f.Rule, "url.") && f.Rule != "policy.undo"
}

func (h *hearing) command() undo.Command {
	text, dir := h.gate.Describe(h.actions)
	return undo.Command{Text: text, Shown: h.gate.Secrets().Redact(text), Dir: dir, Session: h.gate.Session.ID}
}

// take keeps what the action would destroy.
func (h *hearing) take(ctx context.Context) error {
	if h.snapshot != nil || !h.isLocal() || !h.gate.Config.Undo.Enabled {
		return nil
	}
	var err error
	h.snapshot, err = h.snapshots().Take(ctx, h.command(), h.result.All())
	return err
}

// keep takes the snapshot for an action that has been allowed. Without one it still runs, as it was told to.
func (h *hearing) keep(ctx context.Context) {
	if !slices.ContainsFunc(h.result.All(), func(f action.Finding) bool { return len(f.Losses) > 0 }) {
		return
	}
	switch err := h.take(ctx); {
	case err != nil:
		h.Notice = "no snapshot was taken, so this cannot be undone: " + err.Error()
	case h.snapshot == nil:
		return
	case h.snapshot.ID == "":
		h.Notice = "nothing could be kept, so this cannot be undone: " + h.snapshot.Reason
	case !h.snapshot.Complete:
		h.Notice = "the snapshot is not complete: " + h.snapshot.Reason
	}
	if h.snapshot != nil {
		h.outcome.Undo = h.snapshot.ID
		h.pruning.Go(func() { _ = h.snapshots().Prune(context.WithoutCancel(ctx)) }) // the next run tries again
	}
	if h.Notice != "" {
		h.notice(h.Notice)
	}
}

func (h *hearing) discardSnapshot() {
	if h.snapshot != nil {
		_ = h.snapshot.Discard() // pruning removes what is left
		h.snapshot, h.outcome.Undo = nil, ""
	}
}

// passesQuietly lets a loss through unasked if all of it is the project's or temporary, and has been kept.
func (h *hearing) passesQuietly(ctx context.Context) bool {
	cfg := h.gate.Config
	if !cfg.Approvals.AllowRecoverable || !cfg.Undo.Enabled || !h.isLocal() ||
		slices.ContainsFunc(h.result.Findings, func(f action.Finding) bool { return !isRecoverable(&f, h.gate.Paths) }) {
		return false
	}
	if err := h.take(ctx); err != nil || h.snapshot != nil && !h.snapshot.Complete {
		return false
	}
	h.outcome = gate.Outcome{Verdict: action.Allow, By: "snapshot"}
	if h.snapshot != nil {
		h.Notice = "what this destroys has been kept; to bring it back: herma undo " + h.snapshot.ID + caveat(h.result.All())
	}
	return true
}

// isRecoverable reports whether all that is wrong with a finding is a loss on the session's own ground.
func isRecoverable(f *action.Finding, policy *paths.Policy) bool {
	if len(f.Losses) == 0 || f.Consent != action.ByTarget || slices.ContainsFunc(f.Losses, func(loss action.Loss) bool { return loss.Unsure }) {
		return false
	}
	switch f.Rule {
	case "git.stash-drop", "git.branch-delete", "git.branch-overwrite":
		return word.Within(f.Losses[0].Dir, policy.Project) && f.Losses[0].Argv[0].Text[0] != '-'
	case "git.reset-hard", "git.discard-changes", "git.clean":
		// These name the project's folder, but leave it and its history standing.
		return !slices.ContainsFunc(f.Patterns, func(path string) bool { return !policy.IsProject(path) && !isOwnGround(path, policy) })
	case "files.find-delete":
		return !slices.ContainsFunc(f.Patterns, func(path string) bool { return !isOwnGround(path, policy) && (!policy.IsProject(path) || !f.Narrowed) })
	case "files.recursive-delete", "files.delete-glob", "files.sync-delete", "files.erase":
		return !slices.ContainsFunc(f.Patterns, func(path string) bool { return !isOwnGround(path, policy) })
	}
	return false
}

func isOwnGround(path string, policy *paths.Policy) bool {
	return policy.InProject(path) || policy.InTemp(path)
}

// Finish notes that the permitted action has run.
func (p *Permit) Finish() {
	if p.snapshot != nil {
		_ = p.snapshot.Finish() // without the note, a restore is only more careful
	}
}
