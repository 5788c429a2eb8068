package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/herma-guard/herma/internal/assistant/cron"
	"github.com/herma-guard/herma/internal/config"
)

// ifUsed returns nil unless a flag was used.
func ifUsed[T any](f *pflag.FlagSet, name string, value *T) *T {
	if !f.Changed(name) {
		return nil
	}
	return value
}

// jobFlags declares the flags that describe a job. What it returns reads those that were used.
func jobFlags(f *pflag.FlagSet) func() (*cron.Edit, error) {
	name, repeat := f.String("name", "", "what to call it"), f.Int("repeat", 0, "stop after this many `runs`")
	deliver := f.String("deliver", "local", "where results go: local, or `platform:chat_id[:thread]`, joined by commas")
	script := f.String("script", "", "a `file` in the home's scripts folder, whose output the prompt gets")
	noAgent, workdir := f.Bool("no-agent", false, "run only the script"), f.String("workdir", "", "the `directory` to run in; your home unless given")
	skills := f.StringSlice("skill", nil, "load this `skill` first")
	toolsets := f.StringSlice("toolset", nil, "allow only this `set` of tools: terminal, file, web, search, skills, code_execution")
	sources := f.StringSlice("context-from", nil, "give the prompt this `job`'s latest result")
	return func() (_ *cron.Edit, err error) {
		if *workdir != "" {
			*workdir, err = workingDir(*workdir)
		}
		return &cron.Edit{
			Name: ifUsed(f, "name", name), Repeat: ifUsed(f, "repeat", repeat), Deliver: ifUsed(f, "deliver", deliver), Script: ifUsed(f, "script", script),
			NoAgent: ifUsed(f, "no-agent", noAgent), Workdir: ifUsed(f, "workdir", workdir), Skills: (*cron.Names)(ifUsed(f, "skill", skills)),
			Toolsets: (*cron.Names)(ifUsed(f, "toolset", toolsets)), ContextFrom: (*cron.Names)(ifUsed(f, "context-from", sources)),
		}, err
	}
}

func (a *app) cronAddCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "add SCHEDULE [PROMPT]", Aliases: []string{"create"}, Short: "Add a job", Args: cobra.RangeArgs(1, 2),
		Long:    "A job runs while herma gateway run or herma cron serve does. Nobody is asked: approvals.cron_mode decides.",
		Example: "  herma cron add 'weekdays at 9am' 'List the failing tests' --workdir .\n  herma cron add 'every 30m' --script disk.sh --no-agent",
	}
	read := jobFlags(command.Flags())
	command.RunE = func(_ *cobra.Command, args []string) error {
		edit, err := read()
		if err != nil {
			return err
		}
		edit.Schedule, edit.Prompt = &args[0], new(strings.Join(args[1:], ""))
		return a.changeJob("Added", func(store cron.Store) (*cron.Job, error) { return store.Add(edit, nil) })
	}
	return a.withJSON(command)
}

func (a *app) cronEditCommand() *cobra.Command {
	command := &cobra.Command{Use: "edit ID-or-NAME", Short: "Change what the flags name, and keep the rest", Args: cobra.ExactArgs(1)}
	f := command.Flags()
	read, schedule, prompt := jobFlags(f), f.String("schedule", "", "when it runs"), f.String("prompt", "", "what it does")
	command.RunE = func(_ *cobra.Command, args []string) error {
		edit, err := read()
		if err != nil {
			return err
		}
		if edit.Schedule, edit.Prompt = ifUsed(f, "schedule", schedule), ifUsed(f, "prompt", prompt); *edit == (cron.Edit{}) {
			return errors.New("no flag says what to change; see herma cron edit --help")
		}
		return a.changeJob("Changed", func(store cron.Store) (*cron.Job, error) { return store.Update(args[0], edit) })
	}
	return a.withJSON(command)
}

func (a *app) cronStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "status", Short: "Show whether a scheduler runs, and which jobs fail", Args: cobra.NoArgs,
		Long: "Exit status: 0 running, 3 not running.",
		RunE: given(a.load, func(cfg *config.Config, _ *cobra.Command, _ []string) error {
			status, err := cron.Store{Config: cfg}.Status()
			switch {
			case err != nil:
				return failed(err)
			case a.json:
				err = printJSON(a.stdout, status)
			default:
				err = a.printCronStatus(&status)
			}
			if err == nil && !status.Running {
				return exit(exitAsk)
			}
			return err
		}),
	}
	return a.withJSON(command)
}

func (a *app) printCronStatus(status *cron.Status) error {
	rows := [][]string{{"scheduler", "running"}, {"jobs", fmt.Sprintf("%d, of which %d active", status.Jobs, status.Active)}}
	if !status.Running {
		rows[0][1] = "not running; start one with herma gateway install, or herma cron serve"
	}
	if !status.Next.IsZero() {
		rows = append(rows, []string{"next run", status.Next.Local().Format(time.DateTime)})
	}
	if len(status.Failing) > 0 {
		rows = append(rows, []string{"failing", strings.Join(status.Failing, ", ") + "; herma cron list says why"})
	}
	return printTable(a.stdout, rows)
}
