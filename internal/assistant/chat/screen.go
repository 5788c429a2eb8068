package chat

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/herma-guard/herma/internal/approval/prompt"
)

// Every row that is not herma's own starts with a gutter, so none can pass for a prompt.
const (
	modelGutter  = "┃ "
	outputGutter = "  ┆ "
)

// screen prints rows that scroll away, above a few that it redraws: what is being typed or streamed, and the status bar.
type screen struct {
	out   *os.File
	style prompt.Style
	dumb  bool // it cannot move the cursor

	mu     sync.Mutex
	status status
	live   frame
	drawn  *frame // nil if there is nothing to erase
	paused bool   // a question has the terminal
	held   string // what was printed meanwhile
}

// frame is rows of safe text, and the cursor's place in them.
type frame struct {
	rows        []string
	row, column int
}

func (s *screen) size() (width, height int) {
	width, height, _ = term.GetSize(int(s.out.Fd()))
	return max(cmp.Or(width, 80), 12), max(cmp.Or(height, 24), 4)
}

// room leaves the last column free, where terminals differ.
func (s *screen) room(gutter string) int {
	width, _ := s.size()
	return width - 1 - columns(gutter)
}

// update changes the screen in one write. What change returns is printed for good.
func (s *screen) update(change func() string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := s.erase() + s.held + change()
	switch s.held = ""; {
	case s.paused && s.drawn == nil:
		s.held, text = text, ""
	case s.paused || s.dumb:
		s.drawn = nil
	default:
		text += s.draw()
	}
	fmt.Fprint(s.out, text)
}

func (s *screen) erase() string {
	if s.drawn == nil {
		return ""
	}
	width, _ := s.size()
	up := s.drawn.column / width // a window that has become narrower has wrapped the rows
	for _, row := range s.drawn.rows[:s.drawn.row] {
		up += 1 + max(0, columns(row)-1)/width
	}
	return "\r" + move(up, 'A') + "\x1b[J"
}

func (s *screen) draw() string {
	f := s.live
	if len(f.rows) == 0 {
		f.rows = []string{""}
	}
	s.drawn = &f
	return strings.Join(f.rows, "\n") + "\n" + s.status.bar(s.room(""), s.style) + "\r" + move(len(f.rows)-f.row, 'A') + move(f.column, 'C')
}

func move(n int, direction byte) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", n, direction)
}

// show prints finished rows, and puts a frame under them.
func (s *screen) show(rows []string, live frame) {
	s.update(func() string {
		s.live = live
		return joinRows(rows)
	})
}

func joinRows(rows []string) string { return strings.Join(append(rows, ""), "\n") }

func (s *screen) setStatus(change func(*status)) {
	s.update(func() string {
		change(&s.status)
		return ""
	})
}

// pause clears the redrawn rows away, and holds back what is printed until it is called with false.
func (s *screen) pause(paused bool) {
	s.update(func() string {
		s.paused = paused
		return ""
	})
}

func unpainted(text string) string { return text }

// say prints text behind a gutter.
func (s *screen) say(gutter string, paint func(string) string, text string) {
	rows := new(wrapper).add(strings.TrimRight(text, "\n")+"\n", s.room(gutter))
	for i, row := range rows {
		rows[i] = gutter + paint(row)
	}
	s.update(func() string { return joinRows(rows) })
}

func (s *screen) note(text string) { s.say("  ", unpainted, text) }

func (s *screen) warn(text string) { s.say("! ", s.style.Yellow, text) }

// Write prints the notices of the guard and of MCP servers.
func (s *screen) Write(data []byte) (int, error) {
	s.warn(string(data))
	return len(data), nil
}

// stream shows untrusted text as it comes.
type stream struct {
	screen *screen
	gutter string

	mu      sync.Mutex
	wrapper wrapper
	rest    []byte // the start of a character
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rest = append(s.rest, data...)
	end := len(s.rest)
	for i := max(0, end-utf8.UTFMax+1); i < end; i++ {
		if !utf8.FullRune(s.rest[i:]) {
			end = i
		}
	}
	s.add(string(s.rest[:end]))
	s.rest = s.rest[end:]
	return len(data), nil
}

func (s *stream) add(text string) {
	rows := s.wrapper.add(text, s.screen.room(s.gutter))
	for i := range rows {
		rows[i] = s.gutter + rows[i]
	}
	var live frame
	if row := s.gutter + string(s.wrapper.row); row != s.gutter {
		live = frame{rows: []string{row}, column: columns(row)}
	}
	s.screen.show(rows, live)
}

// Close ends the last row. The stream can be used again.
func (s *stream) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.wrapper.row)+len(s.rest) > 0 {
		s.add(string(s.rest) + "\n")
		s.rest = nil
	}
	return nil
}
