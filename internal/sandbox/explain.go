package sandbox

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// maxExplained bounds the text that is searched for paths.
const maxExplained = 8 << 10

// Explain says how the sandbox made a command fail, going by the end of its
// error output. It returns "" if nothing there points to the sandbox.
func (l *Launch) Explain(output string) string {
	output = output[max(0, len(output)-maxExplained):]
	pins, files := l.view.pins(), disk{}
	vague := ""
	for line := range strings.Lines(output) {
		lower := strings.ToLower(line)
		readOnly := containsAny(lower, "read-only file system", "erofs")
		refused := readOnly || containsAny(lower, "resource busy", "ebusy", "cross-device", "bad file descriptor") ||
			l.owner.kernel.namespaces == noNamespaces && containsAny(lower, "permission denied", "not permitted", "eacces", "eperm")
		for _, name := range l.pathsIn(line, files) {
			if reason := l.restriction(name, pins, refused); reason != "" {
				return "the sandbox was the cause: " + reason
			}
		}
		if reason := l.missedKey(lower, files); reason != "" {
			vague = "the sandbox was probably the cause: " + reason
		}
		switch {
		case strings.Contains(lower, `"no new privileges" flag`):
			return "the sandbox was the cause: no program can gain privileges inside it"
		case l.owner.options.NoNetwork && containsAny(lower, "network is unreachable", "enetunreach", "could not resolve", "name resolution", "eai_again"):
			return "the sandbox was the cause: it cuts the network"
		case containsAny(lower, "stale file handle", "estale") && l.view.apart != nil:
			vague = "the sandbox was probably the cause: another program replaced the file just as the command read it, so try again"
		case strings.Contains(lower, "unable to write credential stor") && refused:
			return "the sandbox was the cause: git's stored credentials cannot be changed by commands"
		case readOnly && len(l.findings.Refused) > 0:
			return "the sandbox was the cause: " + l.restriction(l.findings.Refused[0], nil, true)
		case readOnly && l.owner.kernel.namespaces != noNamespaces:
			vague = "the sandbox was probably the cause: protected paths are read-only inside it"
		}
	}
	return vague
}

// Guess is Explain for output that went straight to a terminal. It goes by the
// paths that the command's text names.
func (l *Launch) Guess(command string) string {
	if refused := l.findings.Refused; len(refused) > 0 {
		return "the sandbox may be the cause: " + l.restriction(refused[0], nil, true)
	}
	for _, name := range l.pathsIn(command[:min(len(command), maxExplained)], disk{}) {
		// At the workspace level nearly all is read-only, and most mentions are reads.
		named := l.view.at(name) != l.view.at("/") || word.Below(name, l.home)
		if reason := l.restriction(name, nil, named); reason != "" {
			return "the sandbox may be the cause: " + reason
		}
	}
	return ""
}

// restriction says what the sandbox does to a path. Only hiding counts unless a write was refused.
func (l *Launch) restriction(name string, pins []string, refused bool) string {
	access := l.view.at(name)
	if _, err := os.Lstat(name); access == confine.Hidden && err == nil && !l.view.shows(name) {
		return fmt.Sprintf("%q is hidden from commands", name) + l.howToShare(name)
	}
	switch {
	case !refused:
	case access == confine.Copied:
		return fmt.Sprintf("%q is a tool's settings, which only a command that runs no other code can change: run that step apart", name)
	case access != confine.Writable, slices.Contains(l.findings.Refused, name):
		return fmt.Sprintf("%q cannot be changed by commands", name)
	case slices.Contains(pins, name):
		return fmt.Sprintf("%q leads to protected files, so it cannot be moved or removed", name)
	}
	return ""
}

// shows reports whether anything below a hidden folder is visible.
func (v *view) shows(dir string) bool {
	for name, access := range v.access {
		if access != confine.Hidden && word.Below(name, dir) {
			return true
		}
	}
	return false
}

// pathsIn returns the places that text seems to name. It splits twice, first
// keeping spaces, which names may hold.
func (l *Launch) pathsIn(text string, files disk) []string {
	const marks = "'\"`‘’“”:,;()<>=|&\t\r\n"
	var names []string
	for _, separators := range [...]string{marks, marks + " "} {
		for i, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			word = strings.TrimRight(strings.TrimSpace(word), ".")
			for _, home := range [...]string{"~/", "$HOME/", "${HOME}/"} {
				if rest, ok := strings.CutPrefix(word, home); ok {
					word = l.home + "/" + rest
				}
			}
			switch {
			case i == 0 && isProgram(word):
				continue // it speaks, and is not spoken of
			case path.IsAbs(word):
			case strings.HasPrefix(word, ".") || strings.Contains(word, "/") && !strings.Contains(word, " "):
				word = l.dir + "/" + word
			default:
				continue
			}
			names = append(names, files.locate(word).path)
		}
	}
	return names
}

func isProgram(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// Masked lists the settings that a command's text names, and that it has been shown without their login. A copy of one lacks it too.
func (l *Launch) Masked(command string) []string {
	if l == nil || l.view == nil || len(l.view.masked) == 0 {
		return nil
	}
	files := disk{}
	named := l.pathsIn(command[:min(len(command), maxExplained)], files)
	return slices.DeleteFunc(slices.Clone(l.view.masked), func(name string) bool {
		resolved := files.locate(name).path
		return !slices.ContainsFunc(named, func(other string) bool { return word.Below(other, l.home) && word.Within(resolved, other) })
	})
}
