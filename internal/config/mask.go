package config

import (
	"slices"
	"strings"
	"unicode"
)

const (
	hidden         = "***"
	shortestSecret = 8 // shorter values would be found in ordinary text
)

// masker hides secrets in what Settings and Get return.
type masker struct {
	known *strings.Replacer // the values of secret variables, wherever ${VAR} put them
}

func newMasker(env Env) masker {
	var secrets, pairs []string
	for _, pair := range slices.Concat(env.process, env.defined) {
		if name, value, _ := strings.Cut(pair, "="); secretName(name) && len(value) >= shortestSecret {
			secrets = append(secrets, value)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		pairs = append(pairs, secret, hidden)
	}
	return masker{strings.NewReplacer(pairs...)}
}

func (m masker) setting(name string, n *node, source string) Setting {
	if name == credentialsKey { // names of variables and hosts, which a person has to see
		return Setting{Key: name, Value: appendJSON(nil, n), Source: source}
	}
	secret := slices.ContainsFunc(strings.Split(name, "."), holdsSecrets)
	return Setting{Key: name, Value: appendJSON(nil, m.mask(n, secret)), Source: source}
}

func (m masker) mask(n *node, secret bool) *node {
	out := *n
	if n.isScalar() && n.text != "" {
		if out.text = maskWords(m.known.Replace(n.text)); secret {
			out.text = hidden
		}
	}
	out.children = nil
	afterFlag := false
	for _, child := range n.children {
		out.children = append(out.children, m.mask(child, secret || afterFlag || n.isMap() && holdsSecrets(child.key)))
		afterFlag = n.isList() && secretFlag(child.text)
	}
	return &out
}

// holdsSecrets reports whether everything under a key is to be hidden.
func holdsSecrets(key string) bool {
	return secretName(key) || key == "env" || key == "docker_env" || strings.HasSuffix(key, "headers")
}

// secretName goes by how a name ends: api_key is a secret, key_env is not.
func secretName(name string) bool {
	name = strings.ToLower(name)
	if strings.HasSuffix(name, "ssh_key") || strings.HasSuffix(name, "record_key") {
		return false // a path, and a key of the keyboard
	}
	return slices.ContainsFunc(
		[]string{"key", "keys", "token", "secret", "password", "password_hash", "passwd", "passphrase", "_pass", "_pat", "credential", "credentials", "authorization", "cookie", "dsn", "webhook_url"},
		func(ending string) bool { return strings.HasSuffix(name, ending) })
}

func secretFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "= ") && secretName(word)
}

// maskWords hides what follows "Bearer" or a flag such as --token, the value of
// a secret name=value, and the user and password of a URL.
func maskWords(text string) string {
	words := strings.Split(text, " ")
	previous := ""
	for i, word := range words {
		words[i] = maskPairs(maskUserinfo(word))
		if strings.EqualFold(previous, "bearer") || secretFlag(previous) {
			words[i] = hidden
		}
		previous = word
	}
	return strings.Join(words, " ")
}

func maskUserinfo(word string) string {
	scheme, rest, isURL := strings.Cut(word, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); isURL && at >= 0 {
		return scheme + "://" + hidden + rest[at:]
	}
	return word
}

func maskPairs(word string) string {
	pairs := strings.Split(word, "&")
	for i, pair := range pairs {
		for at, r := range pair {
			if r == '=' && secretName(pair[max(0, at-16):at]) && strings.ContainsFunc(pair[at+1:], isAlphanumeric) {
				pairs[i] = pair[:at+1] + hidden
				break
			}
		}
	}
	return strings.Join(pairs, "&")
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Secrets returns the values that config.yaml holds under secret-like keys.
func (c *Config) Secrets() []string { return c.secrets }

func appendSecrets(values []string, n *node) []string {
	const shortest = 8 // a word such as "auto" under such a key is a setting
	for _, child := range n.children {
		if child.isScalar() && len(child.text) >= shortest && secretName(child.key) && !strings.ContainsAny(child.text[:1], "$/~") {
			values = append(values, child.text)
		}
		values = appendSecrets(values, child)
	}
	return values
}
