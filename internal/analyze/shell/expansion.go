package shell

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// expansion builds fields out of the pieces of a word.
type expansion struct {
	done    []word.Word
	current word.Word // the field's only piece, or just its origin once there are more
	longer  []byte
	started bool

	splits bool // results are split into fields, and wildcards match files
	braced bool // the word came out of braces, so it no longer counts as an assignment
	globs  bool // wildcards are marked, though nothing is split
}

func (e *expansion) marked(text string) string {
	if e.splits || e.globs {
		return word.Glob(text)
	}
	return text
}

func (e *expansion) add(piece word.Word) {
	e.current.Origin |= piece.Origin
	e.started = true
	if e.current.Text == "" && len(e.longer) == 0 {
		e.current.Text = piece.Text
	} else if piece.Text != "" {
		e.longer = append(append(e.longer, e.current.Text...), piece.Text...)
		e.current.Text = ""
	}
}

func (e *expansion) field() word.Word {
	if len(e.longer) > 0 {
		return e.current.With(string(e.longer))
	}
	return e.current
}

func (e *expansion) endField() {
	if e.started {
		e.done = append(e.done, e.field())
	}
	e.current, e.longer, e.started = word.Word{}, e.longer[:0], false
}

// nextElement separates the elements of "$@" or an array.
func (e *expansion) nextElement() {
	if e.splits {
		e.endField()
	} else {
		e.add(word.Word{Text: " "})
	}
}

// split adds an unquoted result, cut at the characters of IFS.
func (e *expansion) split(result word.Word, separators string) {
	if !word.IsLiteral(separators) {
		e.add(word.Unknown(result.Origin))
		return
	}
	isSpace := func(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }
	text, start, endedBySpace := result.Text, 0, false
	for i := 0; i <= len(text); i++ {
		if i < len(text) && strings.IndexByte(separators, text[i]) < 0 {
			continue
		}
		if start < i {
			e.add(result.With(word.Glob(text[start:i])))
		}
		if start = i + 1; i == len(text) {
			return
		}
		if isSpace(text[i]) {
			endedBySpace = endedBySpace || e.started
		} else {
			// Each other separator ends a field, even an empty one, unless white space just did.
			e.started = e.started || !endedBySpace
			endedBySpace = false
		}
		e.endField()
	}
}
