package config

import "strings"

// countLines counts line ends of all three kinds.
func countLines(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

// lineEnd is the offset of the first line end at or after from.
func lineEnd(text string, from int) int {
	for from < len(text) && text[from] != '\n' && text[from] != '\r' {
		from++
	}
	return from
}

// nextLine is the offset at which the line after from's starts.
func nextLine(text string, from int) int {
	end := lineEnd(text, from)
	if strings.HasPrefix(text[end:], "\r\n") {
		return end + 2
	}
	return min(end+1, len(text))
}

// newlineOf returns the line end that text uses first.
func newlineOf(text string) string {
	if end := text[lineEnd(text, 0):nextLine(text, 0)]; end != "" {
		return end
	}
	return "\n"
}

// withLine adds a line to the end of text.
func withLine(text, line string) string {
	newline := newlineOf(text)
	if text != "" && !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		text += newline
	}
	return text + line + newline
}
