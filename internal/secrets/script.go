package secrets

import "strings"

// InScript returns the secrets in a shell's start-up file: the plain values of variables with secret-like names, and tokens by their form.
// Those of variables have a Lead, so that no other word of the script is taken for them.
func InScript(text string) (values []Value) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		isSet := startsWithAny(strings.TrimLeft(line, " \t#"), "set SETUVAR") // in fish and csh no sign follows the name
		for from, i := 0, 0; i < len(line); i++ {
			if isWordByte(line[i]) {
				continue
			}
			if name := line[from:i]; name != "" && name == strings.ToUpper(name) && (line[i] == '=' || isSet && strings.ContainsRune(" :", rune(line[i]))) {
				start, end := wordAt(line, i+1)
				for _, part := range secretsOf(name, line[start:end]) {
					values = append(values, Value{name, part, line[from : start+max(0, strings.Index(line[start:end], part))]})
				}
				i = max(i, start-1)
			}
			from = i + 1
		}
		for _, word := range opaqueWords(line, 16) {
			values = append(values, InEnvironment([]string{"=" + word})...)
		}
	}
	return values
}

// wordAt finds the text of the shell's word at i. One that is computed has none.
func wordAt(line string, i int) (start, end int) {
	stops, computes := " \t;&|)", "$`(\"'"
	switch {
	case strings.HasPrefix(line[i:], "'"):
		i, stops, computes = i+1, "'", ""
	case strings.HasPrefix(line[i:], `"`):
		i, stops, computes = i+1, `"`, "$`"
	}
	const longest = 8 << 10
	word := line[i:min(len(line), i+longest)]
	if stop := strings.IndexAny(word, stops); stop >= 0 {
		word = word[:stop]
	}
	if strings.ContainsAny(word, computes) {
		return i, i
	}
	return i, i + len(word)
}

func secretsOf(name, value string) []string {
	if HoldsLogin(name) && value != "" {
		return []string{value}
	}
	return secretParts(name, value, false)
}
