package preview

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// expansion is one word that the shell makes of a pattern.
type expansion struct {
	text string
	odds Odds
}

// expand does to a word in dir what the shell will. Results are spelled as the pattern is.
func (w *Walker) expand(dir, pattern string) []expansion {
	switch {
	case word.HasHole(pattern):
		w.unknown("%s is not known until the command runs", word.Show(pattern))
		return nil
	case strings.Contains(pattern, word.Fresh):
		if strings.Contains(pattern, "..") {
			w.unknown("%s is not known until the command runs", word.Show(pattern))
		}
		return nil
	case !word.HasGlob(pattern):
		return []expansion{{pattern, Certain}}
	case strings.Contains(pattern, word.Star+word.Star):
		w.doubt("** reaches further in some programs than in others")
	}
	found := []expansion{{"", Certain}}
	for part := range strings.SplitAfterSeq(pattern, "/") {
		found = w.expandPart(dir, found, part)
	}
	found = slices.DeleteFunc(found, func(e expansion) bool {
		_, err := os.Lstat(inDir(dir, e.text))
		return w.failed(err)
	})
	if !slices.ContainsFunc(found, func(e expansion) bool { return e.odds == Certain }) {
		found = append(found, expansion{word.Unglob(pattern), Certain})
	}
	return found
}

func (w *Walker) expandPart(dir string, parents []expansion, part string) []expansion {
	pattern := strings.TrimSuffix(part, "/")
	var found []expansion
	for _, parent := range parents {
		if !word.HasGlob(pattern) {
			found = append(found, expansion{parent.text + part, parent.odds})
			continue
		}
		w.children(inDir(dir, parent.text), func(info fs.FileInfo) {
			name := info.Name()
			if odds := matches(pattern, name); odds != never && (name[0] != '.' || pattern[0] == '.') {
				found = append(found, expansion{parent.text + name + part[len(pattern):], min(odds, parent.odds)})
			}
		})
	}
	slices.SortFunc(found, func(a, b expansion) int { return strings.Compare(a.text, b.text) })
	return found
}

// matches allows for the locale, which decides what ? and [] make of a name that is not ASCII.
func matches(pattern, name string) Odds {
	first := strings.Index(pattern, word.Class)
	if first < 0 && !strings.Contains(pattern, word.One) || isASCII(name) {
		return oddsOf(word.Match(pattern, name))
	}
	if last := strings.LastIndexByte(pattern, ']'); first >= 0 && last > first {
		pattern = pattern[:first] + word.Star + pattern[last+1:]
	}
	return min(Possible, oddsOf(word.Match(strings.ReplaceAll(pattern, word.One, word.Star), name)))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func oddsOf(certain bool) Odds {
	if certain {
		return Certain
	}
	return never
}

// arguments returns a command line as its program will see it, unless part of it is unknown.
func (w *Walker) arguments(dir string, argv []word.Word) (args []word.Word, ok bool) {
	if !word.IsLiteral(dir) {
		w.doubt("the folder that it runs in is not known until the command runs")
		return nil, false
	}
	for _, arg := range argv {
		if word.HasHole(arg.Text) || strings.Contains(arg.Text, word.Fresh) {
			w.unknown("the argument %s is not known until the command runs", word.Show(arg.Text))
			return nil, false
		}
		if arg.Origin&word.Listing != 0 {
			w.doubt("the names come from another program's output")
		}
		for _, found := range w.expand(dir, arg.Text) {
			if found.odds != Certain {
				w.unknown("what %s matches depends on the locale", word.Show(arg.Text))
			}
			args = append(args, word.Word{Text: found.text})
		}
	}
	return args, true
}

func inDir(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return join(dir, name)
}

// locate finds what a path names as the kernel does: a link at its end is
// followed only when asked, or when a slash or a dot comes after it.
func (w *Walker) locate(name string, follow bool) (v Victim, ok bool) {
	dir, base := path.Split(name)
	if follow || base == "" || base == "." || base == ".." {
		dir, base = name, ""
	}
	_, err := os.Stat(dir)
	if w.failed(err) {
		if strings.Contains(name+"/", "/../") {
			w.unknown("%s leads through a folder that is not there yet", name)
		}
		return v, false
	}
	if dir, err = filepath.EvalSymlinks(dir); w.failed(err) {
		return v, false
	}
	v.Path = path.Join(filepath.ToSlash(dir), base)
	v.Info, err = os.Lstat(v.Path)
	return v, !w.failed(err)
}
