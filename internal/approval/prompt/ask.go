package prompt

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/herma-guard/herma/internal/approval"
)

// Choices is the line that a person answers.
const Choices = "[o]nce [s]ession [a]lways [d]eny"

// Terminal asks the person at the controlling terminal.
type Terminal struct{ file *os.File }

// Close lets go of the terminal.
func (t *Terminal) Close() error { return t.file.Close() }

// Ask shows a request and reads one line. Anything but a plain yes denies.
func (t *Terminal) Ask(ctx context.Context, request *approval.Request) (approval.Answer, error) {
	style := StyleOf(t.file)
	if _, err := fmt.Fprint(t.file, "\n", Render(request, style), "\n"); err != nil {
		return approval.Answer{}, err
	}
	const tries = 3
	hint := " (Enter denies)"
	if style.gap(Choices, hint+": ", titleIndent) != " " {
		hint = ""
	}
	for range tries {
		line, err := t.ReadLine(ctx, "  "+style.Bold(Choices)+style.Dim(hint)+": ")
		if err != nil {
			return approval.Answer{}, err
		}
		if choice, ok := ParseChoice(line); ok {
			return approval.Answer{Choice: choice}, nil
		}
	}
	return approval.Answer{}, approval.ErrClosed
}

// ParseChoice reads an answer. An empty one denies.
func ParseChoice(text string) (approval.Choice, bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "o", "once", "y", "yes":
		return approval.Once, true
	case "s", "session":
		return approval.Session, true
	case "a", "always":
		return approval.Always, true
	case "", "d", "deny", "n", "no":
		return approval.Deny, true
	}
	return approval.Deny, false
}

// Style is how text for this terminal may be dressed.
func (t *Terminal) Style() Style { return StyleOf(t.file) }

// Println shows a line. If the terminal is gone, the next question says so.
func (t *Terminal) Println(text string) { fmt.Fprintln(t.file, text) }
