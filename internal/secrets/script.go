package secrets

import (
	"slices"
	"strings"
	"unicode"
)

// InScript returns the secrets in a shell's start-up file: the plain values of variables with secret-like names, and what its form shows.
// The script still parses without them. Each has a Lead, so that no other word is taken for it.
func InScript(text string) (values []Value) {
	for line := range strings.Lines(text) {
		values = append(values, assignedIn(strings.TrimRight(line, "\r\n"))...)
	}
	for found := range New().In(Source).shapes(text, &carried{}) {
		if secret := text[found.start:found.end]; !strings.ContainsAny(secret, "$`\"'\\;&|(){}<>") {
			values = append(values, Value{Text: secret, Lead: text[max(0, found.start-8):found.start]})
		}
	}
	return values
}

// WithoutWithheld returns a script with those keys left empty that a terminal is not given, unless its environment has them.
func WithoutWithheld(script string, environ []string) string {
	var shown strings.Builder
	for line := range strings.Lines(script) {
		for _, value := range assignedIn(strings.TrimRight(line, "\r\n")) {
			if (IsOwn(value.Name) || NeedsUserConsent(value.Name)) && !slices.Contains(environ, value.Name+"="+value.Text) {
				line = strings.Replace(line, value.Lead+value.Text, value.Lead, 1)
			}
		}
		shown.WriteString(line)
	}
	return shown.String()
}

func assignedIn(line string) (values []Value) {
	isSet := startsWithAny(strings.TrimLeft(line, " \t#"), "set SETUVAR") // in fish and csh no sign follows the name
	var quote byte                                                        // the one that is open
	for from, i := 0, 0; i < len(line); i++ {
		c := line[i]
		if isWordByte(c) {
			continue
		}
		name, at := line[from:i], 0
		switch {
		case name == "" || !unicode.IsUpper(rune(name[0])) && !strings.HasSuffix(line[:from], "export "):
		case strings.HasSuffix(line[:from], "${"):
			if startsWithAny(line[i:], ":- :=") {
				at = i + 2
			}
		case c == '=' || isSet && (c == ' ' || c == ':'):
			at = i + 1
		}
		if at > 0 && (NamesSecret(name) || HoldsLogin(name)) {
			start, end := wordAt(line, at, quote)
			if value := line[start:end]; value != "" && (HoldsLogin(name) || secretParts(name, value, false) != nil) {
				values = append(values, Value{name, value, line[from:start]})
			}
		}
		switch {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
		from = i + 1
	}
	return values
}

// wordAt finds the text of the word at i, inside a quote or none. One that is computed or goes on has none.
func wordAt(line string, i int, around byte) (start, end int) {
	const longest = 8 << 10
	line = line[:min(len(line), i+longest)]
	var own byte
	if i < len(line) && line[i] != around && (line[i] == '"' || line[i] == '\'') {
		own, i = line[i], i+1
	}
	for end = i; end < len(line); end++ {
		switch c := line[end]; {
		case c == own, c == around, own == 0 && strings.IndexByte(" \t;&|)}", c) >= 0:
			return i, end
		case own == '\'':
		case c == '\\':
			end++
		case c == '$' || c == '`', own == 0 && strings.IndexByte(`("'`, c) >= 0:
			return i, i
		}
	}
	if own != 0 || end > len(line) {
		return i, i
	}
	return i, end
}
