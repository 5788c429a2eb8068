package config

import (
	"slices"
	"sort"
	"strings"
)

// syntaxError words the parser's complaint for a person.
func syntaxError(path, text string, err error) *Error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(cause, "line ") {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	line, upToIt := faultyLine(text)
	return position{path, line}.errorf("not valid YAML: %s%s", cause, hint(cause, upToIt))
}

// faultyLine finds the first line with which the text fails as the whole does.
// The parser's own number is often that of the enclosing block, or absent.
func faultyLine(text string) (line int, upToIt string) {
	var ends []int
	for end := 0; end < len(text); {
		end = nextLine(text, end)
		ends = append(ends, end)
	}
	failure := func(end int) string {
		// The parser words a fault in a block that starts on line 1 differently.
		if _, err := decodeDocuments("\n" + text[:end]); err != nil {
			return err.Error()
		}
		return ""
	}
	whole := failure(len(text))
	i := sort.Search(len(ends)-1, func(i int) bool { return failure(ends[i]) == whole })
	return i + 1, text[:ends[i]]
}

func hint(cause, upToFault string) string {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(cause, phrase) })
	}
	switch {
	case strings.Contains(upToFault, ":\u00a0"), strings.Contains(upToFault, "-\u00a0"):
		return "; a colon or dash here or above is followed by a no-break space (U+00A0), not an ordinary one"
	case says("cannot start any token") && strings.Contains("\n"+upToFault, "\n```"):
		return "; remove the ``` lines"
	case says("anchor", "alphabetic or numeric"):
		return "; put quotes around a value that starts with * or &"
	case says("cannot start any token", "tab character"):
		return "; indent with spaces, not tabs, and put quotes around a value that starts with a symbol"
	case says("end of stream"):
		return "; a quote is not closed"
	case says("escape", "hexdecimal"):
		return "; put a value that holds backslashes in single quotes"
	case says("expected key", "not allowed in this context"):
		return "; check the indentation and quotes here and on the lines above"
	}
	return ""
}
