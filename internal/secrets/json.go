package secrets

import (
	"encoding/json"
	"iter"
	"strings"
)

// literal is a string in a JSON text.
type literal struct {
	start, end int
	text       string
	key        string // that it is the value of, if any
}

// literals yields the strings of valid JSON, but for its keys.
func literals(raw string) iter.Seq[literal] {
	return func(yield func(literal) bool) {
		key := ""
		for i := 0; i < len(raw); i++ {
			if raw[i] != '"' {
				if strings.IndexByte(",{[", raw[i]) >= 0 {
					key = ""
				}
				continue
			}
			l := literal{start: i, end: min(len(raw), i+2+closingQuote(raw[i+1:], '"')), key: key}
			if json.Unmarshal([]byte(raw[l.start:l.end]), &l.text) != nil {
				return
			}
			if i = l.end - 1; strings.HasPrefix(strings.TrimLeft(raw[l.end:], " \t\r\n"), ":") {
				key = l.text
			} else if !yield(l) {
				return
			}
		}
	}
}

func (l *literal) isPassword() bool {
	return (IsSecretName(l.key) || isAny(strings.ToLower(l.key), "pass pwd pin authorization cookie") || isPasswordVariable(l.key)) &&
		l.text != "" && !isReference(l.text) && !isPath(l.text)
}

// InJSON adds the passwords in a tool's arguments.
func (p *Passwords) InJSON(raw string) {
	var words []string
	for l := range literals(raw) {
		if p.InText(l.text); l.isPassword() {
			p.add(l.key, l.text)
		}
		words = append(words, l.text)
	}
	p.inWords(words, "")
}

// MaskJSON applies mask to each string of a JSON text, and replaces those whose key names a secret. The rest stays as it is written.
func MaskJSON(raw string, mask func(string) string) string {
	var out strings.Builder
	done := 0
	for l := range literals(raw) {
		masked := Placeholder
		if !l.isPassword() {
			masked = mask(l.text)
		}
		if masked != l.text {
			encoded, _ := json.Marshal(masked) // any string can be
			out.WriteString(raw[done:l.start] + string(encoded))
			done = l.end
		}
	}
	return out.String() + raw[done:]
}
