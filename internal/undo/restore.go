//go:build unix

package undo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/preview"
)

// Restore brings back the snapshot with this ID, or if it is "", the latest
// that has something to restore. It restores what it can, and the result names
// the rest. It can be interrupted at any point and run again.
func (s *Store) Restore(ctx context.Context, id string, options Options) (*Result, error) {
	var passedOver []Snapshot
	if id == "" {
		var err error
		if id, passedOver, err = s.latest(ctx, options.Force); err != nil {
			return nil, err
		}
	}
	r, err := s.read(id)
	if err != nil {
		return nil, err
	}
	lock := r.lock()
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("cannot lock snapshot %s: %w", id, err)
	}
	defer lock.Close()
	if r.has(restoredMark) {
		return nil, fmt.Errorf("%w: snapshot %s has been restored already", ErrNothing, id)
	}
	p, err := newPlan(r, options)
	if err != nil {
		return nil, err
	}
	if p.result.PassedOver = passedOver; options.DryRun {
		p.rehearse(ctx)
		return p.result, ctx.Err()
	}
	return p.result, s.carryOut(ctx, p)
}

// latest also returns the newer snapshots that only Force would restore anything from.
func (s *Store) latest(ctx context.Context, force bool) (id string, passedOver []Snapshot, err error) {
	records, err := s.records()
	if err != nil {
		return "", nil, err
	}
	for _, r := range records {
		if r.Restored || r.ByRestore {
			continue
		}
		p, err := newPlan(r, Options{DryRun: true})
		if err != nil {
			return "", nil, err
		}
		p.rehearse(ctx)
		// Where a command may never have run, differences alone are no sign that it did.
		stuck := !p.result.Whole() && (p.finished || !p.untouched || r.has(partlyMark))
		isNews := p.finished && !r.has(partlyMark) || len(p.result.Failures) > 0
		if len(p.result.Restored)+len(p.result.Removed) > 0 || p.interrupted || stuck && (force || isNews) {
			return r.ID, passedOver, ctx.Err()
		}
		if stuck {
			passedOver = append(passedOver, r.Snapshot)
		}
	}
	if len(passedOver) > 0 {
		return passedOver[0].ID, nil, ctx.Err()
	}
	return "", nil, ErrNothing
}

func (p *plan) rehearse(ctx context.Context) {
	for _, s := range p.removals {
		p.result.Removed = append(p.result.Removed, string(s.Path))
	}
	for _, s := range p.puts {
		p.noteRestored(s)
	}
	p.restoreRepositories(ctx)
}

func (p *plan) noteRestored(s *step) {
	p.result.Restored = append(p.result.Restored, string(s.Path))
	// A branch's log and the like are git's bookkeeping, which the preview did not count either.
	isBookkeeping := s.Maybe && slices.ContainsFunc(p.Repos, func(r repository) bool { return word.Within(string(s.Path), string(r.GitDir)) })
	if !s.Was.isFolder() && !isBookkeeping {
		p.result.Files++
		p.result.Bytes += s.Was.Size
	}
}

func (s *Store) carryOut(ctx context.Context, p *plan) error {
	defer p.at.close()
	if err := s.keepReplaced(ctx, p); err != nil && (!p.options.Force || ctx.Err() != nil) {
		return fmt.Errorf("nothing was restored, because the files that it would replace cannot be kept (--force goes ahead without them): %w", err)
	}
	// On a full disk a restore by hard links can still work, so it goes on without the mark.
	_ = os.WriteFile(p.file(restoringMark), nil, 0o600)
	if err := p.restoreFiles(ctx); err != nil {
		return err
	}
	p.restoreRepositories(ctx)
	if len(p.result.Failures) > 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	p.conclude()
	return nil
}

func (p *plan) conclude() {
	mark := p.file(restoringMark)
	switch {
	case len(p.result.Restored)+len(p.result.Removed) == 0 && !p.interrupted && !p.has(partlyMark) && (!p.finished || p.result.Whole()):
		_ = os.Remove(mark) // a command that has not run yet still needs its snapshot
	case !p.result.Whole():
		_ = os.Rename(mark, p.file(partlyMark))
	case os.Rename(mark, p.file(restoredMark)) == nil:
		p.result.Snapshot.Restored = true
		p.releaseLinks()
	}
}

// releaseLinks leaves the restored files with one name each, as they had.
func (p *plan) releaseLinks() {
	for _, s := range p.all {
		if now, err := p.at.look(s.Path); err == nil && p.isKeptFile(&s.entry, now) {
			_ = os.Remove(p.contentFile(s.File))
		}
	}
}

// keepReplaced takes a snapshot of what the restore is about to replace, so that a restore too can be undone.
func (s *Store) keepReplaced(ctx context.Context, p *plan) error {
	var roots []preview.Victim
	for _, step := range slices.Concat(p.removals, p.puts) {
		if !step.now.isAbsent() && (!step.now.isRegular() || step.now.Size > 0) {
			roots = append(roots, preview.Victim{Path: string(step.Path), Odds: preview.Certain, NoLink: step.rewrites()})
		}
	}
	k := s.newKeeper(Command{Text: "herma undo " + p.ID, Dir: p.Dir}, math.MaxInt64)
	k.ByRestore = true
	w := preview.Walker{Visit: k.keep}
	err := w.WalkTrees(ctx, roots)
	for _, reason := range w.Doubts {
		k.lacks(reason)
	}
	if err == nil && k.Reason != "" {
		err = errors.New(k.Reason)
	}
	replaced, err := k.commit(err)
	if replaced != nil {
		p.result.Replaced = replaced.ID
	}
	return err
}
