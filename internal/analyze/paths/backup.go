package paths

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
)

// Original returns the name that a backup is of, as .ssh for .ssh.bak, .ssh-2026-01 or .ssh~. Any other is its own.
func Original(base string) string {
	const shortestDate = 4
	if inner, isSaved := strings.CutPrefix(base, "#"); isSaved && strings.HasSuffix(inner, "#") { // by Emacs
		return inner[:len(inner)-1]
	}
	for i := 1; i < len(base); i++ {
		if base[i] == '~' {
			return strings.TrimSuffix(base[:i], ".")
		} else if !strings.ContainsRune(".-_ ", rune(base[i])) {
			continue
		}
		tail := strings.ToLower(base[i+1:])
		first := tail[:len(tail)-len(strings.TrimLeft(tail, "abcdefghijklmnopqrstuvwxyz"))]
		if first != "" && getopt.Listed("bak back backup bk bkp copy old orig original save saved", first) || len(tail)-len(strings.TrimLeft(tail, "0123456789")) >= shortestDate {
			return base[:i]
		}
	}
	return base
}

// isCredentialsBackup takes a literal path in a home.
func (p *Policy) isCredentialsBackup(rest string) bool {
	for start := 0; start < len(rest); {
		part, _, _ := strings.Cut(rest[start:], "/")
		if original := Original(part); original != part {
			class := p.classifyInUserHome(rest[:start] + original + rest[start+len(part):])
			return class == Credential || class == OwnSecret
		}
		start += len(part) + 1
	}
	return false
}
