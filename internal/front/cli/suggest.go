package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/approval/suggest"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
)

type suggestFlags struct {
	db, apply             string
	days, minCount, limit int
	json                  bool
}

type suggestions struct {
	DB        string             `json:"db"`
	Days      int                `json:"days"`
	Proposals []suggest.Proposal `json:"proposals"`
}

func (a *app) suggestCommand() *cobra.Command {
	var flags suggestFlags
	command := &cobra.Command{
		Use: "suggest", Short: "Propose allowlist entries from what you keep approving", Args: cobra.NoArgs,
		Long: "It reads herma's audit log and Hermes' state.db, and changes nothing without --apply.\nNothing that can destroy data is ever proposed.",
		RunE: func(command *cobra.Command, _ []string) error {
			if flags.limit < 1 {
				return errors.New("--limit has to be at least 1")
			}
			cfg, err := a.load()
			if err != nil {
				return err
			}
			found, err := flags.gather(command.Context(), cfg)
			switch {
			case err != nil:
				return failed(err)
			case command.Flags().Changed("apply"):
				return failed(a.applySuggestions(cfg, found.Proposals, &flags))
			case flags.json:
				return printJSON(a.stdout, found)
			}
			a.printSuggestions(found.Proposals)
			return nil
		},
	}
	f := command.Flags()
	f.StringVar(&flags.apply, "apply", "", "add the proposals with these `numbers`, such as 1,3, to command_allowlist")
	f.StringVar(&flags.db, "db", "", "Hermes' database (default: state.db in the home)")
	f.IntVar(&flags.days, "days", 90, "how far back to look; 0 for all")
	f.IntVar(&flags.minCount, "min-count", 2, "how many approvals a proposal needs")
	f.IntVar(&flags.limit, "limit", 20, "how many proposals")
	jsonFlag(command, &flags.json)
	return command
}

func (flags *suggestFlags) gather(ctx context.Context, cfg *config.Config) (suggestions, error) {
	var since time.Time
	if flags.days > 0 {
		since = time.Now().AddDate(0, 0, -flags.days)
	}
	tally := suggest.NewTally(cfg)
	db, err := filepath.Abs(cmp.Or(flags.db, filepath.Join(cfg.Home.Dir, "state.db")))
	if err == nil {
		err = tally.AddHermes(ctx, db, since)
	}
	if flags.db == "" && errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	err = errors.Join(err, tally.AddLog(cfg.AuditLog(), since))
	return suggestions{DB: db, Days: flags.days, Proposals: tally.Proposals(flags.minCount, flags.limit)}, err
}

func (a *app) printSuggestions(proposals []suggest.Proposal) {
	if len(proposals) == 0 {
		fmt.Fprintln(a.stdout, "There is nothing to propose.")
		return
	}
	for _, p := range proposals {
		fmt.Fprintf(a.stdout, "%2d. %s  (%s, approved %d times)\n", p.N, display.Visible(p.Pattern), p.Kind, p.Count)
		for _, example := range p.Examples {
			fmt.Fprintln(a.stdout, "      "+display.Visible(example))
		}
	}
	fmt.Fprintln(a.stdout, "Nothing was changed. To add some: herma approvals suggest --apply 1,2")
}

func (a *app) applySuggestions(cfg *config.Config, proposals []suggest.Proposal, flags *suggestFlags) error {
	var applied []string
	for number := range strings.SplitSeq(flags.apply, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(number))
		if err != nil || n < 1 || n > len(proposals) {
			return fmt.Errorf("%q is not the number of one of the %d proposals, so nothing was changed", number, len(proposals))
		}
		if !slices.Contains(applied, proposals[n-1].Pattern) {
			applied = append(applied, proposals[n-1].Pattern)
		}
	}
	if err := config.AddAllowed(cfg.Home, applied...); err != nil {
		return err
	}
	if flags.json {
		return printJSON(a.stdout, struct {
			Applied []string `json:"applied"`
			Size    int      `json:"allowlist_size"`
		}{applied, len(cfg.Allowlist) + len(applied)})
	}
	for _, pattern := range applied {
		fmt.Fprintln(a.stdout, "Added to command_allowlist:", display.Visible(pattern))
	}
	return nil
}
