package programs

import (
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// maxPrinted bounds what printf may build by using its format again and again.
const maxPrinted = 4 << 20

// Printf returns what the printf command prints.
func Printf(args []word.Word) word.Word {
	if len(args) > 0 && args[0].Text == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return word.Word{}
	}
	format, values := args[0], args[1:]
	origin := format.Origin
	for _, value := range values {
		origin |= value.Origin
	}
	var out strings.Builder
	for {
		left := formatOnce(&out, format.Text, values)
		if len(left) == 0 || len(left) == len(values) {
			return word.Word{Text: out.String(), Origin: origin}
		}
		if out.Len() > maxPrinted {
			return word.Word{Text: out.String() + word.Hole, Origin: origin}
		}
		values = left
	}
}

// formatOnce returns the values that it did not use.
func formatOnce(out *strings.Builder, format string, values []word.Word) []word.Word {
	for format != "" {
		text, rest, found := strings.Cut(format, "%")
		out.WriteString(Unescape(text))
		verb := strings.TrimLeft(rest, "-+ #0123456789.*")
		if !found || verb == "" {
			break
		}
		format = verb[1:]
		if verb[0] == '%' {
			out.WriteByte('%')
			continue
		}
		value := ""
		if len(values) > 0 {
			value, values = values[0].Text, values[1:]
		}
		switch plain := len(verb) == len(rest); {
		case plain && verb[0] == 's':
			out.WriteString(value)
		case plain && verb[0] == 'b':
			out.WriteString(Unescape(value))
		case plain && verb[0] == 'q':
			out.WriteString(Quote(value))
		case plain && verb[0] == 'd' && strings.Trim(value, "0123456789") == "" && value != "":
			out.WriteString(value)
		default:
			out.WriteString(word.Hole)
		}
	}
	return values
}

// Quote returns text as one shell word.
func Quote(text string) string {
	plain := text != ""
	for i := 0; i < len(text) && plain; i++ {
		c := text[i] | 0x20
		plain = 'a' <= c && c <= 'z' || '+' <= text[i] && text[i] <= ':' || text[i] == '_' || text[i] == '@' || text[i] == '=' && i > 0 && text[0] == '-'
	}
	if plain {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Unescape decodes backslash escapes as $'...', printf and echo -e do.
func Unescape(text string) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found || rest == "" {
			if found {
				out.WriteByte('\\')
			}
			return out.String()
		}
		decoded, used := unescapeOne(rest)
		out.WriteString(word.Literal(decoded).Text)
		text = rest[used:]
	}
}

func unescapeOne(rest string) (decoded string, used int) {
	if i := strings.IndexByte(`abeEfnrtv\'"?`, rest[0]); i >= 0 {
		return "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"[i : i+1], 1
	}
	number := func(from, most int, digits string, base int) (uint64, int) {
		end := from
		for end < len(rest) && end < from+most && strings.IndexByte(digits, rest[end]) >= 0 {
			end++
		}
		value, _ := strconv.ParseUint(rest[from:end], base, 32) // no digits is told by end
		return value, end
	}
	const hexDigits = "0123456789abcdefABCDEF"
	switch c := rest[0]; {
	case '0' <= c && c <= '7':
		value, end := number(0, 3, "01234567", 8)
		return string([]byte{byte(value)}), end
	case c == 'x':
		if value, end := number(1, 2, hexDigits, 16); end > 1 {
			return string([]byte{byte(value)}), end
		}
	case c == 'u' || c == 'U':
		most := 4
		if c == 'U' {
			most = 8
		}
		if value, end := number(1, most, hexDigits, 16); end > 1 {
			return string(rune(value)), end
		}
	case c == 'c' && len(rest) > 1:
		return string([]byte{rest[1] & 0x1f}), 2
	}
	return `\`, 0
}
