package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/store"
)

func (a *app) approvalsCommand() *cobra.Command {
	return group("approvals", "Answer waiting requests, and manage grants",
		a.listRequestsCommand(), a.allowCommand(), a.denyCommand(), a.watchCommand(), a.grantCommand(), a.grantsCommand(), a.shareCommand(), a.revokeCommand(), a.suggestCommand())
}

// waiting returns the inbox's requests, without creating an inbox.
func (a *app) waiting(ctx context.Context) ([]inbox.Entry, error) {
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	entries, err := inbox.List(ctx, home)
	return entries, failed(err)
}

func (a *app) listRequestsCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "list", Short: "Show the requests that wait for an answer", Args: cobra.NoArgs,
		RunE: given(a.load, func(cfg *config.Config, command *cobra.Command, _ []string) error {
			entries, err := a.waiting(command.Context())
			if err != nil {
				return err
			}
			// An agent may run this, and the requests may be another session's.
			redactor := cfg.OutputRedactor().In(secrets.Source)
			for i := range entries {
				remedies := entries[i].Offer.Remedies
				if entries[i].Request = *entries[i].Redacted(redactor); isTerminal(a.stdout) {
					entries[i].Offer.Remedies = remedies
				}
			}
			if a.json {
				return printJSON(a.stdout, entries)
			}
			if len(entries) == 0 {
				fmt.Fprintln(a.stdout, "No requests are waiting.")
			}
			for i := range entries {
				fmt.Fprintln(a.stdout, renderEntry(&entries[i], prompt.StyleOf(a.stdout)))
			}
			return nil
		}),
	})
}

func renderEntry(e *inbox.Entry, style prompt.Style) string {
	from := e.Via
	if e.Session != "" {
		from += ", session " + e.Session
	}
	return fmt.Sprintf("%s %s\n%s", style.Bold("request "+e.ID),
		style.Dim(fmt.Sprintf("from %s, %v ago", display.Visible(from), time.Since(e.Created).Round(time.Second))), prompt.Render(&e.Request, style))
}

func (a *app) allowCommand() *cobra.Command {
	var session, always bool
	command := &cobra.Command{
		Use: "allow ID", Short: "Let a waiting request through, once", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeRequest,
		Long: "The answer covers the identical request from the same session and directory. It is used once, and expires after 15 minutes.",
		RunE: func(command *cobra.Command, args []string) error {
			answer := approval.Answer{Choice: approval.Once}
			if always {
				answer.Choice = approval.Always
			} else if session {
				answer.Choice = approval.Session
			}
			return a.answer(command.Context(), args[0], answer)
		},
	}
	command.Flags().BoolVar(&session, "session", false, "also allow its like for the rest of that session")
	command.Flags().BoolVar(&always, "always", false, "also allow it for good, in that project")
	command.MarkFlagsMutuallyExclusive("session", "always")
	return command
}

func (a *app) denyCommand() *cobra.Command {
	var answer approval.Answer
	command := &cobra.Command{
		Use: "deny ID", Short: "Refuse a waiting request", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeRequest,
		RunE: func(command *cobra.Command, args []string) error { return a.answer(command.Context(), args[0], answer) },
	}
	command.Flags().StringVar(&answer.Reason, "reason", "", "what to tell the agent")
	return command
}

func (a *app) completeRequest(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	entries, _ := a.waiting(command.Context()) // then there is nothing to offer
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.ID+"\t"+display.Visible(display.Clip(entry.Command, 60)))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) answer(ctx context.Context, id string, answer approval.Answer) error {
	home, err := a.home()
	if err != nil {
		return err
	}
	if !store.Exists(home.Dir) {
		return failed(fmt.Errorf("request %q %w", id, inbox.ErrNotWaiting))
	}
	box, err := inbox.Open(ctx, home)
	if err != nil {
		return failed(err)
	}
	defer box.Close()
	answer.By = "inbox"
	entry, err := box.Answer(ctx, id, answer)
	if err != nil {
		return failed(err)
	}
	fmt.Fprintln(a.stdout, describeAnswer(&entry, answer.Choice))
	fmt.Fprint(a.stdout, prompt.Command(entry.Command, entry.Findings, prompt.StyleOf(a.stdout)))
	if answer.Choice == approval.Once {
		fmt.Fprint(a.stdout, prompt.Remedies(&entry.Request, prompt.StyleOf(a.stdout)))
	}
	return nil
}

func describeAnswer(entry *inbox.Entry, choice approval.Choice) string {
	switch {
	case choice == approval.Deny && entry.Session != "" && len(entry.Offer.Denials) > 0:
		return "Denied " + entry.ID + ", for the rest of that session.\nTo take that back, see herma approvals grants and revoke."
	case choice == approval.Deny:
		return "Denied " + entry.ID + "."
	}
	if !entry.Offer.Lasting {
		choice = approval.Once
	}
	return "Allowed " + entry.ID + " (" + choice.String() + ").\nIf the agent is no longer waiting, tell it to try again."
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
