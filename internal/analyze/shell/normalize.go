package shell

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const escape = '\x1b'

// isPlain reports whether text is printable ASCII and ordinary white space.
func isPlain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c >= 0x7f || c < ' ' && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

// PlainForm returns text as a person sees it: without terminal sequences and
// NULs, and with look-alike forms of characters folded.
func PlainForm(text string) string {
	if isPlain(text) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == escape {
			i += sequenceLength(text[i:]) - 1
		} else if text[i] != 0 {
			out.WriteByte(text[i])
		}
	}
	return norm.NFKC.String(strings.ToValidUTF8(out.String(), "\uFFFD"))
}

// sequenceLength returns the length of the terminal sequence that text starts with.
func sequenceLength(text string) int {
	if len(text) < 2 {
		return len(text)
	}
	switch text[1] {
	case '[':
		if end := strings.IndexFunc(text[2:], func(r rune) bool { return r < ' ' || r > '?' }); end >= 0 {
			return end + 3
		}
	case ']', 'P', 'X', '^', '_':
		if end := strings.IndexAny(text[2:], "\a\x1b"); end >= 0 {
			if strings.HasPrefix(text[2+end:], "\x1b\\") {
				end++
			}
			return end + 3
		}
	default:
		return 2
	}
	return len(text)
}

// controlCharacter names the first character that can change what a terminal
// shows. Joiners and variation selectors are part of ordinary writing.
func controlCharacter(text string) string {
	for _, r := range text {
		switch {
		case r == escape, r == '\b', 0x80 <= r && r < 0xa0:
			return fmt.Sprintf("it holds the terminal control character U+%04X", r)
		case 0x202a <= r && r <= 0x202e, 0x2066 <= r && r <= 0x2069:
			return fmt.Sprintf("it holds U+%04X, which reorders the text that is shown", r)
		}
	}
	return ""
}
