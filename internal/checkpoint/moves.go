package checkpoint

import (
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// move is a file that is not kept and only changed its name. It holds two places in a list of changes.
type move struct{ from, to int }

// movesIn pairs the changes in which such a file left one path and came to another.
func movesIn(changes []tree.Change) (moves []move) {
	left := map[uint64]int{}
	for i, c := range changes {
		if c.Before.IsFile() && !c.Before.SameContent(c.After) {
			left[c.Before.Inode] = i
		}
	}
	for to, c := range changes {
		if from, ok := left[c.After.Inode]; ok && c.After.IsLost() && changes[from].Before.SameContent(c.After) {
			moves = append(moves, move{from, to})
			delete(left, c.After.Inode)
		}
	}
	return moves
}

// lost returns the content that the changes destroy or alter, and that is not kept. A file that only moves is not among it.
func lost(changes []tree.Change) (gaps []Gap) {
	moved := map[int]bool{}
	for _, m := range movesIn(changes) {
		moved[m.from] = true
	}
	for i, c := range changes {
		if c.Before.IsLost() && !c.Before.SameContent(c.After) && !moved[i] {
			gaps = append(gaps, Gap{Path: c.Path, Why: c.Before.Note})
		}
	}
	return gaps
}

// movable returns the paths that a file which is not kept can be moved back from, and to.
func (pl *plan) movable(changes []tree.Change) (sources, homes map[string]bool) {
	sources, homes = map[string]bool{}, map[string]bool{}
	moves := movesIn(changes)
	for _, m := range moves {
		to := changes[m.to]
		now := pl.state(to.Path)
		sources[to.Path] = now.Inode == to.After.Inode && now.SameContent(to.After) && changes[m.from].Before.IsLost()
	}
	for _, m := range moves {
		from, to := changes[m.from], changes[m.to]
		now := pl.state(from.Path)
		free := !now.Exists() || sources[from.Path] || now.IsFile() && !now.IsLost() && (pl.Force || now.Same(from.After))
		homes[from.Path] = sources[to.Path] && free && !pl.isBlocked(from.Path)
	}
	for _, m := range moves {
		sources[changes[m.to].Path] = homes[changes[m.from].Path]
	}
	return sources, homes
}

// moveBack renames the files that are not kept, and returns the work that is left.
func (a *applier) moveBack(work []tree.Change) []tree.Change {
	work = slices.Clone(work)
	moves, inTheWay := movesIn(work), map[int]bool{}
	for _, m := range moves {
		inTheWay[m.from] = true
	}
	for before := 0; before != len(moves); {
		before = len(moves)
		moves = slices.DeleteFunc(moves, func(m move) bool {
			from, to := &work[m.from], &work[m.to]
			if inTheWay[m.to] || !a.try(*to, func() error { return a.at.Move(from.Path, from.Before, to.Path, to.Before) }) {
				return a.failed[to.Path] && a.spare(from.Path)
			}
			to.Before, from.Before, inTheWay[m.from] = from.Before, tree.Entry{}, false
			return true
		})
	}
	for _, m := range moves {
		a.fail(work[m.to].Path, "it is now "+work[m.from].Path+", and another file that is not kept has its place")
		a.spare(work[m.from].Path)
		a.spare(work[m.to].Path)
	}
	return work
}

func (a *applier) spare(name string) bool {
	a.failed[name] = true
	return true
}

// arrivals returns the files that a step brought to a path, and whose content it took from no path that was seen.
func arrivals(changes []tree.Change) (arrived []tree.Change) {
	inodes, contents := map[uint64]bool{}, map[objects.ID]bool{}
	for _, c := range changes {
		if c.Before.IsFile() {
			inodes[c.Before.Inode], contents[c.Before.ID] = true, true
		}
	}
	for _, c := range changes {
		if e := c.After; c.Repo == 0 && e.IsFile() && e.Size > 0 && !e.Linked && !inodes[e.Inode] && !contents[e.ID] {
			arrived = append(arrived, c)
		}
	}
	return arrived
}

// predates reports whether a file's time is before the step, however coarse the file system's clock.
func (r *record) predates(nanos int64) bool {
	return nanos != 0 && time.Unix(0, nanos).Add(tree.Tick(nanos)).Before(r.Time)
}

// noteMovedIn goes by the time of birth, which a rename keeps, and a copy or an archive cannot set.
func (r *record) noteMovedIn() {
	for _, c := range arrivals(r.changes) {
		if r.predates(tree.Born(c.Path)) {
			r.MovedIn = append(r.MovedIn, []byte(c.Path))
		}
	}
}
