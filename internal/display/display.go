// Package display makes untrusted text fit to show.
package display

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible makes untrusted text safe to print on one line: control characters,
// invisible ones and invalid bytes are spelled out as escapes.
func Visible(text string) string {
	var out strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\t':
			out.WriteString(`\t`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == utf8.RuneError && size == 1, r < ' ', r == 0x7f:
			fmt.Fprintf(&out, `\x%02x`, text[i])
		case r > 0x7f && !unicode.IsPrint(r):
			fmt.Fprintf(&out, `\u{%04x}`, r)
		default:
			out.WriteString(text[i : i+size])
		}
		i += size
	}
	return out.String()
}

// Clip shortens text to about limit bytes, at a character boundary.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}
