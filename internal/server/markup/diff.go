package markup

import (
	"fmt"
	"html/template"
	"strings"
)

// Line is one line of a diff.
type Line struct {
	Kind     string // added, removed, context or hunk
	Old, New int    // its numbers, or 0
	Text     template.HTML
}

// Diff reads the first lines of a unified diff, and counts those that it leaves out.
func Diff(patch string, most int) (lines []Line, omitted int) {
	_, hunks, found := strings.Cut(patch, "\n@@")
	if !found {
		return nil, 0
	}
	var before, after int
	for text := range strings.Lines("@@" + hunks) {
		if len(lines) >= most {
			omitted++
			continue
		}
		var line Line
		switch text[0] {
		case '+':
			line, text, after = Line{Kind: "added", New: after}, text[1:], after+1
		case '-':
			line, text, before = Line{Kind: "removed", Old: before}, text[1:], before+1
		case ' ':
			line, text, before, after = Line{Kind: "context", Old: before, New: after}, text[1:], before+1, after+1
		default:
			_, second, _ := strings.Cut(text, " +")
			_, _ = fmt.Sscanf(text, "@@ -%d", &before) // a remark has no numbers
			_, _ = fmt.Sscanf(second, "%d", &after)
			line.Kind = "hunk"
		}
		line.Text = Text(strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"))
		lines = append(lines, line)
	}
	return lines, omitted
}

// Changes colours the lines that a request would add and remove.
func Changes(text string) template.HTML {
	var out strings.Builder
	for line := range strings.Lines(text) {
		kind := map[byte]string{'+': "added", '-': "removed"}[line[0]]
		fmt.Fprintf(&out, `<span class="%s">%s</span>`, kind, Text(line))
	}
	return template.HTML(out.String())
}
