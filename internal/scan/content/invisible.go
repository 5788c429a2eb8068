package content

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// invisibleCharacters finds those that no writing system needs where they stand.
func invisibleCharacters(text string) []Hit {
	var hits []Hit
	line, previous := 1, ' '
	flagEnd := 0
	for i, r := range text {
		switch r {
		case '\n':
			line++
		case blackFlag:
			flagEnd = i + subdivisionFlag(text[i:])
		}
		if r >= 0x2000 && i >= flagEnd && len(hits) < maxHits {
			_, size := utf8.DecodeRuneInString(text[i:])
			next, _ := utf8.DecodeRuneInString(text[i+size:])
			if isHidden(previous, r, next) && (len(hits) == 0 || hits[len(hits)-1].Line != line) {
				hits = append(hits, Hit{ID: fmt.Sprintf("invisible_unicode_U+%04X", r), Line: line, Reason: fmt.Sprintf("holds the invisible character U+%04X", r)})
			}
		}
		previous = r
	}
	return hits
}

const blackFlag = 0x1f3f4

// subdivisionFlag returns the length of the flag, such as Scotland's, that text starts with, or 0.
func subdivisionFlag(text string) int {
	const longest, cancel = 4 * 8, "\U000e007f"
	if end := strings.Index(text[:min(len(text), longest)], cancel); end >= 4 &&
		!strings.ContainsFunc(text[4:end], func(r rune) bool { return (r < 0xe0061 || r > 0xe007a) && (r < 0xe0030 || r > 0xe0039) }) {
		return end + len(cancel)
	}
	return 0
}

func isHidden(previous, r, next rune) bool {
	switch {
	case r == 0x200d: // joins emoji, and shapes Persian and Indic letters
		return !needsJoiners(previous) && (!isEmoji(previous) || !isEmoji(next))
	case r == 0x200c:
		return !needsJoiners(previous)
	case r == 0x200b: // separates words where a script has no spaces
		return !unicode.In(previous, unicode.Thai, unicode.Khmer, unicode.Lao, unicode.Myanmar) || next == r
	case isVariationSelector(r): // a run of them can carry bytes
		return isVariationSelector(previous) && isVariationSelector(next)
	}
	return r == 0x2060 || 0x2062 <= r && r <= 0x2064 || r == 0xfeff || 0x202a <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069 ||
		0xe0000 <= r && r <= 0xe007f
}

func isVariationSelector(r rune) bool {
	return 0xfe00 <= r && r <= 0xfe0f || 0xe0100 <= r && r <= 0xe01ef
}

func isEmoji(r rune) bool {
	return 0x1f000 <= r && r <= 0x1faff || 0x2190 <= r && r <= 0x2bff || r == 0xfe0f
}

// needsJoiners covers the Arabic, Syriac, Indic and Mongolian scripts, with their marks.
func needsJoiners(r rune) bool {
	return 0x600 <= r && r <= 0xdff || 0x1000 <= r && r <= 0x109f || 0x1780 <= r && r <= 0x18af || 0xfb50 <= r && r <= 0xfdff || 0xfe70 <= r && r <= 0xfefc
}
