package mcp

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/secrets"
)

// redactor masks what the server was given, and then what the settings hold. Both are nil if the user has switched that off.
type redactor struct{ named, held *secrets.Redactor }

func (s *screen) redactor() redactor {
	current, err := s.guard.Gate()
	if err != nil {
		return redactor{named: s.named}
	}
	if current.Redactor() == nil {
		return redactor{}
	}
	return redactor{s.named, current.Redactor()}
}

func (r redactor) text(text string) string { return r.held.Redact(r.named.Redact(text)) }

// sure masks only what is surely a secret.
func (r redactor) sure() redactor {
	return redactor{r.named.In(secrets.Source), r.held.In(secrets.Source)}
}

var credentialInError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:ghp_\w+|sk-[\w-]+)|(\bBearer\s+|(?:token|key|password|secret)=["']?)[^\s&,;"']+`)
})

// errorText masks more than text does, since errors quote requests and nobody has to edit them.
func (r redactor) errorText(text string) string {
	return credentialInError().ReplaceAllString(r.text(text), "${1}"+secrets.Placeholder)
}

// message masks the strings of a server's message, bar those that the client has to send back.
func (r redactor) message(raw json.RawMessage, isError bool) json.RawMessage {
	sure := r.sure()
	return rewrite(raw, func(l literal) string {
		switch {
		case l.isKey:
			return sure.text(l.text)
		case isHandle(l.path):
			return l.text
		case isBinary(l.path):
			return r.binary(l.text)
		case isDefinition(l.path), slices.Equal(l.path, []string{"params", "url"}): // a sign-in link needs its query
			return sure.text(l.text)
		}
		if name := l.path[len(l.path)-1]; secrets.IsSecretName(name) {
			if pair := `"` + name + `": "` + l.text + `"`; r.text(pair) != pair && r.text(l.text) == l.text {
				return secrets.Placeholder
			}
		}
		if isError {
			return r.errorText(l.text)
		}
		return r.text(l.text)
	})
}

func isHandle(path []string) bool {
	if len(path) > 3 {
		return false
	}
	switch strings.Join(path, " ") {
	case "jsonrpc", "id", "method", "params progressToken", "params _meta progressToken", "params requestId", "params elicitationId",
		"params taskId", "result taskId", "result task taskId", "result nextCursor", "result requestState":
		return true
	}
	return false
}

// isBinary reports whether a path leads to the base64 of an image, a sound or a resource.
func isBinary(path []string) bool {
	n := len(path)
	if n < 3 || n > 10 || path[0] == "error" || path[1] == "structuredContent" || path[1] == "data" {
		return false
	}
	return path[n-1] == "blob" || path[n-1] == "data" && slices.Contains(path[n-3:], "content")
}

// isDefinition reports whether a path leads into a schema, whose examples and choices are not secrets.
func isDefinition(path []string) bool {
	return len(path) > 2 && (path[0] == "result" && path[1] == "tools" || path[0] == "params" && path[1] == "requestedSchema")
}

// binary masks base64 that holds text. Masking any other would only break it.
func (r redactor) binary(encoded string) string {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return r.text(encoded)
	}
	if utf8.Valid(data) {
		if masked := r.text(string(data)); masked != string(data) {
			return base64.StdEncoding.EncodeToString([]byte(masked))
		}
	}
	return encoded
}
