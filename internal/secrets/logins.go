package secrets

import "strings"

// WithoutLogins returns a tool's settings, in INI, TOML, YAML, XML or the like, with their secret values left empty and
// their addresses without a login. Unlike masked text they still parse, and a reference to a variable stays.
func WithoutLogins(text string) string {
	var kept strings.Builder
	done := 0
	for i := 0; i < len(text); i++ {
		start, end := 0, 0
		if strings.HasPrefix(text[i:], "://") {
			start, end = loginInAddress(text, i+len("://"))
		} else if isWordByte(text[i]) && (i == 0 || !isNameByte(text[i-1])) && !strings.HasSuffix(text[:i], "${") {
			start, end = loginByName(text, i)
		}
		if start < end {
			kept.WriteString(text[done:start])
			done, i = end, end-1
		}
	}
	return strings.ReplaceAll(New().In(Source).Redact(kept.String()+text[done:]), Placeholder, "") // tokens that their form shows
}

func isNameByte(c byte) bool { return isWordByte(c) || c == '.' }

// loginInAddress finds user:password@ or token@ at i. With the user gone too, a tool looks for a login in its variables.
func loginInAddress(text string, i int) (start, end int) {
	authority := text[i:]
	if stop := strings.IndexAny(authority, "/ \t\r\n\"<>"); stop >= 0 {
		authority = authority[:stop]
	}
	at := strings.LastIndexByte(authority, '@')
	user, password, _ := strings.Cut(authority[:max(0, at)], ":")
	if password != "" && !namesVariable(password) || !namesVariable(user) && (isOpaque(user) || strings.HasSuffix(authority[:at+1], ":@")) {
		return i, i + at + 1
	}
	return 0, 0
}

// loginByName finds the value of the name that starts at i, if that is a login.
func loginByName(text string, i int) (start, end int) {
	for start = i; start < len(text) && isNameByte(text[start]); {
		start++
	}
	if strings.HasPrefix(text[i:], "BUNDLE_HTTP") { // the name is a whole address
		start = max(start, i+strings.IndexAny(text[i:], " \n")-1)
	}
	name, rest := text[i:start], strings.TrimLeft(text[start:], "\"' \t")
	if after, ok := strings.CutPrefix(rest, "</name>"); ok { // <name>Private-Token</name><value>
		rest = strings.TrimPrefix(strings.TrimSpace(after), "<value")
	} else if strings.HasPrefix(rest, "value=") { // key="Password" value=
		rest = rest[len("value"):]
	}
	switch at := len(text) - len(rest); {
	case rest == "":
		return 0, 0
	case rest[0] == '>' && !strings.HasSuffix(text[:i], "/"):
		inner, _, _ := strings.Cut(rest[1:], "</")
		if start, end = at+1, at+1+len(inner); strings.Contains(strings.TrimPrefix(strings.TrimSpace(inner), "<![CDATA["), "<") {
			return 0, 0 // it holds elements
		}
	case rest[0] == '=' || rest[0] == ':':
		start, end = settingAt(text, at+1)
	case name[0] == '_' && strings.Contains(text[start:at], " "): // yarn's first format has no sign
		start, end = settingAt(text, start+strings.IndexByte(text[start:], ' '))
	default:
		return 0, 0
	}
	if !isLogin(name, strings.TrimSpace(text[start:end])) {
		return 0, 0
	}
	return start, end
}

// settingAt finds the value at about i: a string, a word if that is inside a string or an address, or else the rest of the line.
func settingAt(text string, i int) (start, end int) {
	line, _, _ := strings.Cut(text[i:], "\n")
	before := text[strings.LastIndexByte(text[:i], '\n')+1 : i]
	const escaped = `\"` // a string in a string, as in one of git's helpers
	rest, isInner := line, strings.Count(before, escaped)%2 == 1
	if !isInner {
		rest, isInner = strings.CutPrefix(line, escaped)
	}
	if inner, _, closes := strings.Cut(rest, escaped); isInner && closes {
		start = i + len(line) - len(rest)
		return start, start + len(inner)
	}
	start, end, quoted := value(text[:i+len(line)], i)
	if opening := text[max(i, start-1):]; quoted && startsWithAny(opening, `""" '''`) {
		inner, _, _ := strings.Cut(opening[3:], opening[:3])
		return start + 2, start + 2 + len(inner)
	}
	if !quoted && (strings.Count(before, `"`)-strings.Count(before, escaped))%2 == 0 && !strings.Contains(before, "://") {
		return start, max(start, i+valueLines(text[i:], indentOf(before)))
	}
	return start, min(end, i+len(line))
}

// valueLines measures a value with the lines that go on with it: after a backslash, as in Java's properties,
// or indented below a name that has none beside it, as in INI and YAML.
func valueLines(text string, indent int) (length int) {
	first, _, _ := strings.Cut(text, "\n")
	first = strings.TrimSpace(first)
	isBelow, at := strings.Trim(first, "|>+-") == "", 0
	for line := range strings.Lines(text) {
		bare := strings.TrimRight(line, "\r\n")
		isMapping := first == "" && (strings.Contains(bare, ": ") || strings.Contains(bare, " = ") || strings.HasSuffix(bare, ":"))
		if at > 0 && !strings.HasSuffix(text[:length], `\`) && (!isBelow || isMapping || indentOf(bare) <= indent && bare != "") {
			break
		}
		if at == 0 || bare != "" {
			length = at + len(bare)
		}
		at += len(line)
	}
	return length
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func isLogin(name, value string) bool {
	switch lower := strings.ToLower(name); {
	case value == "" || value == "true" || value == "false" || lower == "key" || hasAnySuffix(lower, "askpass bypass"):
		return false
	case lower == "signingkey": // git's is public, and Gradle's is not
		return len(value) > 64 && !strings.Contains(value, "ssh") && !isPath(value)
	case NamesSecret(name) || HoldsLogin(name) || hasAnySuffix(lower, "pass pwd authident extraheader authorization") ||
		hasAnySuffix(lower, "key login") && isOpaque(value):
		return !namesVariable(value) && (!isPath(value) || strings.Contains(lower, "pass"))
	}
	return false
}

// namesVariable knows ${NAME}, also beside other words, %NAME% and $NAME.
func namesVariable(value string) bool {
	isMarked := strings.HasPrefix(value, "$") && NamesSecret(value[1:]) || len(value) > 2 && value[0] == '%' && value[len(value)-1] == '%'
	return (isMarked || strings.Contains(value, "${")) && opaqueWords(value, 8) == nil || value != "" && value[0] == '$' && isReference(value)
}
