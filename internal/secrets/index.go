package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

// shortestValue keeps a value such as "1" from being masked everywhere.
const shortestValue = 6

// needle is one spelling of a known value.
type needle struct {
	text, name string
	lead       int  // how much of text only shows where the secret stands
	isWord     bool // it counts only where no letter adjoins it
}

// index finds any number of known values in one pass over a text.
type index struct {
	needles []needle        // sorted
	starts  [1 << 10]uint64 // a bit for the first bytes of each
}

func newIndex(values []Value) *index {
	x := &index{needles: make([]needle, 0, 8*len(values))}
	for _, v := range values {
		x.addValue(v)
	}
	slices.SortFunc(x.needles, func(a, b needle) int {
		if order := strings.Compare(a.text, b.text); order != 0 {
			return order
		}
		return strings.Compare(b.name, a.name) // one with a name comes first, and stays
	})
	x.needles = slices.CompactFunc(x.needles, func(a, b needle) bool { return a.text == b.text })
	return x
}

func (x *index) add(n needle) {
	if len(n.text) >= shortestValue {
		bit := startOf(n.text)
		x.starts[bit>>6] |= 1 << (bit & 63)
		x.needles = append(x.needles, n)
	}
}

// startOf hashes the first six bytes of text.
func startOf(text string) uint16 {
	_ = text[5]
	low := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	high := uint16(text[4]) | uint16(text[5])<<8
	return uint16((uint64(low) | uint64(high)<<32) * 0x9E3779B97F4A7C15 >> 48)
}

func (x *index) addValue(v Value) {
	name, text := v.Name, strings.TrimSpace(v.Text)
	if len(name) > longestName || strings.ContainsFunc(name, func(r rune) bool { return r >= 0x80 || !isWordByte(byte(r)) && r != '.' }) {
		name = ""
	}
	if v.Lead != "" {
		x.add(needle{text: v.Lead + text, name: name, lead: len(v.Lead), isWord: true})
		return
	}
	if len(text) < shortestValue {
		return
	}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) { // a stream is cut at line ends
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "-----") {
			x.add(needle{text: line, name: name, isWord: len(line) < 12 && (!looksRandom(line) && isAlphanumeric(line[0]))})
		}
	}
	for _, spelling := range encodings(text) {
		if spelling != text {
			x.add(needle{text: spelling, name: name})
		}
	}
}

// encodings returns the spellings of a value in hex, base64, URLs, JSON and the shell's quotes.
func encodings(text string) []string {
	inHex := hex.EncodeToString([]byte(text))
	all := append(make([]string, 0, 8), inHex, strings.ToUpper(inHex))
	for shift := range 3 {
		// The characters at the edges also depend on what stands around the value.
		encoded := base64.RawStdEncoding.EncodeToString([]byte("\x00\x00"[:shift] + text))
		encoded = encoded[(shift*8+5)/6 : (shift+len(text))*8/6]
		if all = append(all, encoded); strings.ContainsAny(encoded, "+/") {
			all = append(all, strings.ReplaceAll(strings.ReplaceAll(encoded, "+", "-"), "/", "_"), percent(encoded, "", "%%%02X"))
		}
	}
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= 0x80 || !isWordByte(byte(r)) && r != '.' }) {
		return all
	}
	for _, kept := range [...]string{"~", "~/", "~!*'()", "*", "~$&+=:@", "~!*'();/?:@&=+$,#"} { // as Python, JavaScript, Java and Go have it
		escaped := percent(text, kept, "%%%02X")
		all = append(all, escaped, strings.ReplaceAll(escaped, "%20", "+"), percent(text, kept, "%%%02x"))
	}
	plain := inJSON(text, func(rune) bool { return false })
	ascii := inJSON(text, func(r rune) bool { return r >= 0x80 })
	return append(all, plain, ascii, strings.ReplaceAll(ascii, "/", `\/`), inJSON(plain, func(rune) bool { return false }),
		inJSON(text, func(r rune) bool { return r == '<' || r == '>' || r == '&' }),
		strings.ReplaceAll(text, "'", `'\''`), strings.ReplaceAll(plain, "$", `\$`))
}

func percent(text, kept, format string) string {
	var out []byte
	for _, c := range []byte(text) {
		if isWordByte(c) || c == '.' || strings.IndexByte(kept, c) >= 0 {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, format, c)
		}
	}
	return string(out)
}

// inJSON escapes what JSON has to, and what some writers also do.
func inJSON(text string, also func(rune) bool) string {
	var out strings.Builder
	for _, r := range text {
		switch i := strings.IndexRune("\"\\\n\r\t", r); {
		case i >= 0:
			out.WriteString(`\` + `"\nrt`[i:i+1])
		case r < ' ' || also(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// find returns where the values stand, in order. Two may overlap.
func (x *index) find(text string) []span {
	if x == nil {
		return nil
	}
	found := x.appendFound(nil, text)
	plain := len(found)
	for _, lineEnd := range [...]string{"\n", `\n`} {
		found = x.appendWrapped(found, text, lineEnd)
	}
	if len(found) > plain {
		slices.SortStableFunc(found, func(a, b span) int { return a.start - b.start })
	}
	return found
}

func (x *index) appendFound(found []span, text string) []span {
	for rest := text; len(rest) >= shortestValue; rest = rest[1:] {
		if bit := startOf(rest); x.starts[bit>>6]&(1<<(bit&63)) == 0 {
			continue
		}
		n := x.longest(rest)
		if n == nil {
			continue
		}
		start := len(text) - len(rest)
		end := start + len(n.text)
		if n.isWord && (start > 1 && isAlphanumeric(text[start-1]) && text[start-2] != '\\' && !isDigit(text[start-2]) || end < len(text) && isAlphanumeric(text[end])) {
			continue
		}
		found = append(found, span{lead: start, start: start + n.lead, end: end, name: n.name})
	}
	return found
}

// longest returns the longest needle that text starts with.
func (x *index) longest(text string) *needle {
	for len(text) >= shortestValue {
		i, exact := slices.BinarySearchFunc(x.needles, text, func(n needle, text string) int { return strings.Compare(n.text, text) })
		if exact {
			return &x.needles[i]
		} else if i == 0 {
			break
		}
		// Any needle that fits is also a start of the one before text.
		before, shared := x.needles[i-1].text, 0
		for shared < len(before) && before[shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
	return nil
}

// begun returns the length of the longest end of text that a value starts with, if it is long enough to tell.
func (x *index) begun(text string) int {
	for rest := text; x != nil && len(rest) >= shortestValue; rest = rest[1:] {
		i, _ := slices.BinarySearchFunc(x.needles, rest, func(n needle, text string) int { return strings.Compare(n.text, text) })
		if i < len(x.needles) && x.needles[i].text != rest && strings.HasPrefix(x.needles[i].text, rest) {
			return len(rest)
		}
	}
	return 0
}
