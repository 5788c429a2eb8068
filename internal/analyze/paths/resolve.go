package paths

import (
	"errors"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// maxLinks is the kernel's own limit: a longer chain cannot be opened.
const maxLinks = 40

// Resolve returns where the absolute path name really leads, as the kernel
// would follow it: a ".." steps out of a link's target, and a dangling link
// leads to the file that a write would create. It stops looking at the disk at
// the first component that is missing or holds a mark. The last component is
// followed only if followLast is set.
func (p *Policy) Resolve(name string, followLast bool) string {
	if p.Remote || !strings.HasPrefix(name, "/") {
		return word.Abs("/", name)
	}
	return Resolve(name, followLast)
}

// Resolve is [Policy.Resolve] on this machine's disk.
func Resolve(name string, followLast bool) string {
	if isPlain(name) && hasNoLinks(name) {
		return path.Clean(name)
	}
	resolved, rest := "", name
	for links := 0; rest != ""; {
		part, after, more := strings.Cut(rest, "/")
		switch {
		case part == "" || part == ".":
			rest = after
			continue
		case part == "..":
			resolved, rest = resolved[:max(0, strings.LastIndexByte(resolved, '/'))], after
			continue
		case !word.IsLiteral(part), !more && !followLast, links > maxLinks:
			return word.Abs("/", resolved+"/"+rest)
		}
		next := resolved + "/" + part
		if inner, ok := cutProcessRoot(next + "/" + after); ok {
			resolved, rest = "", inner
			continue
		}
		if next == "/dev/fd" || next == "/proc/self" || strings.HasPrefix(next, "/dev/std") {
			return word.Abs("/", resolved+"/"+rest) // these would be herma's own, not the command's
		}
		target, err := os.Readlink(next)
		switch {
		case err == nil:
			links++
			if path.IsAbs(target) {
				resolved = ""
			}
			if rest = word.Literal(target).Text; more {
				rest += "/" + after
			}
		case errors.Is(err, syscall.EINVAL) || strings.Contains(after, ".."):
			resolved, rest = next, after // a missing folder may be made before it is left again
		default:
			return word.Abs("/", resolved+"/"+rest)
		}
	}
	if resolved == "" {
		return "/"
	}
	return resolved
}

// isPlain reports whether the kernel would read name here just as it would for a command.
func isPlain(name string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return strings.HasPrefix(name, "/") && top != "proc" && top != "dev" && top != "" && top != "." && word.IsLiteral(name) && !strings.Contains(name, "..")
}

// cutProcessRoot sees that /proc/PID/root is another name for the root folder.
func cutProcessRoot(name string) (rest string, ok bool) {
	process, ok := strings.CutPrefix(name, "/proc/")
	if !ok {
		return "", false
	}
	_, inner, _ := strings.Cut(process, "/")
	if inner != "root" && !strings.HasPrefix(inner, "root/") {
		return "", false
	}
	return inner[len("root"):], true
}
