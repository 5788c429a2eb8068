// Package secrets keeps credentials out of what a model, a chat or a log is
// shown, and out of the environment of the programs that an agent starts.
package secrets

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Placeholder stands where a secret without a name was. A variable's is [REDACTED:NAME].
const Placeholder = placeholderStart + "]"

const placeholderStart = "[REDACTED"

// Mode says how much to assume about a text.
type Mode uint8

// The modes.
const (
	// Output is anything that a program prints: values under secret-like names are masked too.
	Output Mode = iota
	// Source is a file that may be edited: only what is surely a secret is masked.
	Source
	// EnvFile is, or may quote, a .env file: every assigned value that is worth it is masked.
	EnvFile
)

// Redactor masks secrets. It is safe for concurrent use. A nil Redactor masks nothing.
type Redactor struct {
	values []Value
	index  *index // nil without values
	mode   Mode
}

// New returns a redactor that also masks the given exact values, which have no names.
func New(texts ...string) *Redactor {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i].Text = text
	}
	return (&Redactor{}).With(values...)
}

// With returns a redactor that masks these values too, as they are and encoded.
func (r *Redactor) With(values ...Value) *Redactor {
	if r == nil || len(values) == 0 {
		return r
	}
	all := slices.Concat(r.values, values)
	return &Redactor{values: all, index: newIndex(all), mode: r.mode}
}

// In returns the same redactor for another kind of text.
func (r *Redactor) In(mode Mode) *Redactor {
	if r == nil {
		return nil
	}
	other := *r
	other.mode = mode
	return &other
}

// Redact returns text with its secrets masked.
func (r *Redactor) Redact(text string) string {
	if r == nil {
		return text
	}
	var out strings.Builder
	done := 0
	for found := range r.find(text, r.index.find(text), &carried{}) {
		if done == 0 {
			out.Grow(len(text) + len(text)/8)
		}
		out.WriteString(text[done:found.start])
		out.WriteString(found.placeholder())
		done = found.end
	}
	if done == 0 {
		return text
	}
	out.WriteString(text[done:])
	return out.String()
}

// span is a secret, and the text before it that shows it to be one.
type span struct {
	lead, start, end int
	name             string
}

func (s span) placeholder() string {
	if s.name == "" {
		return Placeholder
	}
	return placeholderStart + ":" + s.name + "]"
}

// carried is all that one line tells about the next.
type carried struct {
	inKey bool // between the BEGIN and END lines of a private key
	quote byte // what closes a .env value that spans lines
}

// find yields the secrets in order: the known ones, and those that show themselves. Those that overlap become one.
func (r *Redactor) find(text string, known []span, state *carried) iter.Seq[span] {
	return func(yield func(span) bool) {
		var open span
		add := func(next span) bool {
			if next.start < open.end {
				open.lead, open.end, open.name = min(open.lead, next.lead), max(open.end, next.end), cmp.Or(open.name, next.name)
				return true
			}
			closed := open
			open = next
			return closed.end == 0 || yield(closed)
		}
		addKnown := func(upTo int) bool {
			for ; len(known) > 0 && known[0].start <= upTo; known = known[1:] {
				if !add(known[0]) {
					return false
				}
			}
			return true
		}
		for found := range r.shapes(text, state) {
			if !addKnown(found.start) || !add(found) {
				return
			}
		}
		if addKnown(len(text)) && open.end > 0 {
			yield(open)
		}
	}
}

// shapes yields the secrets that show themselves. It looks at each line alone, so a stream gives the same as a whole text.
func (r *Redactor) shapes(text string, state *carried) iter.Seq[span] {
	return func(yield func(span) bool) {
		s, ends := scanner{Redactor: r, carried: state}, "\n"
		if strings.Contains(text, "\r") {
			ends = "\r\n"
		}
		for offset := 0; offset < len(text); offset += len(s.text) + 1 {
			s.text, s.at = text[offset:], 0
			if end := strings.IndexAny(s.text, ends); end >= 0 {
				s.text = s.text[:end]
			}
			for found, ok := s.first(); ok; found, ok = s.next() {
				if !yield(span{offset + found.lead, offset + found.start, offset + found.end, found.name}) {
					return
				}
			}
		}
	}
}

// scanner makes one pass over a line. It looks back and ahead by bounded amounts only.
type scanner struct {
	*Redactor
	*carried
	text string
	at   int // the end of the last secret
}

// first starts with what the lines before have left open.
func (s *scanner) first() (found span, ok bool) {
	if s.quote != 0 {
		found.end = closingQuote(s.text, s.quote)
		if ok = found.end > 0; found.end < len(s.text) {
			s.quote = 0
		}
	} else if s.inKey {
		found, ok = s.keyLine()
	}
	if !ok {
		return s.next()
	}
	return s.take(found), true
}

func (s *scanner) next() (found span, ok bool) {
	text, afterEscape := s.text, -1
	for i := s.at; i < len(text); i++ {
		switch c := text[i]; kinds[c] {
		case alphanumeric:
			end := i + 1
			for end < len(text) && end != afterEscape && kinds[text[end]] == alphanumeric {
				end++
			}
			if mayStartToken(text, i, end) && (i == afterEscape || startsWord(text, i)) {
				found, ok = s.token(i)
			}
			i = end - 1
		case sign:
			found, ok = s.assignment(i)
		case escape:
			afterEscape = i + escapeLength(text[i:])
		case dash:
			if strings.HasPrefix(text[i:], keyHeader) {
				found, ok = s.keyStart(i)
			}
		default:
			continue
		}
		if ok {
			return s.take(found), true
		}
	}
	return span{}, false
}

func startsWord(text string, i int) bool {
	return i == 0 || !isWordByte(text[i-1]) || text[i-1] == '-' && (i == 1 || !isAlphanumeric(text[i-2]))
}

// mayStartToken passes over most words: a token is long, or a sign or a scheme's space follows its start.
func mayStartToken(text string, start, end int) bool {
	if end-start >= 8 || end == len(text) {
		return end-start >= 8
	}
	next := text[end]
	return next == '_' || next == '-' || next == '.' && end-start <= 4 || next == ' ' && text[start]|0x20 == 'b'
}

// take moves past a secret.
func (s *scanner) take(found span) span {
	found.start, s.at = max(found.start, s.at), found.end
	return found
}

// escapeLength measures \n, %3D or a colour such as [32m, after which a new word starts.
func escapeLength(text string) int {
	switch text[0] {
	case '\\':
		return 2
	case '%':
		return 3
	}
	n := 1
	for n < len(text) && (isDigit(text[n]) || text[n] == ';') {
		n++
	}
	return n + 1
}

// The kinds of byte.
const (
	alphanumeric = 'a'
	dash         = '-'
	underscore   = '_'
	sign         = '='
	escape       = '%'
)

// kinds has the kind of each byte. As a constant, it takes no time at start-up.
const kinds = "................................" + ".....%.......-..aaaaaaaaaa=..=.." + ".aaaaaaaaaaaaaaaaaaaaaaaaaa%%.._" + ".aaaaaaaaaaaaaaaaaaaaaaaaaa....." +
	"................................................................" + "................................................................"

func isWordByte(c byte) bool {
	return kinds[c] == alphanumeric || kinds[c] == dash || kinds[c] == underscore
}

func isAlphanumeric(c byte) bool { return kinds[c] == alphanumeric }

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func isDigit(c byte) bool { return c-'0' < 10 }

// run returns the end of the run of word bytes and extra ones that starts at i.
func (s *scanner) run(i int, extra string) int {
	for i < len(s.text) && (isWordByte(s.text[i]) || strings.IndexByte(extra, s.text[i]) >= 0) {
		i++
	}
	return i
}
