package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

func (p *project) scanner(onChange func(tree.Change)) *tree.Scanner {
	home := resolve(p.home)
	return &tree.Scanner{Objects: p.objects, MaxFile: p.limits.MaxFileBytes, MaxTotal: p.limits.MaxTotalBytes,
		Skip: []string{home, home + "/snapshots"}, OnChange: onChange}
}

// walk scans and commits. If ctx ends it returns the progress, and no error.
func (p *project) walk(ctx context.Context, scanner *tree.Scanner, old *tree.Index, roots []string) (tree.Scan, error) {
	scan, err := scanner.Scan(ctx, old, roots)
	if err != nil {
		p.objects.Close()
		p.hastenPrune(p.limits.MaxTotalBytes)
		return scan, err
	}
	written, err := p.objects.Commit()
	p.hastenPrune(written)
	return scan, err
}

func (p *project) index() (*tree.Index, bool) {
	data, _ := os.ReadFile(p.dir + indexFile)
	return tree.DecodeIndex(data)
}

// scan brings the index up to date, and gives the changes to the open calls.
// ending is the call that has just ended, if any. A restore's own paths go to none.
func (p *project) scan(ctx context.Context, ending, restore *record) (tree.Scan, error) {
	if p.root == "" {
		return tree.Scan{Index: &tree.Index{}}, ctx.Err()
	}
	old, sound := p.index()
	if !sound && len(p.open) > 0 {
		return tree.Scan{}, p.closeBlind()
	}
	var changes []tree.Change
	dropped := p.newRecord(kindGit, "")
	dropped.Inexact = !sound && len(p.read(stepsFolder, false)) > 0 // without the index, nobody knows what git has dropped
	scanner := p.scanner(func(c tree.Change) {
		if gitRole(c) == gitObject && c.Before.IsFile() && !c.After.Exists() {
			dropped.changes = append(dropped.changes, c)
		}
		if len(p.open) > 0 && !restore.touches(c.Path) {
			changes = append(changes, c)
		}
	})
	scanner.Hasty = len(p.open) == 0
	// A root stays one, so that the loss of what pointed to it is seen.
	roots := slices.Concat(old.Roots(), []string{p.root}, sharedGitDir(p.root))
	scan, err := p.walk(ctx, scanner, old, roots)
	if err == nil && (dropped.changes != nil || dropped.Inexact) {
		slices.SortFunc(dropped.changes, byPath)
		dropped.file = p.stepFile(dropped)
		err = dropped.save()
	}
	if err == nil {
		err = p.attribute(p.withoutOtherWorktrees(changes), ending)
	}
	if err == nil && scan.Dirty {
		err = objects.WriteFile(p.dir+indexFile, scan.Index.Encode())
	}
	if err == nil && ctx.Err() != nil {
		err = fmt.Errorf("the checkpoint did not finish in time, and goes on at the next call: %w", ctx.Err())
	}
	return scan, err
}

func (r *record) touches(name string) bool {
	if r == nil {
		return false
	}
	_, found := seek(r.changes, name)
	return found
}

// closeBlind closes the open calls, whose further changes can no longer be known.
func (p *project) closeBlind() error {
	err := errors.New("the project's index is damaged, so what the calls in progress changed is not known; the next checkpoint starts anew")
	for _, r := range slices.Clone(p.open) {
		err = errors.Join(err, p.seal(r, false))
	}
	return err
}

// scanSide gives a call the changes to the paths that it named outside the project.
func (p *project) scanSide(ctx context.Context, r, restore *record) error {
	file := p.dir + sidesFolder + r.ID
	data, err := os.ReadFile(file)
	if err != nil || r.Damaged {
		return ignoreMissing(err)
	}
	old, sound := tree.DecodeIndex(data)
	if !sound {
		return cmp.Or(os.Remove(file), fmt.Errorf("what was kept outside the project for step %s is damaged", r.ID))
	}
	var changes []tree.Change
	scanner := p.scanner(func(c tree.Change) {
		if !restore.touches(c.Path) {
			changes = append(changes, c)
		}
	})
	scanner.Skip = append(scanner.Skip, p.root)
	scan, err := p.walk(ctx, scanner, old, old.Roots())
	if err == nil && changes != nil {
		r.absorb(changes)
		r.Ended = time.Now()
		err = r.save()
	}
	if err == nil && scan.Dirty {
		err = objects.WriteFile(file, scan.Index.Encode())
	}
	return cmp.Or(err, ctx.Err())
}

// catchUp brings the index and every open call up to date.
func (p *project) catchUp(ctx context.Context, restore *record) error {
	_, err := p.scan(ctx, nil, restore)
	for _, r := range p.open {
		err = cmp.Or(err, p.scanSide(ctx, r, restore))
	}
	return err
}

// attribute gives each change to one open call: one that names the path, else
// the one that has just ended, else the latest.
func (p *project) attribute(changes []tree.Change, ending *record) error {
	calls := slices.DeleteFunc(slices.Clone(p.open), func(r *record) bool { return r == ending || r.Damaged })
	if ending != nil {
		calls = append(calls, ending)
	}
	slices.Reverse(calls)
	unbounded := slices.DeleteFunc(slices.Clone(calls), func(r *record) bool { return r.Only })
	claims := claimsOf(slices.DeleteFunc(calls, func(r *record) bool { return r != ending && len(unbounded) > 0 && unbounded[0].outdates(r) }))
	shares := map[*record][]tree.Change{}
	for _, c := range changes {
		owner := claims.owner(c)
		if owner == nil && len(unbounded) > 0 {
			owner = unbounded[0]
			owner.Overlapped = owner.Overlapped || slices.ContainsFunc(unbounded, func(r *record) bool { return !r.sameSession(owner) && !owner.outdates(r) })
		}
		if owner != nil {
			shares[owner] = append(shares[owner], c)
		}
	}
	for r, share := range shares {
		for _, other := range p.open {
			if other != r && !other.Damaged {
				if err := other.noteBeside(r); err != nil {
					return err
				}
			}
		}
		r.absorb(share)
		r.Ended = time.Now()
		if err := r.save(); err != nil {
			return err
		}
	}
	return nil
}

func (r *record) sameSession(other *record) bool {
	encloses := func(outer, inner *record) bool { return outer.Around != "" && outer.Around == inner.Session }
	return r.Session == other.Session && r.Agent == other.Agent || encloses(r, other) || encloses(other, r)
}

// outdates reports whether an earlier call that is still open was more likely refused than is running beside this one.
func (r *record) outdates(earlier *record) bool {
	lead := r.Time.Sub(earlier.Time)
	return lead > time.Minute || lead > 0 && r.sameSession(earlier)
}

// claims holds the first call to name each path, and each folder above one.
type claims struct{ named, above map[string]*record }

func claimsOf(calls []*record) claims {
	all := claims{map[string]*record{}, map[string]*record{}}
	for _, r := range slices.Backward(calls) {
		for _, name := range r.Named {
			all.named[string(name)] = r
			for dir := path.Dir(string(name)); dir != "/"; dir = path.Dir(dir) {
				all.above[dir] = r
			}
		}
	}
	return all
}

func (all claims) owner(c tree.Change) *record {
	for name := c.Path; name != "/" && len(all.named) > 0; name = path.Dir(name) {
		if r := all.named[name]; r != nil {
			return r
		}
	}
	if !c.Before.Exists() { // a folder that was made for a named file
		return all.above[c.Path]
	}
	return nil
}

// close ends a call that was not seen to end. The project has just been scanned.
func (p *project) close(ctx context.Context, r *record) error {
	if err := p.scanSide(ctx, r, nil); err != nil {
		return err
	}
	return p.seal(r, false)
}

// seal makes a step of an open call, unless it changed nothing.
func (p *project) seal(r *record, exact bool) error {
	p.open = slices.DeleteFunc(p.open, func(other *record) bool { return other == r })
	if r.Inexact = !exact; exact {
		r.Ended = time.Now()
	}
	if p.summarize(r); !r.isEmpty() {
		file := p.stepFile(r)
		if !r.Damaged {
			if err := r.save(); err != nil {
				return err
			}
		}
		if err := os.Rename(r.file, file); err != nil {
			return err
		}
		r.file = file
	}
	return p.forget(r)
}

func (p *project) forget(r *record) error {
	return errors.Join(ignoreMissing(os.Remove(p.dir+openFolder+r.ID)), ignoreMissing(os.Remove(p.dir+sidesFolder+r.ID)))
}

// split makes a step of what an open call has changed so far. The call may still be running, so it stays open under a new ID.
func (p *project) split(r *record) error {
	rest := *r
	rest.ID, rest.changes = newID(), nil
	rest.file = p.dir + openFolder + rest.ID
	if err := rest.save(); err != nil {
		return err
	}
	p.open = append(p.open, &rest)
	return cmp.Or(ignoreMissing(os.Rename(p.dir+sidesFolder+r.ID, p.dir+sidesFolder+rest.ID)), p.seal(r, false))
}
