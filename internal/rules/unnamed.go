package rules

import (
	"os"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// replacesUnnamed reports whether an effect may replace files outside the project that no checkpoint can be told of.
func (e *effect) replacesUnnamed() bool {
	if e.Place != programs.Here || e.Paths.Remote || e.spares() {
		return false
	}
	if !e.isElsewhere(e.Real) { // a list may name any file, and an edit is always of one that is there
		return e.Script == nil && e.Language == 0 && (strings.HasPrefix(e.Real, word.Hole) || strings.HasPrefix(e.Real, word.Some)) && e.Target.Origin&word.Listing == 0 && e.Kind == programs.Edit
	}
	switch source := e.Content.File; {
	case e.Bulk && e.Target.Origin&word.Listing != 0 && !e.Replaces:
		return e.mayHold(word.FixedPart(e.Real)+"/"+word.Star, 1)
	case e.unknown():
		return e.mayHold(e.Real, 1)
	case e.program() == "mv":
		return word.IsLiteral(e.Real) && !word.IsLiteral(source) && e.isElsewhere(source) && e.mayHold(source, 2)
	case !e.Tree || !word.IsLiteral(e.Real):
		return false
	case e.isUnseen(e.Real): // a plain copy then most likely makes a new folder
		return e.program() == "rsync" || e.Narrowed || e.Call != nil && anyWord(e.Call.Args(), func(text string) bool { return strings.HasSuffix(text, "/.") })
	}
	return e.mayHold(e.Real+"/"+word.Star, 1)
}

// isElsewhere reports whether a path is known to lie beyond the session's own ground.
func (e *effect) isElsewhere(name string) bool {
	fixed := word.FixedPart(name)
	return strings.HasPrefix(name, "/") && !strings.Contains(name, word.Fresh) && !isVolatile(name) && !word.Within(fixed, e.Paths.Project) &&
		!e.Paths.IsProject(fixed) && !e.Paths.InProject(name) && !e.Paths.InTemp(fixed+"/x")
}

// spares reports whether the program is told to replace nothing, or to keep what it does.
func (e *effect) spares() bool {
	if e.Call == nil {
		return false
	}
	options := map[string]string{
		"cp": "-n -b --no-clobber --backup", "mv": "-n -b --no-clobber --backup", "rsync": "-b --backup --ignore-existing",
		"tar": "-k --keep-old-files --skip-old-files --backup", "unzip": "-n",
	}[e.Call.Name]
	args := (&call{Call: e.Call}).parse("")
	return options != "" && args.HasExactly(options)
}

// isUnseen reports whether a path is in a home that this disk does not have, so that it cannot say what is there.
func (e *effect) isUnseen(name string) bool {
	return word.Within(name, e.Paths.Home) && !exists(e.Paths.Home)
}

// mayHold reports whether at least so many files may match a pattern, in which an unknown part stands for any text.
func (e *effect) mayHold(pattern string, least int) bool {
	if e.isUnseen(pattern) {
		return true
	}
	dir, rest := word.FixedPart(pattern), pattern[len(word.FixedPart(pattern)):]
	first, _, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
	first = strings.NewReplacer(word.Hole, word.Star, word.Some, word.Star).Replace(first)
	entries, _ := os.ReadDir(dir) // what cannot be listed is hardly written to
	for _, entry := range entries {
		if first == word.Star || word.MatchName(first, entry.Name()) {
			least--
		}
	}
	return least <= 0
}
