package paths

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/secrets"
)

// MayHoldSecret reports whether a file of this name is worth a look before it is shown or committed.
func MayHoldSecret(base string) bool {
	return IsNamedSecret(base) || base == ".npmrc" || strings.HasSuffix(base, ".pem") || strings.HasSuffix(base, ".tfvars")
}

// IsNamedSecret reports whether a file of this name counts as a secret when it cannot be looked at.
func IsNamedSecret(base string) bool {
	return secrets.IsSecretFile(base) || isKeyFile(word.Lower(base))
}

// isKeyFile knows keys and credentials in formats whose values the redactor does not read.
func isKeyFile(base string) bool {
	extension := path.Ext(base)
	stem := strings.TrimSuffix(base, extension)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(stem, part) })
	}
	switch extension {
	case ".key", ".p12", ".pfx", ".p8", ".jks", ".keystore", ".ppk", ".tfstate":
		return !has("pub", "example", "sample", "debug")
	case ".pem":
		return has("key", "priv", "id_") && !has("pub")
	case ".json", ".yaml", ".yml", ".toml", ".tfvars":
		return (stem == "secrets" || stem == "credentials" || extension == ".json" && has("service-account", "service_account", "serviceaccount", "client_secret", "-adminsdk-", "-credentials", "-key")) &&
			!has("example", "sample", "template", "schema")
	}
	return slices.Contains([]string{".netrc", ".pgpass", ".pypirc", ".git-credentials", ".htpasswd", "kubeconfig", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}, base)
}

// IsNeverRead reports whether a path, which may be a pattern, can be one that the user has put out of reach, or below one.
func (p *Policy) IsNeverRead(name string) bool {
	return len(p.NeverRead) > 0 && !word.IsUnknown(word.Base(name)) && slices.ContainsFunc(p.places().neverRead, func(pattern string) bool {
		wanted, parts := strings.Split(pattern, "/"), strings.Split(fold(name), "/")
		return len(parts) >= len(wanted) && slices.EqualFunc(wanted, parts[:len(wanted)], func(want, part string) bool {
			return word.Match(word.Glob(want), word.Unglob(part)) || word.HasGlob(part) && word.MatchName(part, want)
		})
	})
}

// neverRead returns the patterns of those paths, made absolute.
func (p *Policy) neverRead() []string {
	var patterns []string
	for _, pattern := range p.NeverRead {
		switch {
		case strings.HasPrefix(pattern, "~/"):
			patterns = append(patterns, path.Join(p.Home, pattern[2:]))
		case path.IsAbs(pattern):
			patterns = append(patterns, path.Clean(pattern))
		case p.Project != "":
			patterns = append(patterns, path.Join(p.Project, pattern))
		}
	}
	return patterns
}

// NeverReadNow returns the files and folders on the disk that the user has put out of reach.
func (p *Policy) NeverReadNow() []string {
	var found []string
	for _, pattern := range p.neverRead() {
		matches, _ := filepath.Glob(pattern) // a bad pattern is taken as a name
		if _, err := os.Lstat(pattern); err == nil {
			matches = []string{pattern}
		}
		found = append(found, matches...)
	}
	return found
}
