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
	"github.com/herma-guard/herma/internal/guard/gate"
)

type logFlags struct {
	verdict, rule, session, via, grep, since string
	event, project                           string
	limit                                    int
	json                                     bool
}

func (a *app) logCommand() *cobra.Command {
	var flags logFlags
	command := &cobra.Command{
		Use:     "log",
		Short:   "Show the decisions and events in the audit log",
		Example: "  herma log --verdict block --since 2h\n  herma log --rule git --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 && flags.project != "." {
				return fmt.Errorf("%q belongs to no flag; see herma log --help", args[0])
			} else if len(args) > 0 {
				flags.project = args[0]
			}
			return a.log(&flags)
		},
	}
	f := command.Flags()
	f.StringVar(&flags.verdict, "verdict", "", "only allow, ask or block")
	f.StringVar(&flags.rule, "rule", "", "only those with a rule whose id starts so")
	f.StringVar(&flags.session, "session", "", "only this session's, by herma's id or the client's own")
	f.StringVar(&flags.project, "project", "", "only this project's, or that of this `directory`")
	f.Lookup("project").NoOptDefVal = "."
	f.StringVar(&flags.event, "event", "", "only sign-in, pairing, grant or config")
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
	if !slices.Contains([]audit.Kind{"", audit.SignIn, audit.Pairing, audit.Grant, audit.Config}, audit.Kind(flags.event)) {
		return errors.New("--event has to be sign-in, pairing, grant or config")
	}
	cfg, err := a.load()
	if err != nil {
		return err
	}
	if flags.project != "" {
		dir, err := workingDir(flags.project)
		if err != nil {
			return err
		}
		flags.project = cmp.Or(gate.New(cfg, gate.Session{Dir: dir}).Paths.Project, dir)
	}
	return a.printLog(cfg.AuditLog(), since, flags)
}

func (a *app) printLog(log audit.Log, since time.Time, flags *logFlags) error {
	var latest []audit.Entry
	matched := 0
	for entry, err := range log.Since(since) {
		var damaged *audit.DamagedError
		switch {
		case errors.As(err, &damaged):
			a.complain("warning: " + err.Error())
		case err != nil:
			return failed(err)
		case !flags.admits(&entry):
		case flags.limit == 0:
			a.printEntry(&entry, flags.json)
		default:
			matched++
			latest = append(latest[max(0, len(latest)-flags.limit+1):], entry)
		}
	}
	for i := range latest {
		a.printEntry(&latest[i], flags.json)
	}
	if matched > len(latest) {
		fmt.Fprintf(a.stderr, "These are the latest %d of %d; -n 0 shows all.\n", len(latest), matched)
	} else if begins, lacks := log.Lacks(since); lacks {
		fmt.Fprintf(a.stderr, "The log goes back only to %s; audit.keep says how much is kept.\n", begins.Local().Format(time.DateTime))
	}
	return nil
}

func (flags *logFlags) admits(e *audit.Entry) bool {
	hasRule := flags.rule == "" || slices.ContainsFunc(e.Rules, func(rule string) bool { return strings.HasPrefix(rule, flags.rule) })
	inSession := flags.session == "" || e.Session == flags.session || e.Session == e.Via+":"+flags.session
	inProject := flags.project == "" || e.Project == flags.project || e.Project == "" && strings.HasPrefix(e.Dir+"/", flags.project+"/")
	return hasRule && inSession && inProject && strings.Contains(e.Command+e.Detail, flags.grep) &&
		cmp.Or(flags.verdict, e.Verdict) == e.Verdict && cmp.Or(audit.Kind(flags.event), e.Event) == e.Event && cmp.Or(flags.via, e.Via) == e.Via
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

func (a *app) printEvent(e audit.Event, asJSON bool) {
	if asJSON {
		_ = printJSON(a.stdout, e) // a closed pipe ends the process
		return
	}
	if e.Count > 0 {
		e.Detail += ": " + strconv.Itoa(e.Count)
	}
	fmt.Fprintln(a.stdout, display.Visible(fmt.Sprintf("%s  %-5s  %s  %s  [%s]", e.Time.Local().Format(time.DateTime), e.Kind, e.Via, display.Clip(e.Detail, 300), e.User)))
}

func (a *app) printEntry(e *audit.Entry, asJSON bool) {
	if e.Event != "" {
		a.printEvent(e.AsEvent(), asJSON)
		return
	}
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
