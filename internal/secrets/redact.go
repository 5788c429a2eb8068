// Package secrets keeps credentials out of what a model, a chat or a log is
// shown, and out of the environment of the programs that an agent starts.
package secrets

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Placeholder stands where a secret was.
const Placeholder = "[REDACTED]"

// Mode says how much to assume about a text.
type Mode uint8

// The modes.
const (
	// Output is anything that a program prints: values under secret-like names are masked too.
	Output Mode = iota
	// Source is a file that may be edited: only what is surely a secret is masked.
	Source
	// EnvFile is, or may quote, a .env file: every assigned value is masked.
	EnvFile
)

// shortestValue keeps a held value such as "1" from being masked everywhere.
const shortestValue = 6

// Redactor masks secrets. It is safe for concurrent use. A nil Redactor masks nothing.
type Redactor struct {
	values []string  // longest first
	starts [256]bool // their first bytes
	mode   Mode
}

// New returns a redactor that also masks the given exact values.
func New(values ...string) *Redactor {
	r := &Redactor{}
	for _, value := range values {
		for line := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\n' || r == '\r' }) { // a stream is cut at line ends
			if line = strings.TrimSpace(line); len(line) >= shortestValue && !strings.HasPrefix(line, "-----") {
				r.values = append(r.values, line)
				r.starts[line[0]] = true
			}
		}
	}
	slices.SortFunc(r.values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.values = slices.Compact(r.values)
	return r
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
	for found := range r.find(text, &carried{}) {
		out.WriteString(text[done:found.start])
		out.WriteString(Placeholder)
		done = found.end
	}
	if done == 0 {
		return text
	}
	out.WriteString(text[done:])
	return out.String()
}

// span is a secret, and the text before it that shows it to be one.
type span struct{ lead, start, end int }

// carried is all that one line tells about the next.
type carried struct {
	inKey bool // between the BEGIN and END lines of a private key
	quote byte // what closes a .env value that spans lines
}

// find yields the secrets in order. It looks at each line alone, so a stream gives the same as a whole text.
func (r *Redactor) find(text string, state *carried) iter.Seq[span] {
	return func(yield func(span) bool) {
		offset := 0
		for row := range strings.SplitSeq(text, "\n") {
			for line := range strings.SplitSeq(row, "\r") {
				s := scanner{Redactor: r, carried: state, text: line}
				for found, ok := s.first(); ok; found, ok = s.next() {
					if !yield(span{offset + found.lead, offset + found.start, offset + found.end}) {
						return
					}
				}
				offset += len(line) + 1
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
		c := text[i]
		if s.starts[c] {
			found, ok = s.heldValue(i)
		}
		switch {
		case ok:
		case isWordByte(c):
			if i == 0 || i == afterEscape || c == '-' || !isWordByte(text[i-1]) || text[i-1] == '-' && (i == 1 || !isAlphanumeric(text[i-2])) {
				found, ok = s.token(i)
			}
		case c == '=' || c == ':':
			found, ok = s.assignment(i)
		case c == '\\' || c == '%' || c == '[':
			afterEscape = i + escapeLength(text[i:])
		}
		if ok {
			return s.take(found), true
		}
	}
	return span{}, false
}

// take moves past a secret, and past any held value that starts inside it.
func (s *scanner) take(found span) span {
	found.start = max(found.start, s.at)
	for i := found.start; i < found.end; i++ {
		if s.starts[s.text[i]] {
			if held, ok := s.heldValue(i); ok {
				found.end = max(found.end, held.end)
			}
		}
	}
	s.at = found.end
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

func (s *scanner) heldValue(i int) (span, bool) {
	for _, value := range s.values {
		if strings.HasPrefix(s.text[i:], value) {
			return span{i, i, i + len(value)}, true
		}
	}
	return span{}, false
}

var wordBytes = [256]bool{
	'0': true, '1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true, '9': true, '_': true, '-': true,
}

func isWordByte(c byte) bool { return isLetter(c) || wordBytes[c] }

func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func isDigit(c byte) bool { return c-'0' < 10 }

// run returns the end of the run of word bytes and extra ones that starts at i.
func (s *scanner) run(i int, extra string) int {
	for i < len(s.text) && (isWordByte(s.text[i]) || strings.IndexByte(extra, s.text[i]) >= 0) {
		i++
	}
	return i
}
