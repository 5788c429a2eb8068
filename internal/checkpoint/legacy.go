package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
	v1 "github.com/herma-guard/herma/internal/checkpoint/v1"
)

// allLegacy returns the snapshots of version 1 as steps whose changes are not loaded.
func (s *Store) allLegacy() (records []*record) {
	snapshots, _ := v1.List(s.dir())
	for _, old := range snapshots {
		r := &record{legacy: old, Ended: old.Time, Step: Step{ID: old.ID, Kind: KindCall, Time: old.Time, Command: old.Command, Dir: old.Dir,
			Session: old.Session, Files: old.Files, Bytes: old.Bytes, Complete: old.Complete, Reason: old.Reason, Restored: old.Restored}}
		if old.ByRestore {
			r.Kind, r.Forced = KindUndo, true
		}
		records = append(records, r)
	}
	return records
}

// legacy returns those that were taken in the project or of its files.
func (p *project) legacy() []*record {
	home, _ := os.UserHomeDir()
	return slices.DeleteFunc(p.allLegacy(), func(r *record) bool {
		if p.root == "" {
			return paths.FindProject(r.Dir, home) != ""
		}
		return !word.Within(resolve(r.Dir), p.root) && !word.Within(r.legacy.FirstPath(), p.root)
	})
}

// load reads a step's changes, whichever version stored them.
func (p *project) load(ctx context.Context, r *record) error {
	if r.legacy == nil || r.changes != nil {
		return r.load()
	}
	step, err := r.legacy.Convert(ctx, p.scanner(nil))
	if _, committing := p.objects.Commit(); err != nil || committing != nil {
		return fmt.Errorf("cannot read snapshot %s: %w", r.ID, cmp.Or(err, committing))
	}
	r.changes, r.altered = []tree.Change{}, step.Altered
	r.absorb(step.Changes)
	if !step.Restores && (!step.Differs || !step.Finished && step.Untouched) {
		git := r.legacy.RestoreGit(ctx, false, true)
		r.Doubtful = git.Restored == nil && (!step.Finished || git.Conflicts == nil)
	}
	return nil
}

// restoreLegacyGit reports whether it left nothing unrestored.
func (pl *plan) restoreLegacyGit(r *record) bool {
	git := r.legacy.RestoreGit(pl.ctx, pl.Force, pl.DryRun)
	if !pl.DryRun && len(pl.wanted)+len(git.Restored) > 0 {
		r.legacy.MarkPartly()
	}
	pl.result.Restored, pl.result.Conflicts = append(pl.result.Restored, git.Restored...), append(pl.result.Conflicts, git.Conflicts...)
	for _, name := range slices.Sorted(maps.Keys(git.Failures)) {
		pl.fail(name, git.Failures[name].Error())
	}
	return len(git.Conflicts)+len(git.Failures) == 0
}

func removeLegacy(records []*record) (err error) {
	for _, r := range records {
		err = errors.Join(err, r.legacy.Remove())
	}
	return err
}

func (s *Store) pruneLegacy() error {
	_, debris := v1.List(s.dir())
	for _, folder := range debris {
		if info, err := os.Stat(folder); err == nil && s.isOld(info.ModTime()) {
			_ = os.RemoveAll(folder)
		}
	}
	return removeLegacy(slices.DeleteFunc(s.allLegacy(), func(r *record) bool { return !s.isOld(r.Time) }))
}
