package chat

import (
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/width"

	"github.com/herma-guard/herma/internal/display"
)

// visible is how a character is shown: never as one that a terminal would act on.
func visible(r rune) string {
	switch {
	case r == '\t':
		return "    "
	case unicode.Is(unicode.Zs, r):
		return " "
	}
	return display.Visible(string(r))
}

func columns(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case r == '\uFE0F': // it may widen the symbol before it
			n++
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

// fit cuts a line down to so many columns.
func fit(text string, room int) string { return ansi.Truncate(text, room, "…") }

// wrapper breaks text that comes in pieces into rows, between words where it can.
type wrapper struct {
	row  []byte // the unfinished one
	used int
}

// add returns the rows that the text completes.
func (w *wrapper) add(text string, room int) (rows []string) {
	const longestRow = 4096 // bytes; combining marks take no room
	for _, r := range text {
		switch r {
		case '\r':
			continue
		case '\n':
			rows, w.row, w.used = append(rows, string(w.row)), w.row[:0], 0
			continue
		}
		cell := visible(r)
		size := columns(cell)
		for w.used+size > room && w.used > 0 || len(w.row) > longestRow {
			end := len(w.row)
			if space := strings.LastIndexByte(string(w.row), ' '); cell != " " && space > len(w.row)/3 {
				end = space + 1
			}
			rows, w.row = append(rows, strings.TrimRight(string(w.row[:end]), " ")), slices.Delete(w.row, 0, end)
			if w.used = columns(string(w.row)); cell == " " {
				cell, size = "", 0
			}
		}
		w.row, w.used = append(w.row, cell...), w.used+size
	}
	return rows
}

// Plain makes text safe for a terminal, and keeps its lines and tabs.
func Plain(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r == '\n' || r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(visible(r))
		}
	}
	return out.String()
}
