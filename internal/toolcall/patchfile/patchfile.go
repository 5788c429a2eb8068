// Package patchfile reads and applies the "*** Begin Patch" format that Codex and Hermes use.
package patchfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Kind is what a [Change] does to its file.
type Kind uint8

// The kinds of change.
const (
	Add Kind = iota + 1
	Update
	Delete
)

// Change is a patch's part for one file.
type Change struct {
	Kind   Kind
	Path   string
	MoveTo string // for an Update that also renames the file
	Body   string // as written
	hunks  []hunk
}

type hunk struct {
	anchor   string // a line that comes before it
	old, new []string
	context  [][2]int // the places in old and in new of each unchanged line
	atEnd    bool
}

// Parse reads a patch. Like the clients, it allows blanks around a header.
func Parse(text string) ([]Change, error) {
	var changes []Change
	var body strings.Builder
	finish := func() {
		if len(changes) > 0 {
			changes[len(changes)-1].Body = body.String()
		}
		body.Reset()
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		header := strings.TrimSpace(line)
		change, starts := parseHeader(header)
		switch moveTo, moves := strings.CutPrefix(header, "*** Move to:"); {
		case header == "*** Begin Patch" || header == "*** End Patch" || len(changes) == 0 && header == "":
		case starts && (change.Path == "" || strings.HasPrefix(header, "*** Move") && change.MoveTo == ""):
			return nil, fmt.Errorf("line %d of the patch names no file", number)
		case starts:
			finish()
			changes = append(changes, change)
		case len(changes) == 0:
			return nil, fmt.Errorf(`line %d of the patch comes before any "*** Add File:", "*** Update File:" or "*** Delete File:"`, number)
		case moves:
			changes[len(changes)-1].MoveTo = strings.TrimSpace(moveTo)
		default:
			body.WriteString(line + "\n")
			if err := changes[len(changes)-1].addLine(line); err != nil {
				return nil, fmt.Errorf("line %d of the patch %w", number, err)
			}
		}
	}
	if finish(); len(changes) == 0 {
		return nil, errors.New("the patch changes no file")
	}
	return changes, nil
}

func parseHeader(line string) (Change, bool) {
	verb, path, ok := strings.Cut(line, " File:")
	path = strings.TrimSpace(path)
	switch {
	case !ok:
	case verb == "*** Add":
		return Change{Kind: Add, Path: path}, true
	case verb == "*** Update":
		return Change{Kind: Update, Path: path}, true
	case verb == "*** Delete":
		return Change{Kind: Delete, Path: path}, true
	case verb == "*** Move":
		from, to, _ := strings.Cut(path, " -> ")
		return Change{Kind: Update, Path: strings.TrimSpace(from), MoveTo: strings.TrimSpace(to)}, true
	}
	return Change{}, false
}

func (c *Change) addLine(line string) error {
	anchor, starts := strings.CutPrefix(line, "@@")
	if starts || len(c.hunks) == 0 {
		c.hunks = append(c.hunks, hunk{})
	}
	h := &c.hunks[len(c.hunks)-1]
	switch {
	case starts:
		h.anchor = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(anchor), "@@"))
	case strings.TrimSpace(line) == "*** End of File":
		h.atEnd = true
	case strings.HasPrefix(line, "+"):
		h.new = append(h.new, line[1:])
	case c.Kind != Update && line == "", strings.HasPrefix(line, `\ No newline`):
	case c.Kind != Update:
		return errors.New("does not start with +")
	case strings.HasPrefix(line, "-"):
		h.old = append(h.old, line[1:])
	case line == "" || line[0] == ' ':
		context := strings.TrimPrefix(line, " ")
		h.context = append(h.context, [2]int{len(h.old), len(h.new)})
		h.old, h.new = append(h.old, context), append(h.new, context)
	default:
		return errors.New("starts with none of +, - and a space")
	}
	return nil
}

// Apply returns a file's content after the change. Its lines end in LF.
func (c *Change) Apply(before string) (string, error) {
	switch c.Kind {
	case Delete:
		return "", nil
	case Add:
		before = ""
	}
	var lines, after []string
	if before != "" {
		lines = strings.Split(strings.TrimSuffix(before, "\n"), "\n")
	}
	for i, h := range c.hunks {
		start, length, err := h.find(lines)
		if err != nil {
			return "", fmt.Errorf("hunk %d for %s: %w", i+1, c.Path, err)
		}
		after = append(append(after, lines[:start]...), h.replacement(lines[start:start+length])...)
		lines = lines[start+length:]
	}
	if after = append(after, lines...); len(after) == 0 {
		return "", nil
	}
	if before != "" && !strings.HasSuffix(before, "\n") {
		return strings.Join(after, "\n"), nil
	}
	return strings.Join(after, "\n") + "\n", nil
}

// replacement returns the new lines. Those that are only context stay as the file has them, blanks included.
func (h *hunk) replacement(found []string) []string {
	lines := slices.Clone(h.new[:len(h.new)-(len(h.old)-len(found))])
	for _, at := range h.context {
		if at[0] < len(found) && at[1] < len(lines) {
			lines[at[1]] = found[at[0]]
		}
	}
	return lines
}

// find returns where a hunk's old lines are: exactly, or else but for blanks.
func (h *hunk) find(lines []string) (start, length int, err error) {
	from := 0
	if h.anchor != "" {
		from = max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, h.anchor) }))
	}
	old := h.old
	if len(old) == 0 {
		switch {
		case h.anchor == "" || len(lines) == 0:
			return len(lines), 0, nil
		case strings.Contains(lines[from], h.anchor):
			return from + 1, 0, nil
		}
		return 0, 0, fmt.Errorf("the file does not hold %.80q, after which the lines are to go; read it again", h.anchor)
	}
	for {
		if h.atEnd {
			from = max(0, len(lines)-len(old))
		}
		for _, same := range []func(a, b string) bool{
			func(a, b string) bool { return a == b },
			func(a, b string) bool { return strings.TrimRight(a, " \t\r") == strings.TrimRight(b, " \t\r") },
		} {
			for i := from; i+len(old) <= len(lines); i++ {
				if slices.EqualFunc(lines[i:i+len(old)], old, same) {
					return i, len(old), nil
				}
			}
		}
		// A blank line that only sets one hunk off from the next is not context.
		dropped := len(h.old) - len(old)
		if len(old) == 1 || old[len(old)-1] != "" || dropped >= len(h.new) || h.new[len(h.new)-1-dropped] != "" {
			return 0, 0, fmt.Errorf("the file does not hold the lines that start with %.80q; read it again", h.old[0])
		}
		old = old[:len(old)-1]
	}
}
