package chat

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/herma-guard/herma/internal/preview"
)

const longestEditable = 2000 // bytes that are put in at once

// draft is a message being typed. The text area changes tabs and control characters,
// and is slow with much text, so a token stands in it for such text.
type draft struct {
	area textarea.Model
	held []string // tokens and their texts, in turn
}

func newDraft() *draft {
	area := textarea.New()
	area.ShowLineNumbers, area.DynamicHeight, area.MaxWidth = false, true, 0
	area.SetVirtualCursor(false)
	area.SetPromptFunc(len(inputMark), func(row textarea.PromptInfo) string {
		if row.LineNumber == 0 {
			return inputMark
		}
		return ""
	})
	area.Focus()
	return &draft{area: area}
}

func (d *draft) text() string { return strings.NewReplacer(d.held...).Replace(d.area.Value()) }

func (d *draft) set(text string) {
	d.area.Reset()
	d.held = nil
	d.insert(text)
}

func (d *draft) insert(text string) {
	if len(text) > longestEditable || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !isEditable(r) }) {
		text = d.hold(text)
	}
	d.area.InsertString(text)
}

func isEditable(r rune) bool {
	const nonJoiner, joiner = '\u200c', '\u200d' // part of the spelling of Persian and of emoji
	return unicode.IsGraphic(r) && r != utf8.RuneError || r == nonJoiner || r == joiner
}

func (d *draft) paste(text string) {
	if text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(text, "\uFFFD")); strings.Contains(text, "\n") {
		text = d.hold(text)
	}
	d.insert(text)
}

// hold returns the token for a text.
func (d *draft) hold(text string) string {
	size := preview.Count(utf8.RuneCountInString(text), "character")
	if strings.Contains(text, "\n") {
		size = preview.Count(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, "line")
	}
	token := "[pasted " + size + "]"
	if len(d.held) > 0 {
		token = fmt.Sprintf("[pasted %s #%d]", size, len(d.held)/2+1)
	}
	d.held = append(d.held, token, text)
	return token
}

func (d *draft) beforeCursor() string {
	return string([]rune(strings.Split(d.area.Value(), "\n")[d.area.Line()])[:d.area.Column()])
}

// press passes a key to the text area. Backspace takes a token whole.
func (d *draft) press(key tea.KeyPressMsg) {
	times := 1
	for i := 0; key.String() == "backspace" && i < len(d.held); i += 2 {
		if strings.HasSuffix(d.beforeCursor(), d.held[i]) {
			times = len(d.held[i])
		}
	}
	for range times {
		d.area, _ = d.area.Update(key) // its only commands reach for the clipboard
	}
	d.area.ClearSelection() // a frame cannot show one
}

func (d *draft) frame(room, height int) frame {
	d.area.MaxHeight = height
	d.area.SetWidth(room)
	d.area, _ = d.area.Update(nil) // scrolls to the cursor
	cursor := d.area.Cursor()
	return frame{rows: strings.Split(ansi.Strip(d.area.View()), "\n"), row: cursor.Y, column: cursor.X}
}
