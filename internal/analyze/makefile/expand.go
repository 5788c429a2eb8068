package makefile

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

const deepest = 32 // references inside references

// indexOutside returns the index of the first of some bytes that is in no brackets, or -1.
func indexOutside(text, wanted string) int {
	depth := 0
	for i := range len(text) {
		switch b := text[i]; {
		case depth == 0 && strings.IndexByte(wanted, b) >= 0:
			return i
		case b == '(' || b == '{':
			depth++
		case b == ')' || b == '}':
			depth--
		}
	}
	return -1
}

func (r *reader) expand(text string, depth int) string {
	if r.budget -= len(text) + 1; r.budget < 0 || depth > deepest {
		return word.Hole
	}
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "$")
		if out.WriteString(before); rest == "" {
			return out.String()
		}
		switch rest[0] {
		case '$':
			out.WriteByte('$')
			text = rest[1:]
		case '(', '{':
			end := indexOutside(rest[1:], ")}")
			if end < 0 {
				return out.String() + word.Hole
			}
			out.WriteString(r.reference(rest[1:end+1], depth+1))
			text = rest[end+2:]
		default:
			out.WriteString(r.reference(rest[:1], depth+1))
			text = rest[1:]
		}
	}
}

func (r *reader) reference(body string, depth int) string {
	if i := indexOutside(body, " :"); i >= 0 && body[i] == ' ' {
		return r.call(body[:i], body[i+1:], depth)
	} else if i >= 0 {
		from, to, _ := strings.Cut(r.expand(body[i+1:], depth), "=")
		if !strings.Contains(from, "%") {
			from, to = "%"+from, "%"+to
		}
		return r.substitute(from, to, r.reference(body[:i], depth))
	}
	value, defined := r.variables[r.expand(body, depth)]
	if !defined {
		return word.Hole // it may come from the environment or from an included file
	}
	return r.expand(value, depth)
}

func (r *reader) call(function, arguments string, depth int) string {
	switch function {
	case "shell":
		r.run(r.expand(arguments, depth))
	case "wildcard", "strip", "sort": // the shell expands a pattern to the same names
		return r.expand(arguments, depth)
	case "info", "warning", "error":
		return ""
	case "patsubst":
		if parts := strings.SplitN(r.expand(arguments, depth), ",", 3); len(parts) == 3 {
			return r.substitute(strings.TrimSpace(parts[0]), strings.TrimSpace(parts[1]), parts[2])
		}
	case "addprefix":
		prefix, names, _ := strings.Cut(r.expand(arguments, depth), ",")
		return r.substitute("%", prefix+"%", names)
	}
	return word.Hole
}

func (r *reader) substitute(from, to, text string) string {
	prefix, suffix, _ := strings.Cut(from, "%")
	names := strings.Fields(text)
	if r.budget -= len(names) * len(to); r.budget < 0 {
		return word.Hole
	}
	for i, name := range names {
		rest, starts := strings.CutPrefix(name, prefix)
		if stem, ends := strings.CutSuffix(rest, suffix); starts && ends {
			names[i] = strings.Replace(to, "%", stem, 1)
		}
	}
	return strings.Join(names, " ")
}
