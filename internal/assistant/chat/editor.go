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

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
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
	pollEvery  = 200 * time.Millisecond
)

var errCancelled = errors.New("cancelled")

// editor reads a message. It drives the text area itself: a Bubble Tea program
// would query the terminal, and drop what is typed after Enter.
type editor struct {
	keyboard *keyboard
	screen   *screen
	history  []string // newest last
}

// setMode also has a paste marked as one, even during a turn, so that its lines are not sent one by one.
func (e *editor) setMode(m mode) {
	e.keyboard.set(m)
	switch {
	case e.screen.dumb:
	case m == cooked:
		fmt.Fprint(e.screen.out, ansi.ResetModeBracketedPaste)
	default:
		fmt.Fprint(e.screen.out, ansi.SetModeBracketedPaste)
	}
}

func (e *editor) remember(message string) {
	if strings.TrimSpace(message) != "" && (len(e.history) == 0 || e.history[len(e.history)-1] != message) {
		e.history = append(e.history, message)
	}
}

func (e *editor) echo(line string) { e.screen.say(inputMark, e.screen.style.Bold, line) }

// read returns errCancelled for Ctrl-C on an empty line, and io.EOF for Ctrl-D.
func (e *editor) read(ctx context.Context) (string, error) {
	if e.screen.dumb {
		return e.readCooked(ctx)
	}
	message, err := e.edit(ctx, newDraft())
	if e.screen.show(nil, frame{}); strings.TrimSpace(message) != "" {
		e.echo(message)
		e.remember(message)
	}
	return message, err
}

// readCooked leaves the editing to the terminal, which makes a signal of Ctrl-C.
func (e *editor) readCooked(whole context.Context) (string, error) {
	ctx, stop := signal.NotifyContext(whole, os.Interrupt)
	defer stop()
	e.setMode(cooked)
	fmt.Fprint(e.screen.out, e.screen.status.bar(e.screen.room(""), e.screen.style), "\n", inputMark)
	line, err := e.until(ctx, "\n")
	if errors.Is(err, context.Canceled) && whole.Err() == nil {
		fmt.Fprintln(e.screen.out)
		return "", errCancelled
	}
	return line, err
}

func (e *editor) edit(ctx context.Context, d *draft) (string, error) {
	messages, at := append(slices.Clone(e.history), ""), len(e.history)
	recall := func(to int) {
		if to >= 0 && to < len(messages) {
			messages[at], at = d.text(), to
			d.set(messages[at])
		}
	}
	for {
		event, err := e.event(ctx, d)
		if err != nil {
			return "", err
		}
		key, _ := event.(uv.KeyPressEvent)
		paste, pasted := event.(uv.PasteEvent)
		switch name := key.Keystroke(); {
		case len(d.text())+len(paste.Content)+len(key.Text) > maxMessage:
			e.screen.warn("That was left out: a message can have 1 MiB.")
		case pasted:
			d.paste(paste.Content)
		case key.Text != "":
			d.insert(key.Text)
		case name == "enter" || name == "ctrl+j": // the terminal translates what is typed during a turn
			return d.text(), nil
		case name == "alt+enter" || name == "ctrl+alt+j":
			d.insert("\n")
		case name == "ctrl+d" && d.text() == "":
			return "", io.EOF
		case name == "ctrl+c" && d.text() == "":
			return "", errCancelled
		case name == "ctrl+c":
			d.set("")
		case name == "tab":
			d.insert(completion(d.beforeCursor()))
		case (name == "up" || name == "ctrl+p") && d.area.Line() == 0:
			recall(at - 1)
		case (name == "down" || name == "ctrl+n") && d.area.Line() == d.area.LineCount()-1:
			recall(at + 1)
		default:
			d.press(tea.KeyPressMsg(key))
		}
	}
}

// event waits for a key or a whole paste, and keeps the draft drawn meanwhile.
func (e *editor) event(ctx context.Context, d *draft) (uv.Event, error) {
	for drawnFor := 0; len(e.keyboard.unread) == 0; {
		if width, height := e.screen.size(); width != drawnFor {
			drawnFor = width
			e.screen.show(nil, d.frame(e.screen.room(""), height-2))
		}
		if _, err := e.keyboard.fill(pollEvery); err != nil || ctx.Err() != nil {
			return nil, errors.Join(err, ctx.Err())
		}
	}
	event := e.decode()
	if _, starts := event.(uv.PasteStartEvent); !starts {
		return event, nil
	}
	text, err := e.until(ctx, ansi.BracketedPasteEnd)
	return uv.PasteEvent{Content: text}, err
}

// decode takes one event, after a moment's wait for the rest of one that may have been cut.
func (e *editor) decode() uv.Event {
	// Text that comes at once, as a paste that is not marked does, is taken at once: each change wraps the line anew.
	if rest := bytes.TrimLeftFunc(e.keyboard.unread, isEditable); len(rest) < len(e.keyboard.unread) {
		text := string(e.keyboard.unread[:len(e.keyboard.unread)-len(rest)])
		e.keyboard.unread = rest
		return uv.KeyPressEvent{Text: text}
	}
	for keys := e.keyboard; ; {
		n, event := new(uv.EventDecoder).Decode(keys.unread)
		_, unknown := event.(uv.UnknownEvent)
		if !utf8.FullRune(keys.unread) || n == len(keys.unread) && (unknown || n <= 2 && keys.unread[0] == ansi.ESC) {
			if more, _ := keys.fill(50 * time.Millisecond); more { // the next wait reports an error
				continue
			}
		}
		keys.unread = keys.unread[max(n, 1):]
		return event
	}
}

// until returns what comes before a mark. Of too long a text it keeps enough to tell that it is.
func (e *editor) until(ctx context.Context, mark string) (string, error) {
	for keys, searched := e.keyboard, 0; ; {
		if before, after, found := bytes.Cut(keys.unread[searched:], []byte(mark)); found {
			text := string(keys.unread[:searched+len(before)])
			keys.unread = after
			return text, nil
		}
		if searched = max(0, len(keys.unread)-len(mark)); searched > maxMessage {
			keys.unread, searched = slices.Delete(keys.unread, maxMessage+1, searched), maxMessage+1
		}
		if _, err := keys.fill(pollEvery); err != nil || ctx.Err() != nil {
			keys.unread = nil
			return "", errors.Join(err, ctx.Err())
		}
	}
}
