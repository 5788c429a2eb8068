package chat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
)

// mode is how the terminal treats keys.
type mode uint8

const (
	cooked  mode = iota // as the shell left it
	busy                // keys wait unseen, and Ctrl-C is a signal
	editing             // every key is the editor's
)

const (
	inputMark  = "> "
	maxMessage = 1 << 20
	// probe follows every key. The library has no use for it, so it calls back with the line as it now is.
	probe = "\x00"
)

var errCancelled = errors.New("cancelled")

// editor reads a message. x/term does the editing and the history. The drawing
// is done here, since it knows no wide characters and no second line.
type editor struct {
	keyboard *keyboard
	screen   *screen
	history  history
}

// setMode also has a paste marked as one, even during a turn, so that its lines are not sent one by one.
func (e *editor) setMode(m mode) {
	e.keyboard.set(m)
	switch {
	case e.screen.dumb:
	case m == cooked:
		fmt.Fprint(e.screen.out, "\x1b[?2004l")
	default:
		fmt.Fprint(e.screen.out, "\x1b[?2004h")
	}
}

// history is newest last.
type history []string

func (h *history) Len() int { return len(*h) }

func (h *history) At(i int) string { return (*h)[len(*h)-1-i] }

func (h *history) Add(entry string) {
	if strings.TrimSpace(entry) != "" && (len(*h) == 0 || h.At(0) != entry) {
		*h = append(*h, entry)
	}
}

// entry is one message being typed, and the library's connection to the terminal.
type entry struct {
	*editor
	io.Writer
	ctx    context.Context
	line   string
	cursor int
	insert string
}

// read returns errCancelled for Ctrl-C on an empty line, and io.EOF for Ctrl-D.
func (e *editor) read(ctx context.Context) (string, error) {
	in := &entry{editor: e, Writer: io.Discard, ctx: ctx}
	if e.screen.dumb {
		return in.readCooked()
	}
	terminal := term.NewTerminal(in, "")
	terminal.History, terminal.AutoCompleteCallback = &e.history, in.onKey
	line, err := terminal.ReadLine()
	if e.screen.show(nil, frame{}); strings.TrimSpace(line) != "" {
		e.echo(line)
	}
	return line, err
}

func (e *editor) echo(line string) { e.screen.say(inputMark, e.screen.style.Bold, line) }

// readCooked leaves the editing to the terminal, which makes a signal of Ctrl-C.
func (e *entry) readCooked() (string, error) {
	whole := e.ctx
	ctx, stop := signal.NotifyContext(whole, os.Interrupt)
	defer stop()
	e.ctx = ctx
	e.setMode(cooked)
	fmt.Fprint(e.screen.out, e.screen.status.bar(e.screen.room(""), e.screen.style), "\n", inputMark)
	line, err := e.until("\n")
	if errors.Is(err, context.Canceled) && whole.Err() == nil {
		fmt.Fprintln(e.screen.out)
		return "", errCancelled
	}
	return line, err
}

// Read hands the library one key.
func (e *entry) Read(to []byte) (int, error) {
	key, err := e.key()
	switch first, _ := utf8.DecodeRuneInString(key); {
	case err != nil:
		return 0, err
	case key == "\x03" && e.line == "":
		return 0, errCancelled
	case key == "\x03":
		key = "\x05\x15" // to the end, and erase to the start
	case key == "\x1b[200~":
		pasted, err := e.until("\x1b[201~")
		if err != nil {
			return 0, err
		}
		key, e.insert = "", strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(pasted, "\uFFFD"))
	case key == "\x1b\r", key == "\x1b\n": // the terminal translates what is typed during a turn
		key, e.insert = "", "\n"
	case key == "\t":
		key, e.insert = "", completion(e.line[:e.cursor])
	case first == '\x1b':
		key = knownSequence(key)
	case first >= ' ' && first != 0x7f:
		key, e.insert = "", strings.ToValidUTF8(key, "")
	}
	return copy(to, key+probe), nil
}

// knownSequence spells a key as the library does, and drops one that it lacks.
func knownSequence(key string) string {
	switch key = strings.Replace(key, "\x1bO", "\x1b[", 1); key[1:] {
	case "[A", "[B", "[C", "[D", "[H", "[F", "[3~":
		return key
	case "[1~", "[7~":
		return "\x1b[H"
	case "[4~", "[8~":
		return "\x1b[F"
	case "b", "[1;3D", "[1;5D":
		return "\x1b[1;3D"
	case "f", "[1;3C", "[1;5C":
		return "\x1b[1;3C"
	case "\x7f":
		return "\x17"
	}
	return ""
}

func (e *entry) onKey(line string, cursor int, _ rune) (string, int, bool) {
	if len(line)+len(e.insert) > maxMessage {
		e.screen.warn("That was left out: a message can have 1 MiB.")
		e.insert = ""
	}
	changed := e.insert != ""
	e.line, e.cursor, e.insert = line[:cursor]+e.insert+line[cursor:], cursor+len(e.insert), ""
	return e.line, e.cursor, changed
}

// key waits for a whole character or escape sequence, and keeps the line drawn meanwhile.
func (e *entry) key() (string, error) {
	const pause, sequencePause = 200 * time.Millisecond, 50 * time.Millisecond
	b, ok, err := e.keyboard.next(0)
	for drawnFor := 0; !ok && err == nil; {
		if width, height := e.screen.size(); width != drawnFor {
			drawnFor = width
			e.screen.show(nil, layout(e.line, e.cursor, e.screen.room(""), height-2))
		}
		if b, ok, err = e.keyboard.next(pause); e.ctx.Err() != nil {
			err = e.ctx.Err()
		}
	}
	key := []byte{b}
	for err == nil && ok && !isWhole(key) {
		if b, ok, err = e.keyboard.next(sequencePause); ok {
			key = append(key, b)
		}
	}
	return string(key), err
}

func isWhole(key []byte) bool {
	switch last := key[len(key)-1]; {
	case key[0] != '\x1b':
		return utf8.FullRune(key)
	case len(key) <= 2:
		return len(key) == 2 && last != '[' && last != 'O'
	default:
		return last >= '@' || len(key) > 32
	}
}

// until returns what comes before a mark. Of too long a text it keeps enough to tell that it is.
func (e *entry) until(mark string) (string, error) {
	var text []byte
	for !bytes.HasSuffix(text, []byte(mark)) {
		b, ok, err := e.keyboard.next(200 * time.Millisecond)
		if err != nil || e.ctx.Err() != nil {
			return "", errors.Join(err, e.ctx.Err())
		}
		if len(text) > maxMessage+2*len(mark) {
			text = slices.Delete(text, maxMessage, maxMessage+1)
		}
		if ok {
			text = append(text, b)
		}
	}
	return string(text[:len(text)-len(mark)]), nil
}

// layout wraps a message, and keeps the rows around the cursor that fit the window.
func layout(line string, cursor, room, height int) frame {
	f, used := frame{rows: []string{inputMark}}, len(inputMark)
	for i, r := range line + " " {
		cell := visible(r)
		if r == '\n' || i == len(line) {
			cell = ""
		}
		if used+columns(cell) > room {
			f.rows, used = append(f.rows, "  "), len(inputMark)
		}
		if i == cursor {
			f.row, f.column = len(f.rows)-1, used
		}
		f.rows[len(f.rows)-1] += cell
		if used += columns(cell); r == '\n' {
			f.rows, used = append(f.rows, "  "), len(inputMark)
		}
	}
	first := max(0, f.row+1-height)
	f.rows, f.row = f.rows[first:min(len(f.rows), first+height)], f.row-first
	return f
}
