package checkpoint

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// noteBeside remembers a call that is given changes while this one is open, unless it had changed this one's paths before.
func (r *record) noteBeside(other *record) error {
	if slices.Contains(r.Beside, other.ID) || r.Named == nil && r.sameSession(other) {
		return nil
	}
	if own := claimsOf([]*record{r}); slices.ContainsFunc(other.changes, func(c tree.Change) bool { return own.owner(c) != nil }) {
		return nil
	}
	r.Beside = append(r.Beside, other.ID)
	return r.save()
}

// reclaim gives a call that has ended, and so did run, the changes to its paths that went to others while it seemed refused.
func (p *project) reclaim(r *record, started time.Time) error {
	for _, id := range r.Beside {
		other := p.call(id)
		if other == nil || other.Restored || other.Ended.Before(started) {
			continue
		}
		claims := claimsOf([]*record{other, r})
		var taken, left []tree.Change
		for _, c := range other.changes {
			owner := claims.owner(c)
			if owner == r && !r.touches(c.Path) {
				taken = append(taken, c)
				continue
			}
			left = append(left, c)
			other.Overlapped = other.Overlapped || owner == nil && !r.Only && !r.sameSession(other) && !started.IsZero()
		}
		r.absorb(taken)
		other.changes = left
		p.summarize(other)
		err := r.save()
		if err == nil && other.isEmpty() && !other.isOpen() {
			err = os.Remove(other.file)
		} else if err == nil {
			err = other.save()
		}
		if err != nil {
			return err
		}
	}
	r.Beside = nil
	return nil
}

// call returns an open call or a step, loaded, or nil.
func (p *project) call(id string) *record {
	if i := slices.IndexFunc(p.open, func(r *record) bool { return r.ID == id && !r.Damaged }); i >= 0 {
		return p.open[i]
	}
	entries, _ := os.ReadDir(p.dir + stepsFolder)
	for _, entry := range entries {
		if r := (&record{file: p.dir + stepsFolder + entry.Name()}); strings.HasSuffix(entry.Name(), "-"+id) && r.load() == nil {
			return r
		}
	}
	return nil
}

// disown takes what a call that has ended did outside the project from the open calls, each of which watches its own paths there.
func (p *project) disown(ctx context.Context, ended *record) (err error) {
	if !exists(p.dir + sidesFolder + ended.ID) {
		return nil
	}
	for _, other := range p.open {
		if other == ended || !exists(p.dir+sidesFolder+other.ID) || p.scanSide(ctx, other, nil) != nil {
			continue
		}
		var reversed []tree.Change
		for _, c := range ended.changes {
			if theirs, both := changeAt(other.changes, c.Path); both && theirs.After.Identical(c.After) {
				reversed = append(reversed, tree.Change{Path: c.Path, After: c.Before})
			}
		}
		if reversed != nil {
			other.absorb(reversed)
			err = cmp.Or(err, other.save())
		}
	}
	return err
}
