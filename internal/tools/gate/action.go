package gate

import (
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/display"
)

// Kind is what an agent wants to do. Its name is the tool in the audit log.
type Kind string

// The kinds of action, with what their text is.
const (
	Shell  Kind = "shell"  // a command
	Code   Kind = "code"   // a program
	Write  Kind = "write"  // a path
	Delete Kind = "delete" // a path
	Read   Kind = "read"   // a path
	Search Kind = "search" // a folder, all of which is read
	Fetch  Kind = "fetch"  // a URL
)

// Action is one thing that an agent proposes.
type Action struct {
	Kind Kind
	Text string
	Dir  string // absolute; "" for the session's

	Language inline.Language // of Code; Python unless set
	Earlier  string          // what the same running shell or interpreter was given before
	Edits    bool            // a Write changes part of the file only
	Moves    bool            // a Delete leaves the file under another name
	Content  string          // what a Write puts in, in any form
	// Result gives a file's content after a Write or a Delete, if that is known.
	Result func(before string) (after string, known bool)
}

// Describe returns what a person is shown of some actions, and where they happen.
func (g *Gate) Describe(actions []Action) (text, dir string) {
	dir = g.Session.Dir
	var lines []string
	for _, a := range actions {
		if a.Dir != "" {
			dir = a.Dir
		}
		switch {
		case a.Kind == Shell || a.Kind == Code:
			lines = append(lines, a.Text)
		case a.Moves:
			lines = append(lines, "move "+a.Text)
		default:
			lines = append(lines, string(a.Kind)+" "+a.Text)
		}
	}
	return strings.Join(lines, "\n"), dir
}

// Abs returns the absolute path that a file tool's argument means. It keeps
// any "..", which may step out of a link.
func (g *Gate) Abs(dir, name string) string {
	switch {
	case name == "":
		return ""
	case name == "~" || strings.HasPrefix(name, "~/"):
		return g.Paths.Home + name[1:]
	case path.IsAbs(name):
		return name
	}
	return dir + "/" + name
}

// ValidateWorkdir refuses a working directory from a model that holds anything but plain characters.
func ValidateWorkdir(dir string) error {
	for _, r := range dir {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune(` /\:_-.~+@=,`, r) {
			return fmt.Errorf("the working directory may not hold %q: %s", r, display.Clip(display.Visible(dir), 200))
		}
	}
	return nil
}
