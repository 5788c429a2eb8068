package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/retry"
)

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use: "watch", Short: "Answer requests as they come in", Args: cobra.NoArgs,
		Long: "While this runs, agents wait for your answer instead of being refused at once.\nEnter denies, k skips a request, and q or Ctrl-C quits.",
		RunE: given(a.home, func(home config.Home, command *cobra.Command, _ []string) error {
			terminal, err := prompt.OpenTerminal()
			if err != nil {
				return fmt.Errorf("watch needs a terminal (%w); use herma approvals list and allow", err)
			}
			defer terminal.Close()
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			box, err := inbox.Open(ctx, home)
			if err != nil {
				return failed(err)
			}
			defer box.Close()
			w := watcher{box: box, terminal: terminal, skipped: map[string]bool{}}
			if err := w.watch(ctx); ctx.Err() == nil && !errors.Is(err, approval.ErrClosed) && !errors.Is(err, approval.ErrInterrupted) {
				return failed(err)
			}
			return nil
		}),
	}
}

// watcher prints into the terminal's own scrollback, so that a request of any length can be read whole.
type watcher struct {
	box      *inbox.Inbox
	terminal *prompt.Terminal
	skipped  map[string]bool
}

const watchInterval = 200 * time.Millisecond

func (w *watcher) watch(ctx context.Context) error {
	stop, err := w.box.Listen(ctx)
	if err != nil {
		return err
	}
	defer stop()
	for idle := false; ; {
		entries, err := w.box.Waiting(ctx)
		if err != nil {
			return err
		}
		if entries = slices.DeleteFunc(entries, func(e inbox.Entry) bool { return w.skipped[e.ID] }); len(entries) > 0 {
			idle = false
			if err := w.ask(ctx, &entries[0], len(entries)-1); err != nil {
				return err
			}
			continue
		}
		if !idle {
			idle = true
			w.terminal.Println(w.terminal.Style().Dim("Waiting for requests. Ctrl-C quits."))
		}
		if err := retry.Sleep(ctx, watchInterval); err != nil {
			return err
		}
	}
}

func (w *watcher) ask(ctx context.Context, entry *inbox.Entry, others int) error {
	style := w.terminal.Style()
	w.terminal.Println("\n" + renderEntry(entry, style))
	question := "  " + style.Bold(prompt.Choices) + style.Dim(" s[k]ip [q]uit")
	if others > 0 {
		question += style.Dim(fmt.Sprintf(" (%d more)", others))
	}
	open, cancel := context.WithCancel(ctx)
	defer cancel()
	go w.cancelOnceAnswered(open, cancel, entry.ID)
	for {
		line, err := w.terminal.ReadLine(open, question+": ")
		choice, understood := prompt.ParseChoice(line)
		switch {
		case err != nil && ctx.Err() == nil && open.Err() != nil:
			w.terminal.Println("Answered elsewhere.")
			return nil
		case err != nil:
			return err
		case line == "q" || line == "quit":
			return approval.ErrClosed
		case line == "k" || line == "skip":
			w.skipped[entry.ID] = true
			return nil
		case understood:
			return w.answer(ctx, entry, choice)
		}
	}
}

func (w *watcher) answer(ctx context.Context, entry *inbox.Entry, choice approval.Choice) error {
	_, err := w.box.Answer(ctx, entry.ID, approval.Answer{Choice: choice, By: "inbox"})
	if errors.Is(err, inbox.ErrNotWaiting) {
		w.terminal.Println("Answered elsewhere.")
		return nil
	}
	if err == nil {
		w.terminal.Println(describeAnswer(entry, choice))
	}
	return err
}

func (w *watcher) cancelOnceAnswered(ctx context.Context, cancel func(), id string) {
	for retry.Sleep(ctx, watchInterval) == nil {
		if _, answered, _ := w.box.Outcome(ctx, id); answered { // after an error, the answer itself finds out
			cancel()
		}
	}
}
