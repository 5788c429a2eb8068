package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/herma-guard/herma/internal/display"
)

// Options says how to restore.
type Options struct {
	To       bool // take back all the later steps first
	Force    bool // replace work that was done after the step
	DryRun   bool
	Progress func(done, total int) // may be nil
}

// Result is what a restore did, or under DryRun would do. Its paths are absolute.
type Result struct {
	Step  Step   `json:"snapshot"`        // the step that was taken back; of several, the oldest
	Steps []Step `json:"steps,omitempty"` // all of several, newest first
	// Restored names the paths, and in words the parts of git, that are as they were again.
	Restored []string `json:"restored"`
	Files    int      `json:"files"` // how many of those are files
	Bytes    int64    `json:"bytes"`
	Removed  []string `json:"removed,omitempty"` // what the step had added
	// Conflicts names what has changed since the step, and was left for want of Force.
	Conflicts []string  `json:"conflicts,omitempty"`
	Failures  []Failure `json:"failures,omitempty"`
	// Held names what may not be the step's own work, and was left for want of Force too.
	Held []Gap `json:"held,omitempty"`
	// Stopped is the ID of a step that was left whole, because git and the files go back together.
	Stopped string `json:"stopped,omitempty"`
	// Older names those of Removed that are dated before the step: copies, or files that it moved in.
	Older []string `json:"older,omitempty"`
	// Altered names files of a version 1 snapshot that were written to after they were kept.
	Altered []string `json:"altered,omitempty"`
	// Replaced is the ID of the restore's own step, which holds what it replaced.
	Replaced   string `json:"replaced,omitempty"`
	PassedOver []Step `json:"passed_over,omitempty"` // newer steps that probably never ran
	Rebuild    []Gap  `json:"rebuild,omitempty"`     // removed folders that a tool makes again, and how
}

// Failure is something that could not be restored.
type Failure struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Whole reports whether nothing was left unrestored.
func (r *Result) Whole() bool { return !r.waits() && len(r.Failures) == 0 }

// waits reports whether something was left for want of Force.
func (r *Result) waits() bool { return len(r.Conflicts)+len(r.Held) > 0 }

// Undo takes back the selected step. It restores what it can, and the result
// names the rest. It can be interrupted at any point and run again.
func (s *Store) Undo(ctx context.Context, which Selection, options Options) (*Result, error) {
	which = which.resolved()
	return s.holder(which).restore(ctx, KindUndo, which, options, func(pl *plan, records []*record) ([]*record, error) {
		r, passedOver, err := pl.pick(ctx, records, which)
		if err != nil {
			return nil, err
		}
		pl.result.PassedOver = passedOver
		targets := []*record{r}
		if options.To {
			targets = slices.DeleteFunc(slices.Clone(records[:slices.Index(records, r)+1]), func(later *record) bool {
				return later != r && (later.Kind != KindCall || later.Doubtful || later.legacy != nil)
			})
		}
		if targets = slices.DeleteFunc(targets, func(r *record) bool { return r.Restored }); len(targets) == 0 {
			return nil, fmt.Errorf("%w: step %s has been undone already", ErrNothing, r.ID)
		}
		return targets, nil
	})
}

// Redo reverses the project's latest undo that has not been reversed.
func (s *Store) Redo(ctx context.Context, project string, options Options) (*Result, error) {
	return s.project(project).restore(ctx, KindRedo, Selection{}, options, func(_ *plan, records []*record) ([]*record, error) {
		if i := slices.IndexFunc(records, func(r *record) bool { return r.Kind == KindUndo && !r.Restored && r.legacy == nil }); i >= 0 {
			return records[i : i+1], nil
		}
		return nil, errors.New("there is nothing to redo")
	})
}

type chooser func(*plan, []*record) (newestFirst []*record, err error)

func (p *project) restore(ctx context.Context, kind Kind, which Selection, options Options, choose chooser) (*Result, error) {
	pl := p.newPlan(ctx, options)
	defer pl.at.Close()
	if p.isBlank() {
		_, err := choose(pl, nil)
		return nil, err
	}
	if err := p.acquire(ctx); err != nil {
		return nil, err
	}
	defer p.release()
	if p.hasIndex() || len(p.read(stepsFolder, false)) > 0 {
		_ = p.catchUp(ctx, nil) // a restore looks at each path itself, so a full disk does not stop it
	}
	pl.records = p.candidates(which)
	own := unfinished(pl.records, kind, which)
	var err error
	if own != nil {
		err = pl.resume(own)
	} else if targets, failure := choose(pl, pl.records); failure != nil {
		err = failure
	} else {
		own, err = pl.takeBack(kind, targets, which.Paths)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return pl.result, pl.carryOut(own)
}

// isBlank spares a look at a project without checkpoints from making its folder.
func (p *project) isBlank() bool { return !p.exists() && len(p.allLegacy()) == 0 }

func (p *project) hasIndex() bool { return p.root == "" || exists(p.dir+indexFile) }

// unfinished returns the restore that was cut short, if it is the last thing that happened and is asked for again.
func unfinished(records []*record, kind Kind, which Selection) *record {
	for _, r := range records {
		if r.Unfinished && !r.Restored && r.Kind == kind && (which.ID == "" || r.Reverts[len(r.Reverts)-1] == which.ID) && which.Paths == nil {
			return r
		} else if !r.isOpen() {
			break
		}
	}
	return nil
}

// takeBack plans the steps in turn, up to the first conflict, and returns the restore's own record.
func (pl *plan) takeBack(kind Kind, targets []*record, paths []string) (*record, error) {
	own := pl.newRecord(kind, "")
	for _, r := range targets {
		if err := pl.load(pl.ctx, r); err != nil {
			return nil, err
		}
		changes := selected(r.changes, paths)
		if pl.add(r, changes) || own.Reverts == nil {
			own.Reverts = append(own.Reverts, r.ID)
		}
		if pl.result.waits() || pl.blind || pl.blocked {
			break
		}
		if len(shown(changes)) == len(shown(r.changes)) && (len(changes) == len(r.changes) || r.Git == nil) {
			own.Settles = append(own.Settles, r.ID)
		}
	}
	own.Command = "herma " + string(kind)
	if last := own.Reverts[len(own.Reverts)-1]; len(own.Reverts) > 1 {
		own.Command += " --to " + last
	} else if kind == KindUndo {
		own.Command += " " + last
	}
	own.changes, own.Forced = pl.changes(), pl.Force
	return own, nil
}

func (pl *plan) record(id string) *record {
	if i := slices.IndexFunc(pl.records, func(r *record) bool { return r.ID == id }); i >= 0 {
		return pl.records[i]
	}
	return &record{Step: Step{ID: id}} // it has been pruned
}

func (pl *plan) carryOut(own *record) error {
	work := pl.changes()
	if len(work) > 0 && !pl.DryRun {
		if err := pl.prepare(own); err != nil {
			return err
		}
	}
	known := len(pl.result.Failures) // another try will not mend these
	pl.apply(work)
	if err := pl.ctx.Err(); err != nil {
		return err
	}
	for _, id := range own.Reverts {
		if r := pl.record(id); r.legacy != nil && !pl.restoreLegacyGit(r) {
			own.Settles = slices.DeleteFunc(own.Settles, func(settled string) bool { return settled == id })
		}
	}
	if !pl.DryRun {
		pl.conclude(own, len(pl.result.Failures) == known)
	}
	for _, id := range own.Reverts {
		pl.result.Step = pl.record(id).Step
		if len(own.Reverts) > 1 {
			pl.result.Steps = append(pl.result.Steps, pl.result.Step)
		}
	}
	return nil
}

// prepare keeps what the restore will replace, and records its plan.
func (pl *plan) prepare(own *record) error {
	if own.Unfinished {
		return nil
	}
	scanner := pl.scanner(nil)
	for i, c := range own.changes {
		if !c.Before.IsFile() {
			continue
		}
		var err error
		if own.changes[i].Before, err = scanner.Look(pl.ctx, &pl.at, c.Path); err != nil {
			return cannotKeep(err)
		}
	}
	if _, err := pl.objects.Commit(); cmp.Or(pl.ctx.Err(), err) != nil {
		return cannotKeep(cmp.Or(pl.ctx.Err(), err))
	}
	if gaps := lost(own.changes); gaps != nil {
		return fmt.Errorf("nothing was restored, because %s is in the way and cannot be kept: %s; move or remove it, and try again",
			display.Visible(relative(gaps[0].Path, pl.root)), gaps[0].Why)
	}
	pl.summarize(own)
	own.Unfinished, own.file = true, pl.stepFile(own)
	// On a full disk the restore goes on without a record, if the step itself holds all that is replaced: only redo is lost.
	if err := own.save(); err != nil && pl.Force {
		return cannotKeep(err)
	} else if err != nil {
		own.file = ""
	}
	return nil
}

func cannotKeep(err error) error {
	return fmt.Errorf("nothing was restored, because the files that it would replace cannot be kept: %w", err)
}

// conclude marks the steps. A mark that cannot be written does no harm: the next undo finds nothing to do, and tries again.
func (pl *plan) conclude(own *record, finished bool) {
	if finished {
		for _, id := range own.Settles {
			pl.markRestored(pl.record(id), true)
		}
	}
	if pl.hasIndex() {
		_ = pl.catchUp(pl.ctx, own)
	}
	if own.file != "" {
		own.Unfinished, pl.result.Replaced = !finished, own.ID
		_ = own.save()
	}
}

// markRestored also reverses the marks that a restore had set.
func (pl *plan) markRestored(r *record, restored bool) {
	if r.isOpen() && pl.split(r) != nil {
		return
	}
	if r.legacy != nil {
		r.Restored = restored
		r.legacy.Mark(restored)
	} else if r.file != "" && r.load() == nil {
		r.Restored = restored
		_ = r.save()
	}
	for _, id := range r.Settles {
		pl.markRestored(pl.record(id), !restored)
	}
}
