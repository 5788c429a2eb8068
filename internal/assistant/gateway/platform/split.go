package platform

import (
	"strings"
	"unicode/utf16"
)

// Width is what one character counts towards a platform's limit.
type Width func(rune) int

// UTF16 counts as JavaScript does, which is never less than by character.
func UTF16(r rune) int { return max(1, utf16.RuneLen(r)) }

// Split cuts text into pieces within limit, which join to the text again. It
// cuts after a line, else after a word, unless that wastes half a piece.
func Split(text string, limit int, width Width) (pieces []string) {
	for text != "" {
		end := cut(text, limit, width)
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return pieces
}

func cut(text string, limit int, width Width) int {
	used := 0
	for at, r := range text {
		if used += width(r); used <= limit || at == 0 {
			continue
		}
		for _, gap := range []byte("\n ") {
			if i := strings.LastIndexByte(text[:at], gap); i >= at/2 {
				return i + 1
			}
		}
		return at
	}
	return len(text)
}
