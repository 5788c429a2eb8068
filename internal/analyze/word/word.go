// Package word represents text that is only partly known before it runs: an
// argument, a path, or a piece of code.
//
// What is not literal is held in the text as marks: single bytes that valid
// UTF-8 never contains. Words can therefore be joined, cut and cleaned as
// plain strings. Only [Show] may turn one into text for a person.
package word

import "strings"

// The marks.
const (
	Hole  = "\xff" // unknown text that may be empty
	Some  = "\xfe" // unknown text that is not empty
	Fresh = "\xfd" // a name that the command itself made up, as mktemp does
	Star  = "\xfc" // a * that the shell will expand
	One   = "\xfb" // a ? that the shell will expand
	Class = "\xfa" // a [ that the shell will expand

	lowestMark = 0xfa
)

// Digits stands for a number or a time stamp that is not known. Unlike a hole, it cannot be a path or a command.
const Digits = Class + "0-9]" + Star

// Origin says where unknown text came from. Origins combine with |.
type Origin uint64

// The origins that matter to a rule.
const (
	Network   Origin = 1 << iota // downloaded
	Decoded                      // decoded, decompressed or transliterated
	Secret                       // read from a credential file or the environment
	Processes                    // the result of a search for processes
	Listing                      // the result of a search for files
	Changes                      // a diff of what is not committed
	_                            // two that package inline keeps to itself
	_
	Encoded    // in base64 or hex
	Backquoted // the output of a command in backquotes, inside quoted text
	Production // the value of a variable whose name says that it is production's
	Spliced    // text whose unknown parts are only names that find or xargs has put in
)

// Word is partly known text and where it came from.
type Word struct {
	Text   string
	Origin Origin
}

// Literal makes a word of outside text. A byte that would read as a mark
// becomes unknown text, so that no input can forge a glob or a fresh name.
func Literal(text string) Word {
	if IsLiteral(text) {
		return Word{Text: text}
	}
	safe := []byte(text)
	for i, b := range safe {
		if b >= lowestMark {
			safe[i] = Some[0]
		}
	}
	return Word{Text: string(safe)}
}

// Unknown is a word of which only the origin is known.
func Unknown(origin Origin) Word { return Word{Text: Hole, Origin: origin} }

// Concat joins words end to end and combines their origins.
func Concat(words ...Word) Word { return Join(words, "") }

// Join joins words with sep and combines their origins.
func Join(words []Word, sep string) Word {
	if len(words) == 1 {
		return words[0]
	}
	var text strings.Builder
	var origin Origin
	for i, w := range words {
		if i > 0 {
			text.WriteString(sep)
		}
		text.WriteString(w.Text)
		origin |= w.Origin
	}
	return Word{Text: text.String(), Origin: origin}
}

// With returns other text of the same origin.
func (w Word) With(text string) Word { return Word{Text: text, Origin: w.Origin} }

// IsLiteral reports whether text has no mark at all.
func IsLiteral(text string) bool { return IndexMark(text) < 0 }

// IndexMark returns the index of the first mark in text, or -1.
func IndexMark(text string) int {
	for i := range len(text) {
		if text[i] >= lowestMark {
			return i
		}
	}
	return -1
}

// HasHole reports whether part of text is unknown.
func HasHole(text string) bool {
	return strings.IndexByte(text, Hole[0]) >= 0 || strings.IndexByte(text, Some[0]) >= 0
}

// HasGlob reports whether the shell will expand text as a pattern.
func HasGlob(text string) bool {
	return strings.IndexByte(text, Star[0]) >= 0 || strings.IndexByte(text, One[0]) >= 0 ||
		strings.IndexByte(text, Class[0]) >= 0
}

// Glob marks the pattern characters of text as ones that will be expanded.
func Glob(text string) string {
	if strings.IndexByte(text, '*') < 0 && strings.IndexByte(text, '?') < 0 && strings.IndexByte(text, '[') < 0 {
		return text
	}
	marked := []byte(text)
	lastClose := strings.LastIndexByte(text, ']')
	for i, b := range marked {
		switch {
		case b == '*':
			marked[i] = Star[0]
		case b == '?':
			marked[i] = One[0]
		case b == '[' && i+1 < lastClose:
			marked[i] = Class[0]
		}
	}
	return string(marked)
}

// Unglob turns pattern marks back into the characters that were typed.
func Unglob(text string) string {
	if !HasGlob(text) {
		return text
	}
	plain := []byte(text)
	for i, b := range plain {
		switch b {
		case Star[0]:
			plain[i] = '*'
		case One[0]:
			plain[i] = '?'
		case Class[0]:
			plain[i] = '['
		}
	}
	return string(plain)
}

// Show renders text for a person.
func Show(text string) string {
	if IsLiteral(text) {
		return text
	}
	text = strings.ReplaceAll(Unglob(strings.ReplaceAll(text, Digits, "<number>")), Hole, "<unknown>")
	text = strings.ReplaceAll(text, Some, "<unknown>")
	return strings.ReplaceAll(text, Fresh, "<new>")
}

// Ellipsis stands for an unknown part where a person reads a path.
const Ellipsis = "…"

// Elide shortens the unknown parts in what [Show] has returned.
func Elide(shown string) string { return strings.ReplaceAll(shown, "<unknown>", Ellipsis) }

// Lower folds ASCII letters. Unlike [strings.ToLower] it keeps the marks.
func Lower(text string) string {
	for i := range len(text) {
		if isUpper(text[i]) {
			lower := []byte(text)
			for j := i; j < len(lower); j++ {
				lower[j] = lowerByte(lower[j])
			}
			return string(lower)
		}
	}
	return text
}

func isUpper(b byte) bool { return 'A' <= b && b <= 'Z' }

func lowerByte(b byte) byte {
	if isUpper(b) {
		return b + 'a' - 'A'
	}
	return b
}

// Span is a range of bytes in the text that was analysed.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}
