package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// plan is what it takes to restore some steps. Making it changes nothing in the project.
type plan struct {
	*project
	Options
	ctx     context.Context
	at      tree.Cursor
	hasher  *tree.Scanner
	records []*record
	result  *Result
	seen    map[string]tree.Entry
	wanted  map[string]tree.Change // from what was seen to what is to be
	older   map[string]bool        // files that came with a step and are dated before it
	blocked bool                   // a file that cannot be kept is where a kept one belongs
	blind   bool                   // a path could not be looked at

	packedRefs map[string]map[string]string // by git directory
	dropped    []*record
}

func (p *project) newPlan(ctx context.Context, options Options) *plan {
	hasher := p.scanner(nil)
	hasher.Objects = nil
	return &plan{project: p, Options: options, ctx: ctx, hasher: hasher, result: &Result{Restored: []string{}},
		older: map[string]bool{}, seen: map[string]tree.Entry{}, wanted: map[string]tree.Change{}, packedRefs: map[string]map[string]string{}}
}

// state returns what is at a path once the plan so far is carried out.
func (pl *plan) state(name string) tree.Entry {
	if c, planned := pl.wanted[name]; planned {
		return c.After
	}
	e, known := pl.seen[name]
	if !known {
		var err error
		if e, err = pl.hasher.Look(pl.ctx, &pl.at, name); err != nil {
			pl.fail(name, tree.Cause(err))
			pl.blind = true
		}
		pl.seen[name] = e
	}
	return e
}

// want plans to put back what a change replaced.
func (pl *plan) want(c tree.Change) {
	pl.state(c.Path)
	pl.wanted[c.Path] = tree.Change{Path: c.Path, Repo: c.Repo, Before: pl.seen[c.Path], After: c.Before}
}

func (pl *plan) changes() []tree.Change {
	all := slices.SortedFunc(maps.Values(pl.wanted), byPath)
	return slices.DeleteFunc(all, func(c tree.Change) bool { return !c.Before.Exists() && !c.After.Exists() })
}

func (pl *plan) fail(name, reason string) {
	pl.result.Failures = append(pl.result.Failures, Failure{name, reason})
}

func (pl *plan) conflict(name string) { pl.result.Conflicts = append(pl.result.Conflicts, name) }

type verdict int

const (
	leave verdict = iota
	putBack
	conflict
)

// judge compares what is at a path with what a step found and left there. Of an
// inexact step's changes, only what holds nothing of its own is surely not the person's.
func (pl *plan) judge(c tree.Change, inexact bool) verdict {
	now := pl.state(c.Path)
	asLeft := now.Same(c.After) && !inexact
	switch {
	case now.Identical(c.Before):
		return leave
	case now.Same(c.Before) || now.IsFolder() && c.Before.IsFolder() || c.Before.Same(c.After): // only attributes are at stake
		if now.Identical(c.After) && !inexact || pl.Force && now.Exists() && !c.Before.Same(c.After) {
			return putBack
		}
		return leave
	case now.IsFolder() && c.After.IsFolder() && !c.Before.Exists() && !inexact: // it goes only if it is empty
		return putBack
	case pl.Force, asLeft, now.Same(c.After) && (!now.Exists() || pl.isStartOf(c.Path, now, c.Before)):
		return putBack
	}
	return conflict
}

var errDiffers = errors.New("the content differs")

// matcher is a writer that fails when it is given more or other bytes than its reader has.
type matcher struct{ io.Reader }

func (m matcher) Write(kept []byte) (int, error) {
	found := make([]byte, len(kept))
	n, err := io.ReadFull(m, found)
	if !bytes.Equal(found[:n], kept[:n]) {
		return 0, errDiffers
	}
	return n, err
}

// isStartOf reports whether a file is a truncated form of a kept one.
func (pl *plan) isStartOf(name string, now, kept tree.Entry) bool {
	if !now.IsFile() || !kept.IsFile() || kept.Form != tree.Stored || now.Size > kept.Size {
		return false
	}
	f, err := pl.at.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	err = pl.objects.Copy(matcher{f}, kept.ID, kept.Size)
	return err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// isBlocked reports whether a link or a file is where a folder above the path was.
func (pl *plan) isBlocked(name string) bool {
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if above := pl.state(dir); above.Exists() {
			return !above.IsFolder()
		}
	}
	return false
}

// empty plans the removal of all in a folder, if all that is left there may go, or under Force.
func (pl *plan) empty(dir string, mayGo func(tree.Change) bool) bool {
	scan, err := pl.hasher.Scan(pl.ctx, &tree.Index{}, []string{dir})
	if err != nil || pl.ctx.Err() != nil {
		return false
	}
	names := map[string]bool{}
	for name, e := range scan.Index.All() {
		if _, known := pl.seen[name]; !known {
			pl.seen[name] = e
		}
		names[name] = true
	}
	for name := range pl.wanted {
		names[name] = word.Within(name, dir)
	}
	var left []tree.Change
	for name, inside := range names {
		if c := (tree.Change{Path: name, After: pl.state(name)}); inside && name != dir && c.After.Exists() {
			if mayGo != nil {
				c.Repo = len(dir)
			}
			if !pl.Force && (mayGo == nil || !mayGo(c)) {
				return false
			}
			left = append(left, c)
		}
	}
	for _, c := range left {
		pl.want(c)
	}
	return true
}

// resume plans the rest of a restore that was cut short.
func (pl *plan) resume(own *record) error {
	if err := own.load(); err != nil {
		return err
	}
	for _, c := range own.changes {
		switch now := pl.state(c.Path); {
		case now.Identical(c.After) && !now.IsFolder():
		case !now.Exists() || now.Same(c.Before) || now.SameContent(c.After) || pl.isStartOf(c.Path, now, c.After):
			pl.want(tree.Change{Path: c.Path, Repo: c.Repo, Before: c.After})
		case gitRole(c) != gitTrace && gitRole(c) != gitIndex:
			pl.conflict(c.Path)
		}
	}
	for _, gap := range lost(pl.changes()) {
		if c, _ := changeAt(own.changes, gap.Path); c.Before.IsLost() { // it was to be moved, and its place is taken
			delete(pl.wanted, gap.Path)
			pl.conflict(gap.Path)
		}
	}
	if pl.result.Conflicts != nil {
		own.Settles = nil
	}
	return nil
}
