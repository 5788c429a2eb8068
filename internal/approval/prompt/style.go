package prompt

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Style says how text may be dressed. The zero value is plain text.
type Style struct {
	Colour bool
	Width  int // in columns; 0 if it is not known
}

// StyleOf returns the style for a stream: colour only on a terminal, and never under NO_COLOR.
func StyleOf(out io.Writer) Style {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return Style{}
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return Style{Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: width}
}

func (s Style) paint(code, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bold is for headings.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim is for what matters least.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Red is for refusals and danger.
func (s Style) Red(text string) string { return s.paint("1;31", text) }

// Yellow is for questions and warnings.
func (s Style) Yellow(text string) string { return s.paint("1;33", text) }

// Green is for what is well.
func (s Style) Green(text string) string { return s.paint("32", text) }

func (s Style) marked(text string) string { return s.paint("1;4;31", text) }
