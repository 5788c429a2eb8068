package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
	"github.com/herma-guard/herma/internal/display"
)

// Selection picks a step: the one with this ID, in whichever project, or else
// the project's latest that has not been undone.
type Selection struct {
	Project        string
	ID             string
	Agent, Session string   // if set, only their steps
	Paths          []string // if set, only the changes at or below these absolute paths
}

// ErrNothing says that no step is left to undo.
var ErrNothing = errors.New("there is nothing to undo")

// List returns a project's steps, newest first. A call that has not ended is among them if it has
// changed something. It leaves out the calls that probably never ran, and restores that were not forced.
func (s *Store) List(ctx context.Context, project string) ([]Step, error) {
	p := s.project(project)
	err := p.refresh(ctx)
	return slices.DeleteFunc(steps(p.timeline(p.legacy())), func(s Step) bool { return s.Doubtful || s.Kind != KindCall && !s.Forced }), err
}

// ListAll returns every project's steps, newest first, and leaves out none.
func (s *Store) ListAll(ctx context.Context) ([]Step, error) { return s.ListNewest(ctx, math.MaxInt) }

// ListNewest is ListAll, but may leave out a project's steps after the first n, which it then does not read.
func (s *Store) ListNewest(ctx context.Context, n int) ([]Step, error) {
	records := s.allLegacy()
	var err error
	for _, p := range s.allProjects() {
		err = cmp.Or(err, p.refresh(ctx))
		records = append(records, p.timelineOf(p.newest(n), nil)...)
	}
	slices.SortStableFunc(records, newestFirst)
	return steps(records), err
}

func newestFirst(a, b *record) int { return b.Ended.Compare(a.Ended) }

func steps(records []*record) []Step {
	list := make([]Step, len(records))
	for i, r := range records {
		list[i] = r.Step
	}
	return list
}

// refresh brings the open calls up to date. It closes none, as one may be waiting for its user. Without room to scan, what is known is listed.
func (p *project) refresh(ctx context.Context) error {
	return p.locked(ctx, func() error {
		if len(p.open) > 0 {
			_ = p.catchUp(ctx, nil)
		}
		return ctx.Err()
	})
}

// timeline returns the steps, newest first.
func (p *project) timeline(legacy []*record) []*record {
	return p.timelineOf(p.newest(math.MaxInt), legacy)
}

// newest reads the heads of the last n steps to end, by which their files are named. It returns them as they began.
func (p *project) newest(n int) (records []*record) {
	entries, in := p.entries(stepsFolder), bufio.NewReader(nil)
	for i := len(entries) - 1; i >= 0 && len(records) < n; i-- {
		if r := p.readOne(stepsFolder, entries[i], func(r *record) error { return r.loadHead(in) }); r.Kind != kindGit {
			records = append(records, r)
		}
	}
	slices.Reverse(records)
	slices.SortStableFunc(records, oldestFirst)
	return records
}

func (p *project) timelineOf(records, legacy []*record) []*record {
	for _, r := range p.open {
		r.Inexact = true
		if p.summarize(r); !r.isEmpty() {
			records = append(records, r)
		}
	}
	reportsEnds := map[string]bool{}
	for _, r := range records {
		reportsEnds[r.Agent] = reportsEnds[r.Agent] || r.Kind == KindCall && !r.Inexact
	}
	for _, r := range records {
		// An agent that reports the end of its calls did not run this one, unless it was interrupted.
		r.Doubtful = r.Doubtful || r.Inexact && !r.Destroys && !r.Damaged && reportsEnds[r.Agent]
	}
	records = append(records, legacy...)
	slices.SortStableFunc(records, newestFirst)
	return records
}

// holder returns the project that has the selected step.
func (s *Store) holder(which Selection) *project {
	has := func(p *project) bool { return p.holds(which.ID) }
	p := s.project(which.Project)
	if which.ID != "" && !has(p) {
		all := s.allProjects()
		if i := slices.IndexFunc(all, has); i >= 0 {
			return all[i]
		}
	}
	return p
}

// candidates returns the steps that a selection looks at, newest first.
func (p *project) candidates(which Selection) []*record {
	legacy := p.legacy()
	if which.ID != "" {
		legacy = p.allLegacy()
	}
	return slices.DeleteFunc(p.timeline(legacy), func(r *record) bool {
		return !r.Damaged && (which.Agent != "" && r.Agent != which.Agent || which.Session != "" && r.Session != which.Session)
	})
}

// pick also returns the newer steps that it passed over because they probably never ran.
func (p *project) pick(ctx context.Context, records []*record, which Selection) (picked *record, passedOver []Step, err error) {
	for _, r := range records {
		if which.ID != "" && r.ID != which.ID || which.ID == "" && (r.Kind != KindCall || r.Restored) {
			continue
		}
		if err := p.load(ctx, r); err != nil {
			return nil, nil, err
		}
		switch concerned := len(which.Paths) == 0 || len(selected(r.changes, which.Paths)) > 0; {
		case which.ID != "" && !concerned:
			return nil, nil, fmt.Errorf("step %s did not change %s", r.ID, display.Visible(which.Paths[0]))
		case which.ID != "" || concerned && !r.Doubtful:
			return r, passedOver, nil
		case concerned:
			passedOver = append(passedOver, r.Step)
		}
	}
	switch {
	case which.ID != "":
		return nil, nil, fmt.Errorf("there is no step %s; herma undo list shows those that there are", display.Visible(which.ID))
	case passedOver != nil:
		return nil, nil, fmt.Errorf("%w; %s does not seem to have run, and herma diff %[2]s shows what changed while it was open", ErrNothing, passedOver[0].ID)
	}
	return nil, nil, ErrNothing
}

// selected keeps the changes at or below the paths, and the loss of the folders above them.
func selected(changes []tree.Change, paths []string) (kept []tree.Change) {
	if len(paths) == 0 {
		return changes
	}
	concerned := false
	for _, c := range changes {
		if withinAny(c.Path, paths) {
			kept, concerned = append(kept, c), true
		} else if c.Before.IsFolder() && !c.After.IsFolder() && slices.ContainsFunc(paths, func(name string) bool { return word.Within(name, c.Path) }) {
			kept = append(kept, c)
		}
	}
	if !concerned {
		return nil
	}
	return kept
}

func (which Selection) resolved() Selection {
	which.Paths = slices.Clone(which.Paths)
	for i, name := range which.Paths {
		which.Paths[i] = resolveAbove(name)
	}
	return which
}

// FileDiff is one path of a step.
type FileDiff struct {
	Mark
	Before, After Version
}

// Version is what was at a path. The zero value is nothing.
type Version struct {
	Mode    uint32 // as in stat(2)
	Size    int64
	Content []byte // or a link's target
	Omitted string // why Content is not given
}

// mostDiffed is the size above which Diff gives no content.
const mostDiffed = 4 << 20

// Diff calls each for every path that the selected step changed, outside git's own files.
func (s *Store) Diff(ctx context.Context, which Selection, each func(FileDiff) error) (step Step, err error) {
	which = which.resolved()
	p := s.holder(which)
	if p.isBlank() {
		_, _, err := p.pick(ctx, nil, which)
		return step, err
	}
	if err := p.acquire(ctx); err != nil {
		return step, err
	}
	defer p.release()
	if len(p.open) > 0 {
		_ = p.catchUp(ctx, nil) // as in refresh
	}
	r, _, err := p.pick(ctx, p.candidates(which), which)
	if err != nil {
		return step, err
	}
	var damage error
	for _, c := range shown(selected(r.changes, which.Paths)) {
		before, errBefore := p.version(c.Before)
		after, errAfter := p.version(c.After)
		if err := cmp.Or(errBefore, errAfter); err != nil && damage == nil {
			damage = fmt.Errorf("%s: %w", display.Visible(c.Path), err)
		}
		if err := cmp.Or(ctx.Err(), each(FileDiff{p.mark(c), before, after})); err != nil {
			return r.Step, err
		}
	}
	return r.Step, damage
}

func (p *project) version(e tree.Entry) (v Version, err error) {
	v = Version{Mode: e.Mode, Size: e.Size}
	switch {
	case e.IsLink():
		v.Content = []byte(e.Note)
	case e.Form == tree.Rebuilt:
		v.Omitted = "not kept; to rebuild it: " + e.Note
	case e.IsLost():
		v.Omitted = "not kept: " + e.Note
	case e.Form == tree.Whole || e.Size > mostDiffed:
		v.Omitted = "too large to show"
	case e.IsFile():
		if v.Content, err = p.objects.Bytes(e.ID, e.Size); err != nil {
			v.Content, v.Omitted = nil, err.Error()
		}
	}
	return v, err
}
