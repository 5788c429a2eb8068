package word

import (
	"slices"
	"strings"
)

// Parts splits snake_case, camelCase, kebab-case and their like into their words, in lower case.
func Parts(name string) (parts []string) {
	start := 0
	for i := range len(name) + 1 {
		isLetter := i < len(name) && isLower(lowerByte(name[i]))
		if isLetter && (i == start || !isUpper(name[i]) || isUpper(name[i-1])) {
			continue
		}
		if i > start {
			parts = append(parts, Lower(name[start:i]))
		}
		if start = i; !isLetter {
			start++
		}
	}
	return parts
}

func isLower(b byte) bool { return 'a' <= b && b <= 'z' }

// NamesProduction reports whether a name, such as a host's or a variable's, says that it is the live one.
func NamesProduction(name string) bool {
	if lower := Lower(name); !strings.Contains(lower, "prod") && !strings.Contains(lower, "prd") && !strings.Contains(lower, "live") {
		return false
	}
	parts := Parts(name)
	for i, part := range parts {
		if part != "prod" && part != "production" && part != "prd" && (part != "live" || i+1 < len(parts)) {
			continue
		}
		if !slices.ContainsFunc(parts[max(0, i-1):min(len(parts), i+2)], func(neighbour string) bool {
			return slices.Contains([]string{"pre", "non", "not", "test", "staging", "local", "copy", "clone", "mock", "fake", "like"}, neighbour)
		}) {
			return true
		}
	}
	return false
}
