package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/assistant/loop"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/tools"
)

func (c *chat) turn(ctx context.Context, text string) error {
	reply := &stream{screen: c.screen, gutter: modelGutter}
	outcome, err := c.agent.Turn(ctx, text, loop.Events{
		Text: func(piece string) { fmt.Fprint(reply, piece) },
		Call: func(name, arguments string) {
			reply.Close()
			c.showCall(name, arguments)
		},
		Result: func(_ string, result tools.Result) { c.showResult(result) },
		Retry: func(cause error, wait time.Duration) {
			reply.Close()
			c.screen.warn(fmt.Sprintf("%s; trying again in %v", c.guard.Redact(cause.Error()), wait.Round(10*time.Millisecond)))
		},
	})
	reply.Close()
	for _, note := range outcome.Notes {
		c.screen.warn(note)
	}
	return err
}

func (c *chat) showCall(name, arguments string) {
	var args struct {
		Command, Code, Pattern, Path, Query string
		URLs                                []string
	}
	_ = json.Unmarshal([]byte(arguments), &args) // otherwise they are shown as they are
	subject := cmp.Or(args.Command, args.Code, args.Pattern, args.Path, args.Query, strings.Join(args.URLs, " "), arguments)
	const rows = 3
	c.screen.say("● ", c.screen.style.Bold, fit(display.Visible(display.Clip(name+" "+subject, 4096)), rows*c.screen.room("● ")))
}

// showResult shows the start of what a tool gave back.
func (c *chat) showResult(result tools.Result) {
	const rows = 6
	if result.Err != nil {
		first, _, _ := strings.Cut(c.guard.Redact(result.Err.Error()), "\n")
		switch {
		case errors.Is(result.Err, context.Canceled):
			first = "ended"
		case result.Refusal != nil && result.Refusal.By == string(policy.Denied):
			first = "You denied this earlier in the session. /grants lists your answers, and /revoke takes one back."
		case result.Refusal != nil && len(result.Refusal.Findings) > 0:
			first += "\n" + result.Refusal.Findings[0].Title
		}
		c.screen.say(outputGutter, c.screen.style.Red, display.Clip(first, 500))
		return
	}
	var out struct {
		Output, Content     *string
		Stderr, Error, Note string
		ExitCode            int `json:"exit_code"`
	}
	_ = json.Unmarshal([]byte(result.Text), &out) // as above
	text := strings.TrimRight(*cmp.Or(out.Output, out.Content, &result.Text)+out.Stderr, "\n")
	lines := strings.Split(text, "\n")
	for _, line := range lines[:min(len(lines), rows, len(text))] {
		line = strings.ReplaceAll(Plain(display.Clip(strings.TrimSuffix(line, "\r"), 1024)), "\t", "    ")
		c.screen.say(outputGutter, c.screen.style.Dim, fit(line, c.screen.room(outputGutter)))
	}
	if len(lines) > rows {
		c.screen.say(outputGutter, c.screen.style.Dim, fmt.Sprintf("… %d lines in all", len(lines)))
	}
	if out.ExitCode != 0 {
		c.screen.say(outputGutter, c.screen.style.Yellow, cmp.Or(out.Error, fmt.Sprintf("exit status %d", out.ExitCode)))
	}
	if out.Note != "" {
		c.screen.say(outputGutter, unpainted, out.Note)
	}
}

// shell runs the person's own command through the guard. The model sees none of it.
func (c *chat) shell(ctx context.Context, text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the ! needs a command after it")
	}
	out := &stream{screen: c.screen, gutter: outputGutter}
	status, err := c.guard.Run(ctx, tools.Command{Text: text, Stdout: out, Stderr: out})
	if out.Close(); err == nil && status != 0 {
		c.screen.say(outputGutter, c.screen.style.Yellow, fmt.Sprintf("exit status %d", status))
	}
	return err
}
