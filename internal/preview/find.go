package preview

import (
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// search is one run of find.
type search struct {
	*Walker
	dir   string
	words []word.Word // what is left to parse
	now   time.Time
	test  predicate

	minDepth, maxDepth int
	depthFirst         bool // which makes -prune do nothing
	oneDevice          bool
	follows            bool
	puzzled            bool // the expression is not understood
}

// candidate is a file that find looks at, and what the expression does to it.
type candidate struct {
	Victim
	shown   string      // the path as find spells it
	subject fs.FileInfo // what tests see: under -L, a link's target

	removed, removedWhole, pruned Odds
}

func (w *Walker) find(loss *action.Loss) {
	roots, expression, follows := programs.SplitFind(loss.Argv)
	s := &search{Walker: w, dir: loss.Dir, now: time.Now(), maxDepth: -1, follows: follows}
	followsRoots := follows
	for _, arg := range loss.Argv[:len(loss.Argv)-len(expression)] {
		followsRoots = followsRoots || arg.Text == "-H"
		s.puzzled = s.puzzled || getopt.Listed("-d -x -P", arg.Text) && (arg.Text != "-P" || follows)
	}
	roots, ok := w.arguments(loss.Dir, roots)
	if !ok {
		return
	}
	s.words, ok = w.arguments(loss.Dir, expression)
	if slices.ContainsFunc(s.words, func(arg word.Word) bool { return getopt.Listed("-D -files0-from", arg.Text) }) {
		w.doubt("herma cannot tell where find searches")
	}
	s.parse(ok)
	for _, root := range roots {
		if v, ok := w.locate(inDir(loss.Dir, root.Text), false); ok {
			s.look(candidate{Victim: v, shown: root.Text}, followsRoots, nil)
		}
	}
}

// look applies the expression to a file, and to what is below it. above holds the folders that lead to it.
func (s *search) look(c candidate, follow bool, above []fs.FileInfo) {
	inside := c.Victim
	if follow && c.Info.Mode()&fs.ModeSymlink != 0 {
		if target, ok := s.locate(c.Path, true); ok {
			inside = target
		}
	}
	c.subject = inside.Info
	if len(above) >= s.minDepth {
		s.test(&c, Certain)
	}
	if c.Odds = c.removedWhole; c.Odds != never {
		s.tree(c.Victim)
	} else if c.Odds = c.removed; c.Odds != never {
		s.one(c.Victim)
	}
	if !s.enters(&c, above) {
		return
	}
	above = append(above, c.subject)
	s.children(inside.Path, func(info fs.FileInfo) {
		child := candidate{Victim: Victim{Path: join(inside.Path, info.Name()), Info: info}, shown: join(c.shown, info.Name())}
		s.look(child, s.follows, above)
	})
}

func (s *search) enters(c *candidate, above []fs.FileInfo) bool {
	if !c.subject.IsDir() || len(above) == s.maxDepth || c.pruned == Certain && !s.depthFirst || c.removedWhole != never && !s.follows && c.Info.IsDir() {
		return false
	}
	if s.oneDevice && len(above) > 0 {
		if deviceOf(c.subject) != deviceOf(above[0]) {
			return false
		}
	}
	return !slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, c.subject) })
}
