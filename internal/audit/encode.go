package audit

import (
	"time"
	"unicode/utf8"
)

// line writes an entry as encoding/json would. That package first studies the
// type, which costs a hook more than judging its command does.
func (e *Entry) line() []byte {
	out := append(make([]byte, 0, 512), `{"time":"`...)
	out = append(e.Time.AppendFormat(out, time.RFC3339Nano), '"')
	field := func(name, value string) { out = appendString(append(out, `,"`+name+`":`...), value) }
	optional := func(name, value string) {
		if value != "" {
			field(name, value)
		}
	}
	field("via", e.Via)
	optional("session", e.Session)
	field("tool", e.Tool)
	field("command", e.Command)
	if e.Cut {
		out = append(out, `,"cut":true`...)
	}
	optional("cwd", e.Dir)
	field("verdict", e.Verdict)
	field("by", e.By)
	optional("answer", e.Answer)
	if len(e.Rules) > 0 {
		out = append(out, `,"rules":[`...)
		for _, rule := range e.Rules {
			out = append(appendString(out, rule), ',')
		}
		out[len(out)-1] = ']'
	}
	optional("undo", e.Undo)
	return append(out, "}\n"...)
}

func appendString(out []byte, text string) []byte {
	const digits = "0123456789abcdef"
	out = append(out, '"')
	for _, r := range text { // an invalid byte comes as U+FFFD
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r < ' ' || r == '\u2028' || r == '\u2029':
			out = append(out, '\\', 'u', digits[r>>12], digits[r>>8&15], digits[r>>4&15], digits[r&15])
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
