package urls

import (
	"net/url"
	"strings"
)

// CarriesCredential reports whether the query of rawURL gives a value to a
// parameter that is named like a credential.
func CarriesCredential(rawURL string) bool {
	address, _, _ := strings.Cut(rawURL, "#")
	_, query, _ := strings.Cut(address, "?")
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if decoded, err := url.QueryUnescape(name); err == nil {
			name = decoded
		}
		if value != "" && isCredentialName(name) {
			return true
		}
	}
	return false
}

// isCredentialName leaves out names with common harmless uses: key, code, page_token.
func isCredentialName(name string) bool {
	letters := strings.Map(func(r rune) rune {
		if isAlphanumeric(r) {
			return r
		}
		return -1
	}, strings.ToLower(name))
	switch letters {
	case "token", "jwt", "authorization", "bearer", "pwd", "sig", "idtoken", "oauthtoken":
		return true
	}
	for _, ending := range [...]string{
		"apikey", "accesskey", "accesskeyid", "secretkey", "privatekey", "secret", "password", "passwd", "signature", "credential", "credentials",
		"accesstoken", "authtoken", "apitoken", "refreshtoken", "privatetoken", "sessiontoken", "securitytoken",
	} {
		if strings.HasSuffix(letters, ending) {
			return true
		}
	}
	return false
}
