// Package prompt shows a request to a person, and asks on a terminal.
package prompt

import (
	"fmt"
	"strings"

	"golang.org/x/text/width"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/display"
)

const titleIndent, detailIndent, rowIndent = 2, 4, 12

// Render words a request whole. Nothing in the result can move a terminal's cursor.
func Render(r *approval.Request, style Style) string {
	var out strings.Builder
	const heading = "herma: this needs your approval"
	where := "in " + display.Visible(r.Dir)
	out.WriteString(style.Yellow(heading) + style.gap(heading, where, 0) + style.Dim(where) + "\n\n")
	out.WriteString(Command(r.Command, r.Findings, style))
	out.WriteString(Command(r.Changes, nil, style))
	out.WriteString("\n" + Findings(r.Findings, style))
	rows := [][2]string{{"At stake", r.Impact}, {"Undo", r.Undo}, {"Note", r.Note}}
	if r.Offer.Lasting {
		until := "until this session ends"
		if r.Session == "" && r.Via == "run" {
			until = "for this run only (no --session)"
		}
		rows = append(rows, [2]string{"session", strings.Join(r.Offer.SessionCovers, "; ") + ", " + until},
			[2]string{"always", strings.Join(r.Offer.AlwaysCovers, "; ")})
	} else {
		rows = append(rows, [2]string{"Scope", "an answer can allow this only once, so session and always mean once"})
	}
	out.WriteString("\n")
	for _, row := range rows {
		if row[1] != "" {
			fmt.Fprintf(&out, "  %s %s\n", style.Bold(fmt.Sprintf("%-9s", row[0])), style.wrap(row[1], rowIndent))
		}
	}
	return out.String() + Remedies(r, style)
}

// Remedies lists the commands that end a request's prompt for good. They are not wrapped, so that they can be copied.
func Remedies(r *approval.Request, style Style) string {
	var out strings.Builder
	for _, command := range r.Offer.Remedies {
		fmt.Fprintf(&out, "  %s %s\n", style.Bold("To end it"), display.Visible(command))
	}
	return out.String()
}

// Findings lists findings with their targets.
func Findings(findings []action.Finding, style Style) string {
	var out strings.Builder
	for i := range findings {
		f := &findings[i]
		paint, rule := style.Yellow, "("+display.Visible(f.Rule)+")"
		if f.Verdict == action.Block {
			paint = style.Red
		}
		title := paint(style.wrap(f.Title, titleIndent)) + style.gap(f.Title, rule, titleIndent) + style.Dim(rule)
		fmt.Fprintf(&out, "  %s\n    %s%s\n", title, style.wrap(f.Detail, detailIndent), f.Where())
		out.WriteString(targets(f))
		if f.Reason != "" {
			fmt.Fprintf(&out, "    %s\n", style.Dim(style.wrap(f.Reason, detailIndent)))
		}
		if f.Safer != "" {
			fmt.Fprintf(&out, "    %s\n", style.Dim(style.wrap("Safer: "+f.Safer, detailIndent)))
		}
	}
	return out.String()
}

// targets lists the resolved targets that a finding's detail does not name.
func targets(f *action.Finding) string {
	const most = 20
	var out strings.Builder
	shown := 0
	for i, target := range f.Targets {
		if strings.Contains(f.Detail, target) || !strings.HasPrefix(target, "/") {
			continue
		}
		if shown++; shown > most {
			fmt.Fprintf(&out, "      … and %d more\n", len(f.Targets)-i)
			break
		}
		fmt.Fprintf(&out, "      %s\n", display.Visible(target))
	}
	return out.String()
}

// Command shows text line by line, with the parts that the findings point at marked.
func Command(text string, findings []action.Finding, style Style) string {
	marked := make([]bool, len(text))
	for _, f := range findings {
		for i := max(0, f.Span.Start); i < min(f.Span.End, len(text)); i++ {
			marked[i] = true
		}
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(markLine(strings.TrimSuffix(line, "\n"), marked, style))
		marked = marked[len(line):]
	}
	return out.String()
}

// markLine underlines in colour, or else with carets, or with brackets where the line would wrap.
func markLine(line string, marked []bool, style Style) string {
	const gutter, usualWidth = "  │ ", 80
	var plain, coloured, bracketed, carets strings.Builder
	for start, end := 0, 0; start < len(line); start = end {
		for end < len(line) && marked[end] == marked[start] {
			end++
		}
		piece, filler := display.Visible(line[start:end]), " "
		plain.WriteString(piece)
		if marked[start] {
			filler = "^"
			coloured.WriteString(style.marked(piece))
			bracketed.WriteString("»" + piece + "«")
		} else {
			coloured.WriteString(piece)
			bracketed.WriteString(piece)
		}
		carets.WriteString(strings.Repeat(filler, columns(piece)))
	}
	underline := strings.TrimRight(carets.String(), " ")
	room := style.Width
	if room == 0 {
		room = usualWidth
	}
	switch {
	case style.Colour || underline == "":
		return style.Dim(gutter) + coloured.String() + "\n"
	case columns(gutter)+carets.Len() > room:
		return gutter + bracketed.String() + "\n"
	}
	return gutter + plain.String() + "\n    " + underline + "\n"
}

// gap returns a space if two pieces fit on one line, and else a line break.
func (s Style) gap(first, second string, indent int) string {
	if s.Width == 0 || indent+columns(first)+1+columns(second) <= s.Width {
		return " "
	}
	return "\n" + strings.Repeat(" ", indent)
}

// wrap makes text visible, and breaks it at spaces so that its lines stay under their indent.
func (s Style) wrap(text string, indent int) string {
	const narrowest = 20
	text, room := display.Visible(text), s.Width-indent
	if room < narrowest {
		return text
	}
	var out strings.Builder
	used := 0
	for i, word := range strings.Split(text, " ") {
		if i > 0 && used+1+columns(word) > room {
			out.WriteString("\n" + strings.Repeat(" ", indent))
			used = 0
		} else if i > 0 {
			out.WriteString(" ")
			used++
		}
		out.WriteString(word)
		used += columns(word)
	}
	return out.String()
}

func columns(text string) int {
	n := 0
	for _, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			n++
		}
		n++
	}
	return n
}
