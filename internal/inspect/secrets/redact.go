// Package secrets keeps credentials out of what a model, a chat or a log is
// shown, and out of the environment of the programs that an agent starts.
package secrets

import (
	"cmp"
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
		for line := range strings.Lines(value) { // a stream is cut at line ends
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
	s := scanner{Redactor: r, text: text}
	found, ok := s.next()
	if !ok {
		return text
	}
	var out strings.Builder
	done := 0
	for ; ok; found, ok = s.next() {
		out.WriteString(text[done:found.start])
		out.WriteString(Placeholder)
		done = found.end
	}
	out.WriteString(text[done:])
	return out.String()
}

// span is a secret, and the text before it that shows it to be one.
type span struct{ lead, start, end int }

// scanner makes one pass over a text. It looks back and ahead by bounded amounts only.
type scanner struct {
	*Redactor
	text  string
	at    int
	floor int  // the end of the last secret
	inKey bool // between the BEGIN and END lines of a private key
}

func (s *scanner) next() (found span, ok bool) {
	text := s.text
	for i := s.at; i < len(text); i++ {
		c := text[i]
		if s.starts[c] {
			found, ok = s.heldValue(i)
		}
		switch {
		case ok:
		case s.inKey && (i == 0 || text[i-1] == '\n' || i == s.floor):
			found, ok = s.keyLine(i)
		case c == '=' || c == ':':
			found, ok = s.assignment(i)
		case isWordByte(c) && (i == 0 || !isWordByte(text[i-1]) || i > 1 && text[i-2] == '\\' || c == '-'):
			found, ok = s.token(i)
		}
		if ok {
			found.start = max(found.start, s.floor)
			s.at, s.floor = found.end, found.end
			return found, true
		}
	}
	s.at = len(text)
	return span{}, false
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

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func isDigit(c byte) bool { return c-'0' < 10 }

// run returns the end of the run of word bytes and extra ones that starts at i.
func (s *scanner) run(i int, extra string) int {
	for i < len(s.text) && (isWordByte(s.text[i]) || strings.IndexByte(extra, s.text[i]) >= 0) {
		i++
	}
	return i
}
