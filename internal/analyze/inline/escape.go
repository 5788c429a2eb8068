package inline

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// unescape decodes the backslash escapes that most languages took from C.
// keepOthers says whether an unknown escape keeps its backslash. A number is
// always written as UTF-8, so that no escape can forge a mark.
func unescape(text string, keepOthers bool) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 || i+1 == len(text) {
			plain.WriteString(text)
			return plain.String()
		}
		plain.WriteString(text[:i])
		text = text[i+1:]
		text = text[writeEscape(&plain, text, keepOthers):]
	}
}

// writeEscape decodes the escape that text starts with, and returns its length.
func writeEscape(plain *strings.Builder, text string, keepOthers bool) int {
	c := text[0]
	if i := strings.IndexByte("ntrabfv\\'\"", c); i >= 0 {
		plain.WriteByte("\n\t\r\a\b\f\v\\'\""[i])
		return 1
	}
	if r, size := numericEscape(text); size > 0 {
		plain.WriteRune(r)
		return size
	}
	switch {
	case c == '\n':
	case c == 'N' && byteAt(text, 1) == '{':
		plain.WriteString(word.Some)
		return after(text, 0, "}")
	case keepOthers:
		plain.WriteByte('\\')
		fallthrough
	default:
		plain.WriteByte(c)
	}
	return 1
}

func numericEscape(text string) (r rune, size int) {
	start, limit, base, digits := 1, 0, 16, "0123456789abcdefABCDEF"
	switch c := text[0]; {
	case '0' <= c && c <= '7':
		start, limit, base, digits = 0, 3, 8, "01234567"
	case (c == 'x' || c == 'u') && byteAt(text, 1) == '{':
		start, limit = 2, 16
	case c == 'x':
		limit = 2
	case c == 'u':
		limit = 4
	case c == 'U':
		limit = 8
	}
	end := start
	for end < len(text) && end-start < limit && strings.IndexByte(digits, text[end]) >= 0 {
		end++
	}
	if end == start {
		return 0, 0
	}
	n, err := strconv.ParseInt(text[start:end], base, 32)
	if err != nil {
		n = utf8.RuneError
	}
	if start == 2 && byteAt(text, end) == '}' {
		end++
	}
	return rune(n), end
}
