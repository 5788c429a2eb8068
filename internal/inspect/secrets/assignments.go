package secrets

import (
	"slices"
	"strings"
)

const (
	longestName  = 64
	longestValue = 4096
)

// assignment finds a secret by what stands before the = or : at i.
func (s *scanner) assignment(i int) (span, bool) {
	text := s.text
	if strings.HasPrefix(text[i:], "://") {
		return s.urlPassword(i + len("://"))
	}
	if s.mode == Source {
		return span{}, false
	}
	nameEnd := i
	for nameEnd > 0 && i-nameEnd < 4 && strings.IndexByte(` "'\`, text[nameEnd-1]) >= 0 {
		nameEnd--
	}
	lead := nameEnd
	for lead > 0 && nameEnd-lead < longestName && isWordByte(text[lead-1]) {
		lead--
	}
	name := text[lead:nameEnd]
	inEnvFile := s.mode == EnvFile && text[i] == '=' && name != "" && startsLine(text[:lead])
	if !inEnvFile && !IsSecretName(name) || i+1 == len(text) || text[i+1] == '=' || text[i+1] == ':' {
		return span{}, false
	}
	start, end, quoted := s.value(i+1, inEnvFile)
	value := text[start:end]
	if value == "" || strings.HasPrefix(value, Placeholder) {
		return span{}, false
	}
	spaced := text[i] == '=' && nameEnd < i
	return span{lead, start, end}, inEnvFile || isLiteralSecret(name, value, quoted, spaced || text[i] == ':')
}

// startsLine allows for export, a comment sign, and what grep or diff put before a line.
func startsLine(before string) bool {
	before = strings.TrimSuffix(strings.TrimRight(before, " \t"), "export")
	before = strings.TrimRight(before, " \t")
	return before == "" || strings.IndexByte("\n:#+-|", before[len(before)-1]) >= 0 || isDigit(before[len(before)-1])
}

func (s *scanner) value(i int, toLineEnd bool) (start, end int, quoted bool) {
	text := s.text[:min(len(s.text), i+longestValue)]
	for i < len(text) && (text[i] == ' ' || text[i] == '\t') {
		i++
	}
	if strings.HasPrefix(text[i:], `\"`) {
		i++
	}
	stops := " \t\r\n&;,\"'<>"
	if i < len(text) && (text[i] == '"' || text[i] == '\'') {
		stops, quoted = "\r\n"+text[i:i+1], true
		i++
	} else if toLineEnd {
		stops = "\r\n"
	}
	length := strings.IndexAny(text[i:], stops)
	if length < 0 {
		length = len(text) - i
	}
	return i, i + len(strings.TrimSuffix(text[i:i+length], `\`)), quoted
}

// isLiteralSecret tells a value from code that names or computes one.
func isLiteralSecret(name, value string, quoted, spaced bool) bool {
	lower := strings.ToLower(value)
	switch {
	case len(value) < 4 || strings.ContainsAny(value[:1], "$<{%*/~") || strings.Contains(value, "{") || strings.EqualFold(name, value),
		slices.Contains([]string{"true", "false", "none", "null", "undefined", "required", "optional", "string", "bearer", "basic"}, lower):
		return false
	case quoted:
		return !strings.Contains(value, " ") && (len(value) >= 8 || looksRandom(value) || isPasswordName(name)) && !isConstantName(value)
	case strings.ContainsAny(value, "()[]") || isConstantName(value):
		return false
	case spaced:
		return looksRandom(value) && len(value) >= 6 && !strings.ContainsAny(value, "._") || len(value) >= 24 && looksRandom(value)
	}
	return name == strings.ToUpper(name) || looksRandom(value) && !strings.Contains(value, ".") || len(value) >= 24 || !strings.ContainsAny(value, "._")
}

func isConstantName(value string) bool {
	return strings.Contains(value, "_") && strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
}

func isPasswordName(name string) bool { return strings.Contains(strings.ToLower(name), "pass") }

// IsSecretName reports whether a value kept under this name is likely a secret.
func IsSecretName(name string) bool {
	if len(name) < 3 || strings.IndexByte("dnyteslh", name[len(name)-1]|0x20) < 0 {
		return false
	}
	lower := strings.ToLower(name)
	for _, ending := range [...]string{"token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "_pass", "_pwd", "_auth", "_dsn", "key_base"} {
		if strings.HasSuffix(lower, ending) {
			return true
		}
	}
	stem, isKey := strings.CutSuffix(lower, "key")
	if !isKey {
		return false
	}
	stem = strings.TrimRight(stem, "_-")
	for _, kind := range [...]string{"api", "secret", "private", "access", "auth", "signing", "encryption", "master", "license", "account"} {
		if strings.HasSuffix(stem, kind) {
			return true
		}
	}
	return strings.HasSuffix(name, "_KEY") && !strings.Contains(name, "PUBLIC") && !strings.Contains(name, "PRIMARY") && !strings.Contains(name, "FOREIGN")
}

// urlPassword finds the secret in scheme://user:password@host, or a token in the user's place.
func (s *scanner) urlPassword(i int) (span, bool) {
	authority := s.text[i:min(len(s.text), i+longestValue)]
	if end := strings.IndexAny(authority, "/ \t\r\n\"'<>"); end >= 0 {
		authority = authority[:end]
	}
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return span{}, false
	}
	user, password, both := strings.Cut(authority[:at], ":")
	if !both {
		return span{i - len("://"), i, i + at}, len(user) >= 20 && looksRandom(user)
	}
	isTemplate := password == "" || strings.ContainsAny(password[:1], "${*") || strings.HasPrefix(password, "%s") || password == Placeholder
	return span{i - len("://"), i + len(user) + 1, i + at}, !isTemplate
}
