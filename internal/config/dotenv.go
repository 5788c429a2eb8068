package config

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// assignment is one NAME=value of a .env file, before ${...} is expanded.
type assignment struct {
	position
	name, value string
	from, to    int // the value's bytes in the text, quotes included
}

// parseDotenv reads python-dotenv's syntax. Like that library it skips a line
// it cannot read, unless the line is about a variable that may guard something.
func parseDotenv(path, text string) (all []assignment, warnings []warning, err error) {
	for from, line := 0, 1; from < len(text); {
		at, end := position{path, line}, lineEnd(text, from)
		if start := skipSpaces(text, from); start < end && text[start] != '#' {
			a, err := parseAssignment(text, start)
			switch {
			case err == nil:
				a.position = at
				all = append(all, a)
				line += countLines(text[a.from:a.to])
				end = a.to
			case namesGuard(text[start:end]):
				return nil, nil, at.errorf("%v", err)
			default:
				warnings = append(warnings, warning{err: at.errorf("%v; the line is skipped", err)})
			}
		}
		from, line = nextLine(text, end), line+1
	}
	return all, warnings, nil
}

func namesGuard(line string) bool {
	name, _, _ := strings.Cut(line, "=")
	return strings.Contains(name, "HERMES_") || strings.Contains(name, "TERMINAL_")
}

// parseAssignment never quotes the line in an error, as it may hold a secret.
func parseAssignment(text string, start int) (assignment, error) {
	if rest, ok := strings.CutPrefix(text[start:], "export"); ok && skipSpaces(rest, 0) > 0 {
		start = skipSpaces(text, start+len("export"))
	}
	name, _, found := strings.Cut(text[start:lineEnd(text, start)], "=")
	a := assignment{name: strings.Trim(strings.TrimSpace(name), "'")}
	if !found || a.name == "" || strings.ContainsFunc(a.name, notInName) {
		return a, errors.New("expected NAME=value")
	}
	afterEquals := start + len(name) + 1
	a.from = skipSpaces(text, afterEquals)
	if a.from < len(text) && (text[a.from] == '"' || text[a.from] == '\'') {
		return a, a.readQuoted(text)
	}
	a.value = strings.TrimSpace(cutComment(text[afterEquals:lineEnd(text, afterEquals)]))
	if a.value == "" {
		a.from = afterEquals
	}
	a.to = a.from + len(a.value)
	return a, nil
}

func notInName(r rune) bool {
	return r != '_' && r != '.' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// cutComment drops a # that follows a space, and what comes after it.
func cutComment(value string) string {
	previous := '='
	for i, r := range value {
		if r == '#' && unicode.IsSpace(previous) {
			return value[:i]
		}
		previous = r
	}
	return value
}

func (a *assignment) readQuoted(text string) error {
	quote := text[a.from]
	escapes, meanings := `\'`, `\'`
	if quote == '"' {
		escapes, meanings = `\'"abfnrtv`, "\\'\"\a\b\f\n\r\t\v"
	}
	var value strings.Builder
	for i := a.from + 1; i < len(text); i++ {
		c := text[i]
		switch {
		case c == quote:
			a.value, a.to = value.String(), i+1
			if rest := skipSpaces(text, a.to); rest < lineEnd(text, rest) && text[rest] != '#' {
				return errors.New(a.name + " has a quote that is not closed, or text after its closing quote")
			}
			return nil
		case c == '\\' && i+1 < len(text) && strings.IndexByte(escapes, text[i+1]) >= 0:
			i++
			c = meanings[strings.IndexByte(escapes, text[i])]
		case c == '\r':
			c, i = '\n', nextLine(text, i)-1
		}
		value.WriteByte(c)
	}
	return errors.New(a.name + " has a quote that is not closed")
}

// skipSpaces stays on the line. It also skips a stray byte order mark, which
// joining two files leaves behind.
func skipSpaces(text string, from int) int {
	for from < len(text) {
		r, size := utf8.DecodeRuneInString(text[from:])
		if r == '\n' || r == '\r' || (!unicode.IsSpace(r) && r != '\ufeff') {
			break
		}
		from += size
	}
	return from
}
