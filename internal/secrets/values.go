package secrets

import (
	"net/url"
	"slices"
	"strings"
)

// Value is a secret, and the variable that holds it, if one does.
type Value struct {
	Name, Text string
	// Lead is set for a secret that is too short to be masked wherever it stands. It is then masked only after this text.
	Lead string
}

// InEnvironment returns the secrets among NAME=value pairs: the values under
// secret-like names, and what shows itself as one under any name, as a URL's password does.
func InEnvironment(environ []string) []Value {
	var values []Value
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		values = appendParts(values, name+"=", name, value, secretParts(name, value, false))
	}
	return values
}

// WorthMasking reports whether a value in a secret file is, or holds, a secret.
// Ports, switches, host names, paths, stand-ins and common words do not.
func WorthMasking(name, value string) bool { return len(secretParts(name, value, true)) > 0 }

// appendParts adds the secret parts of a value, which stands after lead.
func appendParts(values []Value, lead, name, value string, parts []string) []Value {
	for _, part := range parts {
		found := Value{Name: name, Text: part}
		if len(part) < shortestValue {
			found.Lead = lead + value[:max(0, strings.LastIndex(value, part))]
		}
		values = append(values, found)
	}
	return values
}

// secretParts returns what has to be masked of a value. In a secret file, any name may hold a secret.
func secretParts(name, value string, inFile bool) []string {
	value = strings.TrimSpace(value)
	if len(value) < 4 || isCommon(value) || isReference(value) {
		return nil
	}
	named := NamesSecret(name)
	var parts []string
	for found := range (&Redactor{}).shapes(value, &carried{}) {
		if part := value[found.start:found.end]; !isCommon(part) {
			parts = append(parts, part)
			if decoded, err := url.PathUnescape(part); err == nil && decoded != part {
				parts = append(parts, decoded)
			}
		}
	}
	switch _, address, isURL := strings.Cut(value, "://"); {
	case !named && !inFile, isPath(value), strings.HasPrefix(value, "./"), strings.HasPrefix(value, "../"):
	case isURL && value[0] != '{':
		host, rest, _ := strings.Cut(address, "/")
		parts = append(parts, opaqueWords(host[:max(0, strings.LastIndexByte(host, '@'))]+"/"+rest, 16)...)
	case named || len(parts) == 0 && looksSecret(value):
		if parts = append(parts, value); strings.ContainsAny(value, `,:" `) { // a list or JSON, whose items a program prints alone
			parts = append(parts, opaqueWords(value, 16)...)
		}
	default:
		parts = append(parts, opaqueWords(value, 16)...)
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

// NamesSecret reports whether a variable of this name holds a secret. It knows more names than
// [IsSecretName], which also has to pass over the names in source code.
func NamesSecret(name string) bool {
	upper := strings.ToUpper(name)
	if !containsAny(upper, "KEY TOKEN SECRET PASS PW CRED AUTH DSN PAT SALT PEPPER MNEMONIC SEED PIN WEBHOOK COOKIE") || isAny(upper, "PWD OLDPWD") {
		return false
	}
	words := strings.FieldsFunc(upper, func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return isAny(w, list) })
	}
	switch {
	case strings.HasSuffix(upper, "KEY") && has("PUBLIC PUBLISHABLE SORT PARTITION CACHE PRIMARY FOREIGN ROUTING GPG SESSION") && !has("SECRET PRIVATE API"):
		return false
	case IsSecretName(name), strings.HasPrefix(upper, "API_SERVER_KEY_"), isAny(words[len(words)-1], "KEY KEYS PASS PW PIN SALT PEPPER MNEMONIC CREDS WEBHOOK COOKIE"), strings.HasSuffix(upper, "SEED_PHRASE"):
		return true
	}
	// As in API_KEY_PROD, but not TOKEN_TTL.
	return (has("SECRET SECRETS PASSWORD PASSWD TOKEN APIKEY") || has("KEY") && has("API PRIVATE ACCESS")) &&
		(isDigit(upper[len(upper)-1]) || isAny(words[len(words)-1], "PROD PRODUCTION LIVE DEV TEST STAGING LOCAL OLD NEW VALUE BASE HEX HASH RO RW ADMIN"))
}

// isCommon knows switches, and the words that stand for a password on a developer's machine.
func isCommon(value string) bool {
	return len(value) <= 12 && isAny(strings.ToLower(value), "true false none null undefined required optional enabled disabled default auto always never "+
		"password passwd pass secret token admin root user guest test testing example sample dummy fake demo local localhost debug "+
		"development production staging changeme change-me change_me changeit placeholder redacted unused empty todo "+
		"postgres postgresql mysql mariadb redis mongo mongodb rabbitmq minio minioadmin elastic docker ollama lm-studio keycloak grafana airflow")
}

// isReference knows what only says where a value comes from, or that one is to be filled in.
func isReference(value string) bool {
	first, last := value[0], value[len(value)-1]
	isVariable := first == '$' && strings.Trim(value[1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == ""
	return isVariable || first == '<' && last == '>' || first == '`' && last == '`' || strings.Trim(value, "xX*.-") == "" ||
		(last == '}' || last == ')') && startsWithAny(value, "${ $( {{") && !strings.Contains(value, ":-") ||
		startsWithAny(value, "your- your_ YOUR_ op:// "+placeholderStart)
}

// looksSecret judges a value whose name says nothing.
func looksSecret(value string) bool {
	if isHost(value) {
		return false
	}
	hasSymbols := len(value) >= 8 && strings.ContainsAny(value, "!#%^&") && !strings.ContainsAny(value, " (") && value[0] != '#' && looksRandom(value)
	return hasSymbols || len(opaqueWords(value, 8)) > 0
}

// isHost knows a host's name or a mail address, with or without a port.
func isHost(value string) bool {
	host, _, _ := strings.Cut(value[strings.LastIndexByte(value, '@')+1:], ":")
	dot := strings.LastIndexByte(host, '.')
	return dot > 0 && len(host)-dot <= 12 && strings.Trim(host[dot+1:], "abcdefghijklmnopqrstuvwxyz") == "" && !strings.ContainsAny(value, "!#%^&*+/= ") &&
		strings.Count(value, ":") <= 1 && strings.IndexByte(value, '@') <= strings.IndexByte(value+":", ':')
}

// opaqueWords returns the words of a text that no person would make up, if they are long enough.
func opaqueWords(text string, shortest int) []string {
	var words []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r >= 0x80 || !isWordByte(byte(r)) }) {
		if len(word) >= shortest && isOpaque(word) {
			words = append(words, word)
		}
	}
	return words
}

// isOpaque counts how often a word changes between digits, capitals and small letters. Names such as
// us-east-1, gpt-4o-mini and MyCompanyName do so seldom, or only at a dash.
func isOpaque(word string) bool {
	changes, digits, length := 0, 0, 0
	for i := range len(word) {
		c := word[i]
		if !isAlphanumeric(c) {
			continue
		}
		if length++; isDigit(c) {
			digits++
		}
		if i > 0 && isAlphanumeric(word[i-1]) && (isDigit(c) != isDigit(word[i-1]) || c < 'a' && word[i-1] >= 'a') {
			changes++
		}
	}
	return digits > 0 && changes >= 4 || digits > 0 && changes >= 3 && length == len(word) || length >= 20 && changes*5 >= length ||
		length >= 24 && length == len(word) && digits > 0
}

// MayHoldValue is false for a text of plain words and paths, in which a key or a good password cannot stand.
func MayHoldValue(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || r == '/' }) {
		if len(word) >= shortestValue && looksRandom(word) || len(word) >= 20 && isOpaque(word) {
			return true
		}
	}
	return false
}
