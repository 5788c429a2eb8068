// Package markup turns untrusted text into HTML in which it is still only text, and nothing of it is hidden.
package markup

import (
	"fmt"
	"html/template"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/display"
)

// spell returns how to show the character that text starts with, or "" if it shows itself.
func spell(text string) (spelled string, size int) {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r >= ' ' && r < 0x7f, r == '\n', r == '\t':
		return "", size
	case !unicode.IsPrint(r), r == utf8.RuneError && size == 1:
		return display.Visible(text[:size]), size
	case unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point), r == '\u2800':
		return fmt.Sprintf(`\u{%04x}`, r), size
	}
	return "", size
}

func replace(text string, plain, hidden func(string) string) string {
	var out strings.Builder
	start := 0
	for i := 0; i < len(text); {
		spelled, size := spell(text[i:])
		if i += size; spelled != "" {
			out.WriteString(plain(text[start:i-size]) + hidden(spelled))
			start = i
		}
	}
	if start == 0 {
		return plain(text)
	}
	return out.String() + plain(text[start:])
}

// Reveal spells out control, invisible and bidirectional characters, but for tabs and line ends.
// What it puts in means nothing in HTML, so it can be applied to a whole page.
func Reveal(text string) string {
	same := func(text string) string { return text }
	return replace(text, same, same)
}

// Text escapes text, and sets its hidden characters off.
func Text(text string) template.HTML {
	return template.HTML(replace(text, template.HTMLEscapeString, func(spelled string) string {
		return `<span class="hidden-character" title="A hidden character">` + spelled + "</span>"
	}))
}

// Command is [Text] with the shell's syntax in colour, if it is for a shell, and with what the findings point at marked.
func Command(text string, isShell bool, findings []action.Finding) template.HTML {
	var tokens []shell.Token
	if isShell {
		tokens = shell.Tokens(text)
	}
	kinds := make([]uint16, len(text)) // for each byte, one more than the index of its innermost token
	for n, token := range tokens[:min(len(tokens), 1<<16-1)] {
		for i := token.Start; i < min(token.End, len(text)); i++ {
			kinds[i] = uint16(n + 1)
		}
	}
	marked := markedBytes(len(text), findings)
	var out strings.Builder
	for start, end := 0, 0; start < len(text); start = end {
		for end < len(text) && (kinds[end] == kinds[start] && marked[end] == marked[start] || !utf8.RuneStart(text[end])) {
			end++
		}
		piece := string(Text(text[start:end]))
		if kinds[start] > 0 {
			piece = `<span class="sh-` + tokens[kinds[start]-1].Kind + `">` + piece + "</span>"
		}
		if marked[start] {
			piece = "<mark>" + piece + "</mark>"
		}
		out.WriteString(piece)
	}
	return template.HTML(strings.ReplaceAll(out.String(), "</mark><mark>", ""))
}

// markedBytes costs the same however long the spans are, which another machine may have made up.
func markedBytes(size int, findings []action.Finding) []bool {
	opened := make([]int32, size+1)
	for _, f := range findings {
		if start, end := max(0, f.Span.Start), min(f.Span.End, size); start < end {
			opened[start]++
			opened[end]--
		}
	}
	marked, open := make([]bool, size), int32(0)
	for i := range marked {
		open += opened[i]
		marked[i] = open > 0
	}
	return marked
}

// Cell makes text a CSV cell of one line that no spreadsheet takes for a formula.
func Cell(text string) string {
	text = Reveal(display.Visible(text))
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
