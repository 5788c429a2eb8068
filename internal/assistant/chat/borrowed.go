package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/guard/keep"
)

// herma runs one of the command line's own commands, so that the chat words none of them twice.
func (c *chat) herma(ctx context.Context, args ...string) error {
	out := &stream{screen: c.screen, gutter: outputGutter}
	defer out.Close()
	return c.options.Herma(ctx, out, args...)
}

func (c *chat) grants(ctx context.Context, _ string) error {
	return c.herma(ctx, "approvals", "grants")
}

func (c *chat) revoke(ctx context.Context, arguments string) error {
	return c.herma(ctx, append([]string{"approvals", "revoke"}, strings.Fields(arguments)...)...)
}

func (c *chat) cron(ctx context.Context, arguments string) error {
	args, err := splitWords(arguments)
	switch {
	case err != nil:
		return err
	case len(args) == 0:
		args = []string{"list"}
	case !slices.Contains([]string{"list", "add", "create", "pause", "resume", "run", "remove"}, args[0]):
		return errors.New("/cron takes list, add, pause, resume, run or remove")
	}
	return c.herma(ctx, append([]string{"cron"}, args...)...)
}

// restore, with no id, takes back only a step of this session.
func (c *chat) restore(ctx context.Context, arguments string) error {
	if arguments != "" {
		return c.herma(ctx, append([]string{"undo"}, strings.Fields(arguments)...)...)
	}
	current, err := c.guard.Gate()
	if err != nil {
		return err
	}
	latest, err := keep.Open(current.Config).Undo(ctx, checkpoint.Selection{Project: current.Paths.Project, Session: c.id}, checkpoint.Options{DryRun: true})
	if err != nil {
		return fmt.Errorf("%w; /restore list shows every step", err)
	}
	return c.herma(ctx, "undo", latest.Step.ID)
}

// splitWords knows quotes, and expands nothing.
func splitWords(text string) ([]string, error) {
	var words []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		word, closed := text, true
		if quote := text[:1]; quote == `"` || quote == "'" {
			word, text, closed = strings.Cut(text[1:], quote)
		} else if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
			word, text = text[:end], text[end:]
		} else {
			text = ""
		}
		if !closed {
			return nil, errors.New("a quote is not closed")
		}
		words = append(words, word)
	}
	return words, nil
}
