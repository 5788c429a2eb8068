// Package keep takes the guard's checkpoints. The project is kept whatever a call does.
// Beyond it, only what the analysis names can be.
package keep

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/guard/errand"
	"github.com/herma-guard/herma/internal/guard/gate"
)

// How long a checkpoint may take. The next one goes on from where it stopped.
const (
	patience = 20 * time.Second
	// haste is for a session whose person has agreed to go on without.
	haste = 2 * time.Second
)

// Open returns the store that the settings describe.
func Open(cfg *config.Config) *checkpoint.Store {
	return checkpoint.Open(cfg.Home.Dir, checkpoint.Limits{MaxAge: cfg.Undo.MaxAge, MaxTotalBytes: cfg.Undo.MaxTotalBytes, MaxFileBytes: cfg.Undo.MaxSnapshotBytes})
}

// InCall names the variable that tells a command which call it belongs to.
const InCall = "HERMA_CALL"

// IsHidden reports whether this herma was started by a command in another's sandbox. That one has taken the checkpoint.
func IsHidden(cfg *config.Config) bool {
	if cfg.Env.Get(InCall) == "" {
		return false
	}
	probe, err := os.CreateTemp(cfg.Home.Dir, ".probe")
	if err == nil {
		_, _ = probe.Close(), os.Remove(probe.Name())
	}
	return errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)
}

// Checkpoints is a [guard.Checkpointer].
type Checkpoints struct {
	// Unpaired says that a call's step was opened by a hook that did not expect to see it end.
	Unpaired bool
}

// Begin keeps the project, and what the call names beyond it.
func (Checkpoints) Begin(ctx context.Context, c *guard.Case) guard.Kept {
	call, store := c.Call, Open(c.Gate.Config)
	pruneIfDue(store, c.Gate)
	switch {
	case c.Gate.Session.Place != nil:
		return guard.Kept{Why: "it runs on the " + c.Gate.Config.Terminal.Backend + " backend"}
	case !c.Gate.Config.Undo.Enabled:
		return guard.Kept{Why: "undo is switched off"}
	case !call.Changes:
		return guard.Kept{}
	}
	ctx, cancel := context.WithTimeout(ctx, timeFor(ctx, c.Gate))
	defer cancel()
	found := targetsOf(ctx, c)
	if call.Project == "" && len(found.named) == 0 {
		return guard.Kept{Why: cmp.Or(found.doubt, "the session has no project")}
	}
	call.Lingers = call.Lingers || slices.ContainsFunc(call.Reports, (*shell.Report).Detaches)
	taken, err := store.Begin(ctx, checkpoint.Call{
		Key: keyOf(c), Project: call.Project, Agent: call.Caller.Via, Session: call.Caller.Session,
		Command: c.Gate.Shown(call), Paths: found.named, Only: found.only,
	})
	if err != nil && IsHidden(c.Gate.Config) {
		return guard.Kept{Why: "only the step of the command that started herma is kept"}
	} else if err != nil {
		return guard.Kept{Why: cause(err), Findings: []action.Finding{failure(c.Gate, cause(err))}}
	}
	kept := guard.Kept{ID: taken.ID, Why: found.doubt, Strays: found.strays}
	if found.reaches(c.Gate.Paths.Resolve(c.Gate.Config.Home.Dir, true)) {
		kept.Why = "it may delete herma's home, which holds the checkpoints"
		return kept
	}
	if lacking, why := found.lackedBy(ctx, taken); len(lacking) > 0 {
		f := c.Gate.Finding("undo.not-kept", why)
		f.Targets, f.Patterns, f.Harm = lacking, lacking, action.Deletes
		kept.Findings, kept.Why = []action.Finding{f}, why
	} else {
		kept.Why = cmp.Or(kept.Why, why)
	}
	kept.Whole, kept.Partly = kept.Why == "", len(kept.Findings) == 0
	return kept
}

func failure(g *gate.Gate, why string) action.Finding {
	f := g.Finding("undo.failed", why)
	f.Consent = action.ForSession
	return f
}

// cause is the same from one try to the next, so that an answer to one holds for the other.
func cause(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "the checkpoint ran out of time; the next one goes on from there"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return "the checkpoint failed: " + err.Error()
}

// timeFor leaves a hook the time to ask if the checkpoint does not finish.
func timeFor(ctx context.Context, g *gate.Gate) time.Duration {
	if d := g.Weigh([]action.Finding{failure(g, "")}); len(d.Cleared) > 0 && d.Cleared[0].Consented {
		return haste
	}
	if deadline, limited := ctx.Deadline(); limited {
		return min(patience, time.Until(deadline)/3)
	}
	return patience
}

// keyOf is "" for a call that is not seen to end. The session's next such call, or its next prompt, closes it.
func keyOf(c *guard.Case) string {
	switch call := c.Call; {
	case call.Lingers, call.Ref == "" && c.Gate.Session.InHook:
		return ""
	case call.Ref != "":
		return call.Caller.Session + " " + call.Ref
	default:
		return call.ID
	}
}

// End closes the call's step.
func (k Checkpoints) End(ctx context.Context, c *guard.Case, started time.Time) string {
	key := keyOf(c)
	if k.Unpaired && key != "" {
		key = checkpoint.SessionKey(c.Call.Caller.Via, c.Call.Caller.Session)
	}
	if key == "" || c.Kept.ID == "" && c.Call.Ref == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience) // an interrupted call has changed things too
	defer cancel()
	// After an error the step stays open, and whoever lists or undoes it closes it.
	outcome, _ := Open(c.Gate.Config).End(ctx, c.Call.Project, key, started)
	notices := []string{holdPolicy(c, &outcome), explainPull(ctx, c, outcome.Step), tellLosses(c, &outcome)}
	return strings.Join(slices.DeleteFunc(notices, func(notice string) bool { return notice == "" }), "; ")
}

func tellLosses(c *guard.Case, outcome *checkpoint.Outcome) string {
	var lost []string
	for _, gap := range outcome.Lost {
		lost = append(lost, gap.Path)
	}
	switch {
	case len(lost) > 0:
		return "this changed or removed what could not be kept (" + outcome.Lost[0].Why + "): " + someOf(lost, c)
	case len(outcome.Unforeseen) > 0:
		return "this destroyed or overwrote work that git does not hold: " + someOf(outcome.Unforeseen, c) + ". To bring it back: herma undo " + outcome.Step.ID
	}
	return ""
}

func someOf(names []string, c *guard.Case) string {
	const most = 3
	var shown []string
	for _, name := range names[:min(most, len(names))] {
		shown = append(shown, strings.TrimPrefix(name, c.Call.Project+"/"))
	}
	text := display.Visible(c.Gate.Secrets().Redact(strings.Join(shown, ", ")))
	if len(names) > most {
		text += " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return text
}

// Abandon drops the call's step.
func (Checkpoints) Abandon(ctx context.Context, c *guard.Case) {
	if c.Kept.ID == "" && c.Call.Ref == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), haste)
	defer cancel()
	_ = Open(c.Gate.Config).Abandon(ctx, c.Call.Project, cmp.Or(keyOf(c), checkpoint.SessionKey(c.Call.Caller.Via, c.Call.Caller.Session))) // else it is closed as one that probably never ran
}

// NotePrompt has the session's next steps listed under what its user has just asked for.
func NotePrompt(ctx context.Context, g *gate.Gate, text string) {
	if !g.Config.Undo.Enabled || g.Session.Place != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, haste)
	defer cancel()
	_ = Open(g.Config).NotePrompt(ctx, g.Paths.Project, g.Session.ID, g.ShownText(text)) // then they are listed under none
}

// EndTurn closes the steps of calls whose end the client has not told of, so that the person's own edits stay out of them.
func EndTurn(ctx context.Context, g *gate.Gate) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = Open(g.Config).EndTurn(ctx, g.Paths.Project, g.Session.ID) // then the next prompt closes them
}

// pruneIfDue keeps no call waiting. Pruning can be cut short at any point, as when a program that links the library ends.
func pruneIfDue(store *checkpoint.Store, g *gate.Gate) {
	if store.PruneDue() && !errand.Start(g, "undo", "prune") {
		go func() { _ = store.Prune(context.Background()) }()
	}
}
