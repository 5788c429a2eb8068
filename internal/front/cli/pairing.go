package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/store/pairing"
)

func (a *app) pairingCommand() *cobra.Command {
	return group("pairing", "Decide which strangers may talk to the gateway",
		a.pairingAction("list", "List waiting requests and paired users", cobra.NoArgs, a.listPairing),
		a.pairingAction("approve PLATFORM CODE-or-ID", "Let a user in, by their code or by the id that list shows", cobra.ExactArgs(2), a.approvePairing),
		a.pairingAction("revoke PLATFORM USER", "Shut a paired user out, at once", cobra.ExactArgs(2), a.revokePairing),
		a.pairingAction("clear-pending [PLATFORM]", "Drop the waiting requests", cobra.MaximumNArgs(1), a.clearPairing),
	)
}

// pairingCall is one subcommand's input. The first argument is always the platform.
type pairingCall struct {
	store             *pairing.Store
	platform, subject string
	asJSON            bool
}

func (a *app) pairingAction(use, short string, args cobra.PositionalArgs, run func(pairingCall) error) *cobra.Command {
	var call pairingCall
	command := &cobra.Command{
		Use: use, Short: short, Args: args,
		RunE: func(_ *cobra.Command, args []string) error {
			home, err := a.home()
			if err != nil {
				return err
			}
			args = append(args, "", "")
			call.store, call.platform, call.subject = pairing.New(home, a.environ, time.Now), strings.ToLower(args[0]), args[1]
			return failed(run(call))
		},
	}
	jsonFlag(command, &call.asJSON)
	return command
}

func (a *app) listPairing(call pairingCall) error {
	all, err := call.store.List()
	switch {
	case err != nil:
		return err
	case call.asJSON:
		return printJSON(a.stdout, all)
	}
	for _, platform := range slices.Sorted(maps.Keys(all.Locked)) {
		fmt.Fprintf(a.stdout, "%s takes no codes until %s, after too many wrong ones. Approve by id instead.\n", platform, all.Locked[platform].Local().Format("15:04"))
	}
	rows := [][]string{{"STATE", "PLATFORM", "USER", "SINCE", "REQUEST ID", "NAME"}}
	for _, p := range all.Pending {
		rows = append(rows, []string{"waiting", p.Platform, p.UserID, p.CreatedAt.Local().Format(time.DateTime), p.ID, p.UserName})
	}
	for _, u := range all.Approved {
		rows = append(rows, []string{"paired", u.Platform, u.UserID, u.ApprovedAt.Local().Format(time.DateTime), "", u.UserName})
	}
	if len(rows) == 1 {
		fmt.Fprintln(a.stdout, "Nobody is waiting or paired.")
		return nil
	}
	return printTable(a.stdout, rows)
}

func (a *app) approvePairing(call pairingCall) error {
	user, err := call.store.Approve(call.platform, call.subject)
	switch {
	case errors.Is(err, pairing.ErrNoMatch) && !slices.Contains(config.ChatPlatforms(), call.platform):
		return fmt.Errorf("%w; herma's platforms are %s, and %q is none of them", err, strings.Join(config.ChatPlatforms(), ", "), call.platform)
	case err != nil:
		return err
	case call.asJSON:
		return printJSON(a.stdout, user)
	case user.UserName != "":
		user.UserID += " (" + user.UserName + ")"
	}
	fmt.Fprintln(a.stdout, display.Visible("Paired "+user.UserID+" on "+user.Platform+"."))
	return nil
}

func (a *app) revokePairing(call pairingCall) error {
	still, err := call.store.Revoke(call.platform, call.subject)
	switch {
	case errors.Is(err, pairing.ErrNotPaired):
		return fmt.Errorf("%q is not paired on %s; herma pairing list shows who is", call.subject, call.platform)
	case err != nil:
		return err
	case call.asJSON:
		return printJSON(a.stdout, struct {
			Platform string   `json:"platform"`
			UserID   string   `json:"user_id"`
			Still    []string `json:"still_allowed_by"`
		}{call.platform, call.subject, append([]string{}, still...)})
	}
	fmt.Fprintln(a.stdout, display.Visible("Revoked "+call.subject+" on "+call.platform+"."))
	if len(still) > 0 {
		a.complain("warning: " + strings.Join(still, " and ") + " may still let this user in")
	}
	return nil
}

func (a *app) clearPairing(call pairingCall) error {
	cleared, err := call.store.ClearPending(call.platform)
	switch {
	case err != nil:
		return err
	case call.asJSON:
		return printJSON(a.stdout, map[string]int{"cleared": cleared})
	}
	fmt.Fprintf(a.stdout, "Requests dropped: %d.\n", cleared)
	return nil
}
