package word

import (
	"path"
	"strings"
	"unicode/utf8"
)

// Match reports whether name can be what pattern stands for. A hole or a star
// matches any run of characters, slashes included.
func Match(pattern, name string) bool {
	// Only the latest star is ever retried, so the cost is at most the product
	// of the two lengths.
	p, n, starP, starN := 0, 0, -1, 0
	for n < len(name) {
		if p < len(pattern) {
			if isWild(pattern[p]) {
				p++
				starP, starN = p, n
				continue
			}
			if dp, dn := matchOne(pattern[p:], name[n:]); dp > 0 {
				p, n = p+dp, n+dn
				continue
			}
		}
		if starP < 0 {
			return false
		}
		_, size := utf8.DecodeRuneInString(name[starN:])
		starN += size
		p, n = starP, starN
	}
	for p < len(pattern) && isWild(pattern[p]) {
		p++
	}
	return p == len(pattern)
}

func isWild(b byte) bool { return b == Star[0] || b == Hole[0] || b == Some[0] }

// matchOne matches one character and returns the bytes used on each side, or zeros.
func matchOne(pattern, name string) (inPattern, inName int) {
	switch pattern[0] {
	case One[0]:
		_, size := utf8.DecodeRuneInString(name)
		return 1, size
	case Class[0]:
		return matchClass(pattern, name)
	case name[0]:
		return 1, 1
	}
	return 0, 0
}

// longestClass bounds the search for a closing bracket.
const longestClass = 256

func matchClass(pattern, name string) (inPattern, inName int) {
	char, size := utf8.DecodeRuneInString(name)
	set := Unglob(pattern[1:min(len(pattern), longestClass)])
	negated := set != "" && (set[0] == '!' || set[0] == '^')
	i := 0
	if negated {
		i++
	}
	found := false
	for first := true; i < len(set); first = false {
		if set[i] == ']' && !first {
			if found == negated {
				return 0, 0
			}
			return i + 2, size
		}
		if named, _, ok := strings.Cut(set[i:], ":]"); ok && strings.HasPrefix(named, "[:") {
			found = found || inNamedClass(named[1:], char)
			i += len(named) + 2
			continue
		}
		low, width := utf8.DecodeRuneInString(set[i:])
		high := low
		i += width
		if i+1 < len(set) && set[i] == '-' && set[i+1] != ']' {
			high, width = utf8.DecodeRuneInString(set[i+1:])
			i += 1 + width
		}
		found = found || low <= char && char <= high
	}
	if char == '[' { // never closed, so an ordinary character
		return 1, 1
	}
	return 0, 0
}

func inNamedClass(name string, c rune) bool {
	digit, lower, upper := '0' <= c && c <= '9', 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z'
	switch name {
	case ":digit":
		return digit
	case ":lower":
		return lower
	case ":upper":
		return upper
	case ":alpha":
		return lower || upper
	case ":alnum":
		return lower || upper || digit
	case ":xdigit":
		return digit || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F'
	case ":space", ":blank":
		return c == ' ' || c == '\t' || name == ":space" && '\n' <= c && c <= '\r'
	case ":punct":
		return '!' <= c && c <= '~' && !lower && !upper && !digit
	}
	return true
}

// MatchName is [Match] for one path component as the shell expands it: a
// leading dot has to be spelled out.
func MatchName(pattern, name string) bool {
	if strings.HasPrefix(name, ".") && pattern != "" && HasGlob(pattern[:1]) {
		return false
	}
	return Match(pattern, name)
}

// CutPath reports whether the leading components of pattern can be the literal
// path prefix, and returns the components that follow. A component that is
// wholly unknown matches nothing: it could be anything, so it says nothing.
func CutPath(pattern, prefix string) (rest string, ok bool) {
	if prefix == "/" {
		return strings.CutPrefix(pattern, "/")
	}
	// Most paths differ from the prefix before their first mark.
	for i := range min(len(pattern), len(prefix)) {
		if pattern[i] >= lowestMark {
			break
		}
		if pattern[i] != prefix[i] {
			return "", false
		}
	}
	for {
		patternPart, patternRest, patternMore := strings.Cut(pattern, "/")
		prefixPart, prefixRest, prefixMore := strings.Cut(prefix, "/")
		if patternPart != prefixPart && (IsUnknown(patternPart) || !MatchName(patternPart, prefixPart)) {
			return "", false
		}
		if !prefixMore {
			return patternRest, true
		}
		if !patternMore {
			return "", false
		}
		pattern, prefix = patternRest, prefixRest
	}
}

// IsUnknown reports whether text is nothing but holes.
func IsUnknown(text string) bool { return Only(text, Hole+Some) }

// Only reports whether text consists of the given marks, and is not empty.
// [strings.Trim] cannot tell one mark from another.
func Only(text, marks string) bool {
	for i := range len(text) {
		if strings.IndexByte(marks, text[i]) < 0 {
			return false
		}
	}
	return text != ""
}

// IsRooted reports whether a path does not depend on the working directory. One
// that starts with unknown text counts, since it may start with a slash.
func IsRooted(name string) bool {
	return name != "" && (name[0] == '/' || name[0] == Hole[0] || name[0] == Some[0])
}

// Abs returns the cleaned path that name means in dir.
func Abs(dir, name string) string {
	if !IsRooted(name) {
		name = dir + "/" + name
	}
	if HasHole(name) && strings.Contains(name, "..") {
		// An unknown part may be several components deep, so ".." cannot cancel it.
		last := max(strings.LastIndexByte(name, Hole[0]), strings.LastIndexByte(name, Some[0]))
		if tail := path.Clean("x" + name[last+1:]); !strings.HasPrefix(tail, "x") {
			return path.Clean(Hole + "/" + strings.TrimLeft(tail, "./"))
		}
		first := IndexMark(name)
		if strings.Contains(name[first:last], "..") {
			return path.Clean(name[last:])
		}
	}
	return path.Clean(name)
}

// Within reports whether name is dir or lies below it.
func Within(name, dir string) bool {
	return dir != "" && strings.HasPrefix(name, dir) &&
		(len(name) == len(dir) || name[len(dir)] == '/' || dir == "/")
}

// Below reports whether name lies below dir and is not dir itself.
func Below(name, dir string) bool { return len(name) > len(dir) && Within(name, dir) }

// Nearest returns the value of a clean absolute path, or of the nearest folder above it that has one.
func Nearest[V any](values map[string]V, name string) V {
	for {
		if value, ok := values[name]; ok || len(name) <= 1 {
			return value
		}
		name = path.Dir(name)
	}
}

// Base returns the last component of name.
func Base(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// FixedPart returns the folder that all matches of a pattern lie in.
func FixedPart(pattern string) string {
	if i := IndexMark(pattern); i >= 0 {
		return pattern[:max(1, strings.LastIndexByte(pattern[:i], '/'))]
	}
	return pattern
}
