package checkpoint

import (
	"maps"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

const (
	whyMovedIn = "it was moved here from a place that herma did not see, and may be the only copy"
	whyShared  = "another session's call ran at the same time, and may have done this"
)

// add plans the taking back of a step's changes, and reports whether any of it goes ahead. A
// repository and its files have to agree, so where git's state is at stake, one conflict stops all.
func (pl *plan) add(r *record, changes []tree.Change) bool {
	dirs, repos := byRepo(changes)
	if dirs == nil {
		pl.addFiles(r, changes)
		return true
	}
	wanted, result, together := maps.Clone(pl.wanted), *pl.result, false
	for _, dir := range dirs {
		together = pl.addRepo(r, dir, repos[dir]) || together
	}
	together = together || pl.result.waits()
	pl.addFiles(r, changes)
	if !together || pl.Force || !pl.result.waits() {
		return true
	}
	result.Conflicts, result.Held, result.Stopped = pl.result.Conflicts, pl.result.Held, r.ID
	pl.wanted, *pl.result = wanted, result
	return false
}

// stepPlan is a plan, with what is known of the step that is being added.
type stepPlan struct {
	*plan
	step           *record
	sources, homes map[string]bool // as from movable
	movedIn        map[string]bool
	claims         claims
}

func (pl *plan) addFiles(r *record, changes []tree.Change) {
	s := stepPlan{plan: pl, step: r, movedIn: map[string]bool{}, claims: claimsOf([]*record{r})}
	s.sources, s.homes = pl.movable(changes)
	for _, name := range r.MovedIn {
		s.movedIn[string(name)] = true
	}
	for _, c := range arrivals(r.changes) {
		pl.older[c.Path] = r.Kind == KindCall && r.predates(c.After.Mtime)
	}
	for _, added := range []bool{true, false} { // what was added goes first, which empties folders
		for _, c := range changes {
			if c.Repo == 0 && c.Before.Exists() != added && pl.ctx.Err() == nil {
				s.addPath(c)
			}
		}
	}
	pl.result.Altered = append(pl.result.Altered, r.altered...)
}

func (pl *plan) hold(name, why string) {
	pl.result.Held = append(pl.result.Held, Gap{Path: name, Why: why})
}

func (s stepPlan) addPath(c tree.Change) {
	now := s.state(c.Path)
	if c.Before.Form == tree.Rebuilt && !now.IsFolder() {
		s.result.Rebuild = append(s.result.Rebuild, Gap{Path: c.Path, Why: c.Before.Note})
		if c.Before = (tree.Entry{}); !c.After.Exists() {
			return
		}
	}
	replaces := now.Exists() && !now.IsFolder() && !now.SameContent(c.Before)
	switch verdict := s.judge(c, s.step.Inexact); {
	case s.homes[c.Path] || s.sources[c.Path] && !c.Before.IsLost():
		s.want(c)
	case verdict == leave:
	case c.Before.IsLost() && !now.SameContent(c.Before):
		if s.fail(c.Path, "it was not kept: "+c.Before.Note); s.sources[c.Path] {
			s.want(tree.Change{Path: c.Path})
		}
	case verdict == conflict || c.Before.Exists() && s.isBlocked(c.Path):
		if !slices.ContainsFunc(s.result.Conflicts[max(0, len(s.result.Conflicts)-1):], func(last string) bool { return word.Within(c.Path, last) }) {
			s.conflict(c.Path)
		}
	case replaces && now.Form == tree.Unkept && c.After.Form == tree.Unkept:
		s.fail(c.Path, "what is there stays until you move or remove it, as it cannot be kept: "+now.Note)
		s.blocked = s.blocked || c.Before.Exists()
	case replaces && !s.Force && s.movedIn[c.Path]:
		s.hold(c.Path, whyMovedIn)
	case replaces && !s.Force && s.step.Overlapped && s.claims.owner(c) == nil:
		s.hold(c.Path, whyShared)
	case now.IsFolder() && !c.Before.IsFolder() && (c.Before.Exists() || !c.After.IsFolder()) && !s.empty(c.Path, nil):
		s.conflict(c.Path)
	default:
		s.want(c)
	}
}
