package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// selection is how far a search has narrowed the files, up to some point in its expression.
type selection struct {
	narrowed bool
	names    []string // patterns of which every match has one, if there are such
}

// mostNames is how many alternative names are told apart.
const mostNames = 8

func (s selection) or(other selection) selection {
	either := selection{narrowed: s.narrowed && other.narrowed}
	if s.names != nil && other.names != nil && len(s.names)+len(other.names) <= mostNames {
		either.names = slices.Concat(s.names, other.names)
	}
	return either
}

// group is a part of find's expression in brackets.
type group struct {
	before  selection
	negated bool
	earlier *selection // what its alternatives so far select
}

// alternative ends one alternative, and returns what the next starts from.
func (g *group) alternative(ended selection) selection {
	if g.earlier != nil {
		ended = ended.or(*g.earlier)
	}
	g.earlier = &ended
	return g.before
}

// close returns what the whole group selects.
func (g *group) close(last selection) selection {
	if g.alternative(last); g.negated {
		return g.before
	}
	return *g.earlier
}

type search struct {
	selection
	roots []word.Word
	deep  bool // what lies directly in a root is left out
}

// matches returns words that stand for the files found.
func (s *search) matches() []word.Word {
	var found []word.Word
	for _, root := range s.roots {
		found = append(found, s.matchesIn(root)...)
	}
	return found
}

func (s *search) matchesIn(root word.Word) []word.Word {
	below := func(name string) word.Word {
		return word.Word{Text: strings.TrimSuffix(root.Text, "/") + "/" + name, Origin: root.Origin | word.Listing}
	}
	switch {
	case !s.narrowed:
		return []word.Word{below(word.Star)}
	case s.names == nil:
		return []word.Word{below(word.Some)}
	}
	var found []word.Word
	for _, name := range s.names {
		if found = append(found, below(word.Some+"/"+name)); !s.deep {
			found = append(found, below(name))
		}
	}
	return found
}
