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
	nameEnd := i
	for nameEnd > 0 && i-nameEnd < 4 && (text[nameEnd-1] == ' ' || text[nameEnd-1] == '"' || text[nameEnd-1] == '\'' || text[nameEnd-1] == '\\') {
		nameEnd--
	}
	if s.mode != EnvFile && !endsLikeSecretName(text[:nameEnd]) {
		return span{}, false
	}
	lead := nameEnd
	for lead > 0 && nameEnd-lead < longestName && isWordByte(text[lead-1]) {
		lead--
	}
	name := text[lead:nameEnd]
	switch {
	case s.mode == EnvFile && text[i] == '=' && name != "" && startsLine(text[:lead]):
		return s.envValue(name, lead, i+1)
	case len(name) >= len(header) && strings.EqualFold(name[len(name)-len(header):], header):
		return s.credentials(lead, i+1)
	case s.mode == Source || !IsSecretName(name) || i+1 == len(text) || text[i+1] == '=' || text[i+1] == ':':
		return span{}, false
	}
	a := assigned{name: name, sign: text[i], spaced: text[i] == ':' || nameEnd < i}
	start, end, quoted := value(text[:min(len(text), i+longestValue)], i+1)
	a.value, a.rest, a.quoted = text[start:end], text[end:], quoted
	if !a.isLiteralSecret() {
		return span{}, false
	}
	_, end, _ = value(text, i+1) // now without a bound
	return span{lead: lead, start: start, end: end}, true
}

const header = "authorization"

// credentials finds the secret of an Authorization header, whatever its scheme.
func (s *scanner) credentials(lead, i int) (span, bool) {
	start := len(s.text) - len(strings.TrimLeft(s.text[i:], ` "'\`))
	if scheme := s.run(start, ""); scheme-start <= len("Negotiate") && strings.HasPrefix(s.text[scheme:], " ") {
		start = scheme + 1
	}
	end := s.run(start, ".~+/=")
	value := s.text[start:end]
	return s.skipUnless(span{lead: lead, start: start, end: end}, len(value) >= 20 && looksRandom(value) && !strings.HasPrefix(s.text[end:], "("))
}

// envValue takes all that is assigned, if it is worth it or, in quotes, goes on for more lines.
func (s *scanner) envValue(name string, lead, i int) (span, bool) {
	start, end := len(s.text)-len(strings.TrimLeft(s.text[i:], " \t")), len(s.text)
	if rest := s.text[start:]; strings.HasPrefix(rest, keyHeader) && strings.Contains(rest, "PRIVATE KEY") {
		return span{}, false // its lines are masked as a key's
	} else if rest != "" && (rest[0] == '"' || rest[0] == '\'') {
		start++
		if end = start + closingQuote(rest[1:], rest[0]); end == len(s.text) {
			s.quote = rest[0]
		}
	}
	value := s.text[start:end]
	if s.quote == 0 && (strings.Contains(value, "://") && !isSecretAddress(name, value) || strings.Contains(value, placeholderStart) || !WorthMasking(name, value)) {
		return span{}, false
	}
	return span{lead, start, end, name}, start < end
}

// isSecretAddress reports whether a URL holds a secret that only its being in a secret file shows.
func isSecretAddress(name, value string) bool {
	masked := New().Redact(value)
	return slices.ContainsFunc(secretParts(name, value, true), func(part string) bool { return strings.Contains(masked, part) })
}

// closingQuote returns the index of the first quote that is not escaped, or the length of text.
func closingQuote(text string, quote byte) int {
	for i := 0; i < len(text); i++ {
		if text[i] == quote {
			return i
		} else if text[i] == '\\' && quote == '"' {
			i++
		}
	}
	return len(text)
}

// startsLine allows for export, a comment sign, and what grep or diff put before a line.
func startsLine(before string) bool {
	before = strings.TrimSuffix(strings.TrimRight(strings.TrimPrefix(before, "\uFEFF"), " \t"), "export")
	before = strings.TrimRight(before, " \t")
	return before == "" || strings.IndexByte(":#+-|<>.", before[len(before)-1]) >= 0 || isDigit(before[len(before)-1])
}

// value finds the word or the quoted string that starts at about i.
func value(text string, i int) (start, end int, quoted bool) {
	rest := strings.TrimLeft(text[i:], " \t")
	start = len(text) - len(rest)
	switch {
	case strings.HasPrefix(rest, `\"`): // JSON inside JSON
		inner, _, _ := strings.Cut(rest[2:], `\"`)
		return start + 2, start + 2 + len(inner), true
	case rest != "" && (rest[0] == '"' || rest[0] == '\''):
		return start + 1, start + 1 + closingQuote(rest[1:], rest[0]), true
	}
	if stop := strings.IndexAny(rest, " \t&;,\"'<>\x1b"); stop >= 0 {
		rest = rest[:stop]
	}
	return start, start + len(strings.TrimSuffix(rest, `\`)), false
}

// assigned is a value under a secret-like name.
type assigned struct {
	name, value    string
	rest           string // of the line
	sign           byte
	quoted, spaced bool
}

// isLiteralSecret tells a value from code that names or computes one.
func (a *assigned) isLiteralSecret() bool {
	value, lower := a.value, strings.ToLower(a.value)
	variable := a.name == strings.ToUpper(a.name)
	switch {
	case len(value) < 4 || isStandIn(lower) || isPath(value) || isConstantName(value) || strings.EqualFold(a.name, value):
		return false
	case strings.HasSuffix(a.name, "_KEY") && !namesKindOfKey(strings.ToLower(a.name)) && (!looksRandom(value) || strings.Count(value, ".") > 1) && opaqueWords(value, 8) == nil: // STORAGE_KEY = "theme"
		return false
	case !variable && !isPasswordName(a.name) && a.spaced && !a.quoted && namesAnother(value), startsWithAny(value, `\u arn:`), strings.HasSuffix(value, "%s"):
		return false
	case !a.quoted && !a.spaced && !looksRandom(value) && len(value) < 24 && (strings.Contains(value, ")") && !variable || a.rest == "," || strings.HasPrefix(a.rest, ", ") && !isPasswordName(a.name)): // f(token=text, n=1)
		return false
	case variable && !a.spaced && a.quoted:
		return !strings.Contains(value, " ") || isPasswordName(a.name) && !isPasswordName(value)
	case variable && !a.spaced:
		return !isCall(value)
	case strings.Contains(value, "{"), !isPasswordName(a.name) && (IsSecretName(value) || strings.HasSuffix(value, "_token")) && !looksRandom(value): // "input_token": "next_token"
		return false
	case a.quoted:
		return !strings.Contains(value, " ") && (len(value) >= 8 || looksRandom(value) || isPasswordName(a.name))
	case isCall(value) || strings.HasSuffix(value, ")") && !looksRandom(value):
		return false
	case !a.spaced:
		return looksRandom(value) && !strings.Contains(value, ".") || len(value) >= 24 || !strings.ContainsAny(value, "._")
	case a.sign == ':' && a.rest == "" && isPasswordName(a.name) && len(value) >= 6 && (looksRandom(value) || variable && value == lower):
		return true // as in YAML
	case strings.HasPrefix(a.rest, ",") && strings.Contains(lower, strings.ToLower(a.name)):
		return false // a field that is set from a variable
	}
	return looksRandom(value) && (len(value) >= 24 || len(value) >= 6 && !strings.ContainsAny(value, "._"))
}

// isStandIn knows templates, examples and keywords, in lower case. A key's header is left to the rule for keys.
func isStandIn(value string) bool {
	return strings.ContainsAny(value[:1], "$<{%*") || containsAny(value, "${ $( {{") || strings.HasSuffix(value, "...") ||
		startsWithAny(value, "your- your_ -----begin [redacted") ||
		slices.Contains([]string{"true", "false", "none", "null", "undefined", "required", "optional", "string", "bearer", "basic", "include", "same-origin"}, value)
}

// isPath tells a file's name from base64 that starts with a slash.
func isPath(value string) bool {
	return (value[0] == '/' || value[0] == '~') && (strings.ContainsAny(value, "._-") ||
		!slices.ContainsFunc(strings.Split(value, "/"), func(part string) bool { return len(part) >= 12 && looksRandom(part) }))
}

// isCall reports whether a word starts as a call or an index does, and goes on as code would.
func isCall(value string) bool {
	open := strings.IndexAny(value, "([")
	if open < 0 || strings.ContainsAny(value[:open], "!#%^+=?") {
		return false
	}
	next := strings.IndexAny(value, ")]") + 1
	return next == 0 || next == len(value) || !isAlphanumeric(value[next])
}

func isConstantName(value string) bool {
	return strings.Contains(value, "_") && strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
}

func isPasswordName(name string) bool { return strings.Contains(strings.ToLower(name), "pass") }

// IsSecretName reports whether a value kept under this name is likely a secret.
func IsSecretName(name string) bool {
	if !endsLikeSecretName(name) {
		return false
	}
	lower := strings.ToLower(name)
	if stem, ok := strings.CutSuffix(lower, "token"); ok && name != strings.ToUpper(name) && marksPosition(strings.TrimRight(stem, "_-")) {
		return false
	}
	for _, ending := range [...]string{"token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "_pass", "_pwd", "_auth", "_dsn", "_pat", "key_base"} {
		if strings.HasSuffix(lower, ending) {
			return true
		}
	}
	return namesKindOfKey(lower) || strings.HasSuffix(name, "_KEY") && !containsAny(name, "PUBLIC PRIMARY FOREIGN SORT_ PARTITION_ CACHE_ ROUTING_")
}

func namesKindOfKey(lower string) bool {
	stem, isKey := strings.CutSuffix(lower, "key")
	return isKey && hasAnySuffix(strings.TrimRight(stem, "_-"), "api secret private access auth signing encryption master license account")
}

// namesAnother knows a variable that holds a key, such as testRSA2048PrivateKey.
func namesAnother(value string) bool {
	return hasAnySuffix(strings.TrimRight(value, "0123456789}"), "Key Token Secret")
}

// endsLikeSecretName passes over most names, by their last three letters.
func endsLikeSecretName(name string) bool {
	n := len(name)
	if n < 3 {
		return false
	}
	switch string([]byte{name[n-3] | 0x20, name[n-2] | 0x20, name[n-1] | 0x20}) {
	case "ken", "ret", "ord", "swd", "ase", "ial", "als", "ass", "pwd", "uth", "dsn", "pat", "key", "ion":
		return true
	}
	return false
}

// marksPosition knows the tokens that only say where a listing goes on, which a model has to send back.
// A variable such as FACEBOOK_PAGE_TOKEN is none of them.
func marksPosition(stem string) bool {
	return slices.ContainsFunc([]string{"page", "next", "continuation", "pagination", "paging", "cursor", "skip", "delta", "nextsync", "progress", "clientrequest", "idempotency"},
		func(ending string) bool { return strings.HasSuffix(stem, ending) })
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
		return span{lead: i - len("://"), start: i, end: i + at}, len(user) >= 20 && looksRandom(user)
	}
	isTemplate := strings.Trim(password, "x") == "" || isAny(password, "password pass") || strings.ContainsAny(password[:1], "${*") || strings.HasPrefix(password, "%s") || strings.Contains(authority[:at], placeholderStart)
	return span{lead: i - len("://"), start: i + len(user) + 1, end: i + at}, !isTemplate
}
