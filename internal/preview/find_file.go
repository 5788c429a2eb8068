package preview

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

const gnuFind = runtime.GOOS == "linux"

// fileTest reads one of find's tests.
func (s *search) fileTest(name string) predicate {
	switch name {
	case "-name", "-iname":
		return nameTest(s.next(), name == "-iname", path.Base)
	case "-path", "-wholename", "-ipath", "-iwholename":
		return nameTest(s.next(), name[1] == 'i', func(shown string) string { return shown })
	case "-type":
		kinds := s.next()
		return func(c *candidate, _ Odds) Odds { return oddsOf(strings.Contains(kinds, typeLetter(c.subject.Mode()))) }
	case "-empty":
		return s.isEmpty
	case "-size":
		return sizeTest(s.next())
	case "-mtime":
		return s.ageTest(s.next(), 24*time.Hour)
	case "-mmin":
		return s.ageTest(s.next(), time.Minute)
	case "-newer":
		return s.newerTest(s.next())
	case "-readable", "-writable", "-executable", "-nouser", "-nogroup":
		return constant(Possible)
	}
	if strings.HasPrefix(name, "-newer") ||
		getopt.Listed("-links -ctime -cmin -cnewer -used -regex -iregex -lname -ilname -atime -amin -anewer -perm -user -group -uid -gid -inum -samefile -xtype -fstype", name) {
		s.next()
	} else {
		s.puzzled = true
	}
	return constant(Possible)
}

func nameTest(pattern string, folds bool, part func(shown string) string) predicate {
	if strings.Contains(pattern, `\`) || !word.IsLiteral(pattern) || folds && !isASCII(pattern) || folds && strings.Contains(pattern, "[") {
		return constant(Possible)
	}
	if pattern = word.Glob(pattern); folds {
		pattern = word.Lower(pattern)
	}
	return func(c *candidate, _ Odds) Odds {
		if folds {
			return matches(pattern, word.Lower(part(c.shown)))
		}
		return matches(pattern, part(c.shown))
	}
}

func typeLetter(mode fs.FileMode) string {
	switch mode.Type() {
	case 0:
		return "f"
	case fs.ModeDir:
		return "d"
	case fs.ModeSymlink:
		return "l"
	case fs.ModeNamedPipe:
		return "p"
	case fs.ModeSocket:
		return "s"
	case fs.ModeDevice:
		return "b"
	}
	return "c"
}

func (s *search) isEmpty(c *candidate, _ Odds) Odds {
	if !c.subject.IsDir() {
		return oddsOf(c.subject.Mode().IsRegular() && c.subject.Size() == 0)
	}
	if s.depthFirst {
		return Possible // find may have emptied it by then
	}
	f, err := os.Open(c.Path)
	if err != nil {
		return Possible
	}
	defer f.Close()
	names, _ := f.Readdirnames(1)
	return oddsOf(len(names) == 0)
}

// number reads find's +N, -N and N.
func number(text string) (sign int, n int64, ok bool) {
	if rest, more := strings.CutPrefix(text, "+"); more {
		sign, text = 1, rest
	} else if rest, less := strings.CutPrefix(text, "-"); less {
		sign, text = -1, rest
	}
	value, err := strconv.ParseUint(text, 10, 62)
	return sign, int64(value), err == nil
}

func sizeTest(text string) predicate {
	digits := strings.TrimRight(text, "bcwkMG")
	unit := map[string]int64{"": 512, "b": 512, "c": 1, "w": 2, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}[text[len(digits):]]
	sign, n, ok := number(digits)
	if !ok || unit == 0 {
		return constant(Possible)
	}
	holds := func(size, limit int64) bool {
		return sign > 0 && size > limit || sign < 0 && size < limit || sign == 0 && size == limit
	}
	return func(c *candidate, _ Odds) Odds {
		// GNU's find rounds up to the unit, and BSD's only to blocks.
		rounded := holds((c.subject.Size()+unit-1)/unit, n)
		if c.subject.IsDir() || !gnuFind && unit != 512 && rounded != holds(c.subject.Size(), n*unit) {
			return Possible
		}
		return oddsOf(rounded)
	}
}

// startDelay is how much later than the walk find may start, with a person to answer in between.
const startDelay = 10 * time.Minute

// ageTest is certain only where every find agrees, whenever within the delay it starts.
func (s *search) ageTest(text string, unit time.Duration) predicate {
	sign, n, ok := number(text)
	if !ok || n > 100_000 {
		return constant(Possible)
	}
	limit := time.Duration(n) * unit
	low, high := limit, limit+unit // of the ages that count as exactly n
	if unit == time.Minute {
		low, high = limit-unit, limit
	}
	slack := time.Second
	if !gnuFind || unit == time.Minute {
		slack = unit
	}
	return func(c *candidate, _ Odds) Odds {
		age := s.now.Sub(c.subject.ModTime())
		older := func(than time.Duration) Odds {
			if age > than+slack || age+startDelay < than-slack {
				return oddsOf(age > than)
			}
			return Possible
		}
		switch sign {
		case 1:
			return older(high)
		case -1:
			return not(older(limit))
		}
		return min(older(low), not(older(high)))
	}
}

func (s *search) newerTest(reference string) predicate {
	info, err := os.Lstat(inDir(s.dir, reference))
	if err != nil || !info.Mode().IsRegular() {
		return constant(Possible)
	}
	return func(c *candidate, _ Odds) Odds { return oddsOf(c.subject.ModTime().After(info.ModTime())) }
}
