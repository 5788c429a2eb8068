package checkpoint

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// load is a part of the store that can be given up.
type load struct {
	project *project // nil for a version 1 snapshot
	step    *record  // nil for the project's present state, which is still on the disk
	part    part     // the zero value is the whole step
	size    int64
}

// part groups a step's files, so that a build folder can go and the notes beside it stay.
type part struct {
	top   string
	large bool
}

func (p *project) partOf(name string, e tree.Entry) part {
	top, _, _ := strings.Cut(relative(name, p.root), "/")
	return part{cmp.Or(top, path.Dir(name)), e.Size > objects.ChunkSize}
}

// loads weighs each part of each step by the content that the project's present state lacks.
func (p *project) loads() (all []load) {
	present := p.present()
	if len(p.open) == 0 && len(present) > 0 && time.Since(p.lastUsed()) > pruneEvery {
		all = append(all, load{project: p})
	}
	for _, r := range p.read(stepsFolder, false) {
		sizes := map[part]int64{}
		_ = r.load() // a damaged one holds nothing
		for _, c := range r.changes {
			for _, e := range []tree.Entry{c.Before, c.After} {
				if hasContent(e) && !present[e.ID] {
					sizes[p.partOf(c.Path, e)] += e.Size
				}
			}
		}
		r.changes = nil
		whole := load{project: p, step: r, size: spaceOf(r.file)}
		for part, size := range sizes {
			if size >= p.bulk() {
				all = append(all, load{p, r, part, size})
			} else {
				whole.size += size
			}
		}
		all = append(all, whole)
	}
	return all
}

// bulk is the size from which a part of a step goes before any small work does.
func (s *Store) bulk() int64 { return min(1<<20, s.limits.MaxTotalBytes/16) }

// toGiveUp returns the next loads to go: the present state of idle projects, else bulk by size, else steps by age.
func (s *Store) toGiveUp(all []load) []load {
	if idle := slices.DeleteFunc(slices.Clone(all), func(l load) bool { return l.step != nil }); len(idle) > 0 {
		return []load{slices.MinFunc(idle, func(a, b load) int { return a.project.lastUsed().Compare(b.project.lastUsed()) })}
	}
	bulk := slices.DeleteFunc(slices.Clone(all), func(l load) bool { return l.part == part{} && (l.project != nil || l.size < s.bulk()) })
	if len(bulk) > 0 {
		slices.SortFunc(bulk, func(a, b load) int { return cmp.Or(cmp.Compare(b.size, a.size), a.step.Ended.Compare(b.step.Ended)) })
		return bulk
	}
	// The latest steps have a tenth of the limit for themselves, whatever else fills the store.
	slices.SortFunc(all, func(a, b load) int { return b.step.Ended.Compare(a.step.Ended) })
	for room := s.limits.MaxTotalBytes / 10; len(all) > 0 && room > 0; all = all[1:] {
		room -= all[0].size
	}
	slices.Reverse(all)
	return all
}

func (s *Store) shrink(ctx context.Context, excess int64) (progress bool, err error) {
	var all []load
	for _, r := range s.allLegacy() {
		all = append(all, load{step: r, size: spaceOf(r.legacy.Folder)})
	}
	for _, p := range s.allProjects() {
		if err := p.locked(ctx, func() error { all = append(all, p.loads()...); return nil }); err != nil {
			return false, err
		}
	}
	chosen := map[*project][]load{}
	for _, l := range s.toGiveUp(all) {
		if excess > 0 {
			chosen[l.project], excess = append(chosen[l.project], l), excess-l.size
		}
	}
	for _, l := range chosen[nil] {
		err = cmp.Or(err, l.step.legacy.Remove())
	}
	for p := range chosen {
		if p != nil {
			err = cmp.Or(err, p.locked(ctx, func() error { return p.giveUp(ctx, chosen[p]) }))
			p.objects.EmptyTrash()
		}
	}
	return len(chosen) > 0, err
}

func (p *project) giveUp(ctx context.Context, loads []load) error {
	present := p.present()
	for _, l := range loads {
		var err error
		switch {
		case l.step == nil && len(p.open) == 0:
			err = os.Remove(p.dir + indexFile)
		case l.step == nil:
		case l.part == part{}:
			err = os.Remove(l.step.file)
		default:
			err = p.shed(&record{file: l.step.file}, l.part, present)
		}
		if ignoreMissing(err) != nil {
			return err
		}
	}
	return p.sweep(ctx, 0)
}

// shed gives up the content of one part of a step.
func (p *project) shed(r *record, part part, present map[objects.ID]bool) error {
	if r.load() != nil {
		return nil //nolint:nilerr // It has gone meanwhile.
	}
	for i := range r.changes {
		c := &r.changes[i]
		for _, e := range []*tree.Entry{&c.Before, &c.After} {
			if hasContent(*e) && !present[e.ID] && p.partOf(c.Path, *e) == part {
				if e.Note = "it was given up to stay within undo.max_total_mb"; e.Form == tree.Stored {
					e.Form = tree.Shed
				} else {
					e.Form = tree.Unkept
				}
			}
		}
	}
	r.noteLosses()
	return r.save()
}
