// Package chat is the built-in agent at a terminal. It shows and it asks; the guard decides.
package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/tools"
)

// Options make a chat.
type Options struct {
	// Guard is what each session's guard is made of. A session id in it names the conversation to resume.
	Guard tools.Options
	// Herma runs one of herma's own commands, for /cron, /restore and their like.
	Herma func(ctx context.Context, out io.Writer, args ...string) error
	// Warning, if set, is shown at the start.
	Warning string
}

var (
	errNoTerminal = errors.New("the chat needs a terminal; for one turn without one, use herma chat -q TEXT")
	errQuit       = errors.New("quit")
)

type chat struct {
	*session
	editor
	options  Options
	terminal *prompt.Terminal
	asking   sync.Mutex
}

// Run holds a chat on standard input and output, until the person leaves or ctx ends.
func Run(ctx context.Context, options Options) (err error) {
	c := &chat{options: options}
	if c.keyboard, err = openKeyboard(); err != nil {
		return err
	}
	if c.terminal, err = prompt.OpenTerminal(); err != nil || !term.IsTerminal(int(os.Stdout.Fd())) {
		return errNoTerminal
	}
	defer c.terminal.Close()
	interrupts := make(chan os.Signal, 1) // a Ctrl-C that comes as its work ends must not end the process
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	c.screen = &screen{out: os.Stdout, style: prompt.StyleOf(os.Stdout), dumb: os.Getenv("TERM") == "dumb", status: status{model: "starting", backend: "…"}}
	defer c.setMode(cooked)
	defer c.screen.pause(true)
	c.options.Guard.Session.Attendance, c.options.Guard.Approver, c.options.Guard.Notices = gate.Attended, approval.Func(c.approve), c.screen
	if err := c.interruptibly(ctx, c.begin); err != nil {
		return err
	}
	if options.Warning != "" {
		c.screen.warn(options.Warning)
	}
	return errors.Join(c.converse(ctx), c.end())
}

// begin opens a session, and only then ends the one before.
func (c *chat) begin(ctx context.Context) error {
	next, err := openSession(ctx, c.options.Guard)
	if err != nil {
		return err
	}
	if c.session != nil {
		err = c.end()
	}
	c.session, c.options.Guard.Session.ID = next, ""
	c.screen.say("", c.screen.style.Dim, "herma chat. /help lists the commands, and Ctrl-D leaves.")
	c.replay()
	if c.refresh(ctx); c.screen.status.yolo {
		c.screen.say("", c.screen.style.Red, "⚠ YOLO mode — all approval prompts bypassed")
	}
	return err
}

func (c *chat) end() error {
	if len(c.agent.Messages()) > 0 {
		c.screen.say("", c.screen.style.Dim, "To go on later: herma chat --resume "+c.id)
	}
	return c.close()
}

// replay shows how a resumed conversation ended.
func (c *chat) replay() {
	const shown = 6
	messages := c.agent.Messages()
	for i, message := range messages {
		if message.Role == model.User {
			c.remember(message.Content)
		}
		switch {
		case i < len(messages)-shown || message.Content == "":
		case message.Role == model.User:
			c.echo(message.Content)
		case message.Role == model.Assistant:
			c.screen.say(modelGutter, unpainted, message.Content)
		}
	}
}

// refresh brings the bar up to date. It starts no container or cloud machine to do so.
func (c *chat) refresh(ctx context.Context) {
	cfg, err := c.config()
	if err != nil {
		return // the next turn says why
	}
	endpoint, _ := cfg.Model() // as above
	now := status{model: endpoint.Model, backend: cfg.Terminal.Backend, yolo: c.guard.Yolo() || cfg.Yolo || cfg.Approvals.Mode == config.ModeOff}
	if cfg.Terminal.Backend == setting.BackendLocal {
		now.sandbox = "unavailable"
		if info, err := c.guard.Info(ctx); err == nil {
			now.sandbox = info.Sandbox
		}
	}
	c.screen.setStatus(func(s *status) {
		now.busy = s.busy
		*s = now
	})
}

func (c *chat) converse(ctx context.Context) error {
	for warned := false; ctx.Err() == nil; {
		c.refresh(ctx)
		line, err := c.read(ctx)
		switch {
		case errors.Is(err, errCancelled) && !warned:
			warned = true
			c.screen.note("Press Ctrl-C again to leave.")
			continue
		case errors.Is(err, errCancelled) || errors.Is(err, io.EOF) || errors.Is(err, context.Canceled):
			return nil
		case err != nil:
			return fmt.Errorf("cannot read the terminal: %w", err)
		case strings.TrimSpace(line) == "":
			continue
		}
		warned = false
		switch err := c.interruptibly(ctx, func(ctx context.Context) error { return c.handle(ctx, line) }); {
		case errors.Is(err, errQuit):
			return nil
		case errors.Is(err, errCancelled):
			c.screen.note("Cancelled.")
		case errors.Is(err, context.Canceled):
			c.screen.note("Stopped.")
		case err != nil:
			c.screen.say("! ", c.screen.style.Red, err.Error())
		}
		c.screen.show([]string{""}, frame{})
	}
	return nil
}

// interruptibly does work that Ctrl-C ends. The order loses no Ctrl-C: it is a signal
// only while the work listens for one, and a key again before the bar shows the end.
func (c *chat) interruptibly(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	c.setMode(busy)
	c.screen.setStatus(func(s *status) { s.busy = true })
	defer c.screen.setStatus(func(s *status) { s.busy = false })
	if !c.screen.dumb {
		defer c.setMode(editing)
	}
	return work(ctx)
}

func (c *chat) handle(ctx context.Context, line string) error {
	c.refresh(ctx)
	first := strings.Fields(line)[0]
	switch {
	case line[0] == '!':
		return c.shell(ctx, line[1:])
	case line[0] == '/' && !strings.Contains(first[1:], "/"): // a message may start with a path
		return c.slash(ctx, first, strings.TrimSpace(line[len(first):]))
	}
	return c.turn(ctx, line)
}

// question lends the terminal to ask, once the person has stopped typing, so that the end of a sentence is no answer.
func (c *chat) question(ctx context.Context, ask func()) {
	const quiet = 700 * time.Millisecond
	c.asking.Lock()
	defer c.asking.Unlock()
	typed, _ := c.keyboard.fill(0)
	for typed = typed || len(c.keyboard.unread) > 0; typed && ctx.Err() == nil; {
		typed, _ = c.keyboard.fill(quiet)
	}
	c.keyboard.unread = nil
	c.screen.pause(true)
	defer c.screen.pause(false)
	c.setMode(cooked)
	defer c.setMode(busy)
	ask()
}

func (c *chat) approve(ctx context.Context, request *approval.Request) (answer approval.Answer, err error) {
	c.question(ctx, func() { answer, err = c.terminal.Ask(ctx, request) })
	return answer, err
}
