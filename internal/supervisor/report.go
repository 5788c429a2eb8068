package supervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/egress/proxy"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/sandbox"
)

// Report is what came of a run.
type Report struct {
	Status  int
	Project string
	Steps   []checkpoint.Step // newest first
	Lost    []checkpoint.Gap
	Hosts   []proxy.Refused
	sandbox.Findings
	Remotes  []string // keys of git's settings that have a new address
	Dropped  []string // those that held only inside
	Keyed    []string // files that were refused for a bound key's sake
	Unkept   []string // and those that no checkpoint could hold
	Unshown  []string // folders that have changed, and that checkpoints leave to their tools
	Shadowed []string // paths that git has changed only inside
	GitErr   error
	Unhooked bool
	Err      error // of the last checkpoint
}

// ownSession is that of the run's own step, which gets every change that no call of the hook's claims.
// No event from inside can name it, and so none can close that step.
func (r *run) ownSession() string { return r.Session.ID + "-run" }

// begin keeps the project. It returns nil if undo is off.
func (r *run) begin(ctx context.Context) (*checkpoint.Checkpoint, error) {
	if !r.config.Undo.Enabled {
		return nil, nil
	}
	words := []string{"herma wrap --"}
	for _, arg := range r.Args {
		words = append(words, programs.Quote(arg))
	}
	slow := time.AfterFunc(2*time.Second, func() { fmt.Fprintln(r.Notices, "herma: taking a checkpoint of the project first") })
	defer slow.Stop()
	step, err := keep.Open(r.config).Begin(ctx, checkpoint.Call{
		Key: r.ownSession(), Project: r.project, Agent: r.Session.Via, Session: r.ownSession(), Around: r.Session.ID,
		Command: r.gate.ShownText(strings.Join(words, " ")),
	})
	if err != nil {
		return nil, fmt.Errorf("the checkpoint failed, so nothing ran: %w", err)
	}
	return step, nil
}

// end closes the run's steps, and adds them to the report.
func (r *run) end(ctx context.Context, step *checkpoint.Checkpoint, report *Report) {
	if step == nil {
		return
	}
	store := keep.Open(r.config)
	if r.hooked.Load() {
		_ = store.NotePrompt(ctx, r.project, r.Session.ID, "") // it closes what is open, as listing would
	}
	outcome, err := store.End(ctx, r.project, step.Key, time.Time{})
	if report.Lost, report.Err = outcome.Lost, err; outcome.Step != nil {
		report.Steps = []checkpoint.Step{*outcome.Step}
	}
	if err == nil && r.hooked.Load() {
		report.Steps, report.Err = store.List(ctx, r.project)
		report.Steps = slices.DeleteFunc(report.Steps, func(s checkpoint.Step) bool { return s.Session != r.Session.ID && s.Session != r.ownSession() })
	}
}

// Lines words the report for the person. A run that has left no trace has none.
func (r *Report) Lines() (lines []string) {
	if len(r.Steps) > 0 {
		lines = r.changes()
	}
	if r.Err != nil {
		lines = append(lines, "the last checkpoint failed, and herma undo list tries it again: "+r.Err.Error())
	}
	if r.GitErr != nil {
		lines = append(lines, "the changes to git's settings could not be kept: "+display.Visible(r.GitErr.Error()))
	}
	var lost, refused []string
	for _, gap := range r.Lost {
		lost = append(lost, gap.Path)
	}
	for _, host := range r.Hosts {
		refused = append(refused, host.Endpoint)
	}
	for _, row := range []struct {
		text  string
		names []string
	}{
		{"changed or removed, and could not be kept: %s", lost},
		{"refused: %s. To allow a host: herma wrap --allow-host HOST[:PORT]", refused},
		{"kept from being written, since it would run outside the sandbox: %s", r.Refused},
		{"kept from being written, since it is for a bound key: %s. Change it yourself, and start again", r.Keyed},
		{"kept from being changed, since no checkpoint can hold it: %s. Do that yourself, or raise undo.max_snapshot_mb", r.Unkept},
		{"changed too, which herma diff does not show: %s. If in doubt, have its tool make it again", r.Unshown},
		{"set aside, since it would run outside the sandbox: %s. To use one, read it and rename it", r.SetAside},
		{"changed by git only inside, since it would run outside the sandbox: %s. git status shows yours as changed: read git diff -R, then restore or remove them", r.Shadowed},
		{"git has new addresses in: %s", r.Remotes},
		{"git settings that were not kept, since they could run something outside the sandbox: %s", r.Dropped},
	} {
		if len(row.names) > 0 {
			lines = append(lines, fmt.Sprintf(row.text, r.some(row.names)))
		}
	}
	if r.Unhooked && len(r.Steps) > 0 {
		lines = append(lines, "the agent never ran herma's hook, so its commands were confined but not read")
	}
	return lines
}

func (r *Report) changes() []string {
	var sum checkpoint.Step
	var names []string
	isCut := false
	for _, step := range r.Steps {
		sum.Added, sum.Changed, sum.Removed = sum.Added+step.Added, sum.Changed+step.Changed, sum.Removed+step.Removed
		for _, mark := range step.Sample {
			names = append(names, mark.Op+mark.Path)
		}
		names = append(names, step.Git...)
		isCut = isCut || len(step.Sample) < step.Added+step.Changed+step.Removed
	}
	if isCut {
		names = append(names, "…")
	}
	what := fmt.Sprintf("%d added, %d changed, %d removed: %s", sum.Added, sum.Changed, sum.Removed, r.some(names))
	first := r.Steps[len(r.Steps)-1].ID
	if len(r.Steps) == 1 {
		return []string{what, "to see it: herma diff " + first + "; to take it back: herma undo " + first}
	}
	return []string{what, fmt.Sprintf("to see the %d steps: herma undo list; to take them all back: herma undo --to %s", len(r.Steps), first)}
}

func (r *Report) some(names []string) string {
	const most = 5
	var shown []string
	for _, name := range names[:min(most, len(names))] {
		shown = append(shown, display.Visible(strings.TrimPrefix(name, r.Project+"/")))
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}
