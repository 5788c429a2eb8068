package paths

import (
	"strings"
	"unicode"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// backupWords follow a name in that of its backup, among numbers. T and Z are what is left of a time.
const backupWords = "bak back backup bk bkp copy old orig original prev save saved swp swo tar tgz gz bz xz zip t tz"

// Original returns the name that a backup is of, as .ssh for .ssh.bak, .ssh-2026-01.tar or .ssh~. Any other is its own.
func Original(base string) string {
	if len(base) > 2 && base[0] == '#' && base[len(base)-1] == '#' { // Emacs has saved it
		base = base[1 : len(base)-1]
	}
	for {
		base = strings.TrimRight(base, "~")
		at := strings.LastIndexAny(base, ".-_ ")
		last := strings.Map(func(r rune) rune {
			if unicode.IsDigit(r) || strings.ContainsRune("()~:", r) {
				return -1
			}
			return unicode.ToLower(r)
		}, base[at+1:])
		if at <= 0 || last != "" && !getopt.Listed(backupWords, last) {
			return base
		}
		base = base[:at]
	}
}

// isSecretsBackup tries only the last few parts that are named like a backup, so that its cost stays linear.
func (p *Policy) isSecretsBackup(name string) bool {
	for end, tries := len(name), 3; end > 0 && tries > 0; {
		start := strings.LastIndexByte(name[:end], '/') + 1
		if original := Original(name[start:end]); original != name[start:end] && !word.Within(fold(p.Project), name[:end]) {
			if class := p.classify(name[:start] + original + name[end:]); class == Credential || class == OwnSecret {
				return true
			}
			tries--
		}
		end = start - 1
	}
	return false
}
