package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/display"
)

type logFlags struct {
	verdict, rule, session, via, grep, since string
	limit                                    int
	json                                     bool
}

func (a *app) logCommand() *cobra.Command {
	var flags logFlags
	command := &cobra.Command{
		Use:     "log",
		Short:   "Show the decisions in the audit log",
		Example: "  herma log --verdict block --since 2h\n  herma log --rule git --json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.log(&flags) },
	}
	f := command.Flags()
	f.StringVar(&flags.verdict, "verdict", "", "only allow, ask or block")
	f.StringVar(&flags.rule, "rule", "", "only those with a rule whose id starts so")
	f.StringVar(&flags.session, "session", "", "only this session's")
	f.StringVar(&flags.via, "via", "", "only this way in, such as run or claude-code")
	f.StringVar(&flags.grep, "grep", "", "only commands that hold this text")
	f.StringVar(&flags.since, "since", "", "only from this long ago (90m, 2h, 7d) or this date (2026-12-01) on")
	f.IntVarP(&flags.limit, "limit", "n", 50, "the latest so many; 0 for all")
	f.BoolVar(&flags.json, "json", false, "print JSON Lines")
	return command
}

func (a *app) log(flags *logFlags) error {
	since, err := parseSince(flags.since)
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"", "allow", "ask", "block"}, flags.verdict) || flags.limit < 0 {
		return errors.New("--verdict has to be allow, ask or block, and --limit cannot be negative")
	}
	cfg, err := a.load()
	if err != nil {
		return err
	}
	var latest []audit.Entry
	for entry, err := range cfg.AuditLog().Entries() {
		var damaged *audit.DamagedError
		switch {
		case errors.As(err, &damaged):
			a.complain("warning: " + err.Error())
		case err != nil:
			return failed(err)
		case entry.Time.Before(since) || !flags.admits(&entry):
		case flags.limit == 0:
			a.printEntry(&entry, flags.json)
		default:
			latest = append(latest[max(0, len(latest)-flags.limit+1):], entry)
		}
	}
	for i := range latest {
		a.printEntry(&latest[i], flags.json)
	}
	return nil
}

func (flags *logFlags) admits(e *audit.Entry) bool {
	hasRule := flags.rule == "" || slices.ContainsFunc(e.Rules, func(rule string) bool { return strings.HasPrefix(rule, flags.rule) })
	return hasRule && strings.Contains(e.Command, flags.grep) &&
		cmp.Or(flags.verdict, e.Verdict) == e.Verdict && cmp.Or(flags.session, e.Session) == e.Session && cmp.Or(flags.via, e.Via) == e.Via
}

func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") {
		return time.Now().AddDate(0, 0, -days), nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since %q is neither a duration such as 2h or 7d nor a date such as 2026-12-01", text)
}

func (a *app) printEntry(e *audit.Entry, asJSON bool) {
	if asJSON {
		_ = printJSON(a.stdout, e) // a closed pipe ends the process
		return
	}
	why := ""
	if len(e.Rules) > 0 {
		why = "  [" + strings.Join(e.Rules, ", ") + "; " + strings.TrimSpace(e.By+" "+e.Answer) + "]"
	}
	switch {
	case e.ExitCode != nil && *e.ExitCode != 0:
		why += "  (exit " + strconv.Itoa(*e.ExitCode) + ")"
	case e.Outcome != "" && e.Verdict != "block":
		why += "  (" + e.Outcome + ")"
	}
	fmt.Fprintln(a.stdout, display.Visible(fmt.Sprintf("%s  %-5s  %s  %s%s", e.Time.Local().Format(time.DateTime), e.Verdict, e.Via, display.Clip(e.Command, 200), why)))
}
