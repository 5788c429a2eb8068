package preview

import (
	"path"
	"slices"
	"strconv"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// predicate evaluates part of find's expression to never, Possible or Certain.
// reached says how sure it is that find gets as far as this part.
type predicate func(c *candidate, reached Odds) Odds

func constant(odds Odds) predicate { return func(*candidate, Odds) Odds { return odds } }

func not(odds Odds) Odds {
	if odds == Possible {
		return Possible
	}
	return oddsOf(odds == never)
}

// parse reads the expression. One that is not understood may remove anything.
func (s *search) parse(known bool) {
	const longest = 10_000 // words; it bounds the recursion
	s.follows = s.follows || slices.Contains(s.words, word.Word{Text: "-follow"})
	if known && len(s.words) <= longest {
		s.test = s.list()
	}
	if s.puzzled || s.test == nil || len(s.words) > 0 {
		if slices.ContainsFunc(s.words, func(arg word.Word) bool { return getopt.Listed("-exec -execdir -ok -okdir", arg.Text) }) {
			s.doubt("herma cannot tell what find's -exec removes")
		}
		s.minDepth, s.maxDepth, s.oneDevice = 0, -1, false
		s.test = func(c *candidate, _ Odds) Odds { c.removedWhole = Possible; return Possible }
	}
}

func (s *search) at(names string) bool {
	return len(s.words) > 0 && getopt.Listed(names, s.words[0].Text)
}

func (s *search) skip(names string) bool {
	found := s.at(names)
	if found {
		s.next()
	}
	return found
}

func (s *search) next() string {
	if len(s.words) == 0 {
		s.puzzled = true
		return ""
	}
	text := s.words[0].Text
	s.words = s.words[1:]
	return text
}

func (s *search) list() predicate {
	left := s.alternatives()
	if !s.skip(",") {
		return left
	}
	right := s.list()
	return func(c *candidate, reached Odds) Odds { left(c, reached); return right(c, reached) }
}

func (s *search) alternatives() predicate {
	left := s.conjunction()
	if !s.skip("-o -or") {
		return left
	}
	right := s.alternatives()
	return func(c *candidate, reached Odds) Odds {
		first := left(c, reached)
		if first == Certain {
			return first
		}
		return max(first, right(c, min(reached, not(first))))
	}
}

func (s *search) conjunction() predicate {
	left := s.operand()
	if s.puzzled || len(s.words) == 0 || s.at("-o -or , )") {
		return left
	}
	s.skip("-a -and")
	right := s.conjunction()
	return func(c *candidate, reached Odds) Odds {
		first := left(c, reached)
		if first == never {
			return first
		}
		return min(first, right(c, min(reached, first)))
	}
}

func (s *search) operand() predicate {
	switch {
	case s.skip("! -not"):
		inner := s.operand()
		return func(c *candidate, reached Odds) Odds { return not(inner(c, reached)) }
	case s.skip("("):
		inner := s.list()
		s.puzzled = !s.skip(")") || s.puzzled
		return inner
	}
	return s.primary(s.next())
}

func (s *search) primary(name string) predicate {
	switch name {
	case "-delete":
		s.depthFirst = true
		return removal(false, false)
	case "-exec", "-execdir", "-ok", "-okdir":
		return s.exec()
	case "-prune":
		return func(c *candidate, reached Odds) Odds { c.pruned = max(c.pruned, reached); return Certain }
	case "-false":
		return constant(never)
	case "-depth", "-d":
		s.depthFirst = true
	case "-xdev", "-mount":
		s.oneDevice = true
	case "-maxdepth":
		s.maxDepth = s.depth()
	case "-mindepth":
		s.minDepth = s.depth()
	case "-printf", "-fprint", "-fprint0", "-fls", "-regextype":
		s.next()
	case "-true", "-print", "-print0", "-ls", "-quit", "-follow", "-noleaf", "-warn", "-nowarn", "-ignore_readdir_race":
	default:
		return s.fileTest(name)
	}
	return constant(Certain)
}

func (s *search) depth() int {
	depth, err := strconv.Atoi(s.next())
	s.puzzled = s.puzzled || err != nil || depth < 0
	return depth
}

// removal is an action that removes the file. It can fail, which matters to what follows it.
func removal(whole, forced bool) predicate {
	return func(c *candidate, reached Odds) Odds {
		if whole {
			c.removedWhole = max(c.removedWhole, reached)
		} else {
			c.removed = max(c.removed, reached)
		}
		if forced && whole {
			return Certain
		}
		return Possible
	}
}

func (s *search) exec() predicate {
	var argv []word.Word
	for !s.puzzled && !s.skip(";") && (len(argv) == 0 || argv[len(argv)-1].Text != "{}" || !s.skip("+")) {
		argv = append(argv, word.Word{Text: s.next()})
	}
	if len(argv) == 0 {
		return constant(Possible)
	}
	program, args := path.Base(argv[0].Text), getopt.Spec{}.Parse(argv[1:])
	switch {
	case getopt.Listed("rm unlink rmdir", program) && len(args.Operands) == 1 && args.Operand(0) == "{}":
		return removal(args.Has("-r -R --recursive"), args.Has("-f --force"))
	case getopt.Listed("test [ grep egrep fgrep echo printf ls stat file cat head wc du cmp true false", program):
		return constant(Possible)
	}
	s.unknown("herma cannot tell what %s does with the files that find gives it", program)
	guess := removal(true, false)
	return func(c *candidate, reached Odds) Odds { return guess(c, min(reached, Possible)) }
}
