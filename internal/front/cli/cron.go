package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/assistant/cron"
	"github.com/herma-guard/herma/internal/assistant/gateway"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/store/pairing"
	"github.com/herma-guard/herma/internal/tools"
)

func (a *app) cronCommand() *cobra.Command {
	return group("cron", "Run prompts and scripts on a schedule",
		a.cronAddCommand(),
		a.cronEditCommand(),
		a.cronListCommand(),
		a.cronStatusCommand(),
		a.cronChange("pause", "Keep a job from running", "Paused", cron.Store.Pause),
		a.cronChange("resume", "Schedule a paused job again", "Resumed", cron.Store.Resume),
		a.cronChange("remove", "Delete a job; its results stay", "Removed", cron.Store.Remove),
		a.cronRunCommand(),
		&cobra.Command{
			Use: "serve", Short: "Run the scheduler without the gateway", Args: cobra.NoArgs,
			RunE: func(command *cobra.Command, _ []string) error {
				return a.withScheduler(command.Context(), func(ctx context.Context, scheduler *cron.Scheduler) error {
					scheduler.Log("the scheduler is running")
					scheduler.Run(ctx)
					return nil
				})
			},
		},
	)
}

func (a *app) cronChange(name, short, done string, change func(cron.Store, string) (*cron.Job, error)) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: name + " ID-or-NAME", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.changeJob(done, func(store cron.Store) (*cron.Job, error) { return change(store, args[0]) })
		},
	})
}

func (a *app) changeJob(done string, change func(cron.Store) (*cron.Job, error)) error {
	cfg, err := a.load()
	if err != nil {
		return err
	}
	job, err := change(cron.Store{Config: cfg})
	switch {
	case err != nil:
		return failed(err)
	case a.json:
		return printJSON(a.stdout, job)
	}
	line := fmt.Sprintf("%s %s (%s).", done, job.ID, job.Name)
	if job.Enabled && done != "Removed" {
		line += " Next run: " + job.NextRunAt + "."
	}
	fmt.Fprintln(a.stdout, display.Visible(line))
	return nil
}

func (a *app) cronListCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "list", Short: "List the jobs", Args: cobra.NoArgs,
		RunE: given(a.load, func(cfg *config.Config, _ *cobra.Command, _ []string) error {
			jobs, err := cron.Store{Config: cfg}.List()
			switch {
			case err != nil:
				return failed(err)
			case a.json:
				return printJSON(a.stdout, jobs)
			case len(jobs) == 0:
				fmt.Fprintln(a.stdout, "There are no jobs.")
				return nil
			}
			return printTable(a.stdout, cron.Table(jobs))
		}),
	})
}

func (a *app) cronRunCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "run ID-or-NAME", Short: "Run a job now, as the scheduler would", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.withScheduler(command.Context(), func(ctx context.Context, scheduler *cron.Scheduler) error {
				result, err := scheduler.RunNow(ctx, args[0])
				if err != nil {
					return failed(err)
				}
				return a.printJobResult(result)
			})
		},
	})
}

func (a *app) printJobResult(result *cron.Result) (err error) {
	if a.json {
		err = printJSON(a.stdout, result)
	} else {
		for line := range strings.Lines(result.Output) {
			fmt.Fprintln(a.stdout, display.Visible(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
		}
	}
	if result.DeliveryError != "" {
		a.complain("warning: not delivered: " + result.DeliveryError)
	}
	if result.Error != "" {
		return failed(errors.New(result.Error))
	}
	return err
}

// withScheduler gives use a scheduler that delivers to no chat, and a context that a signal ends.
func (a *app) withScheduler(ctx context.Context, use func(context.Context, *cron.Scheduler) error) error {
	base, err := a.guardOptions(gate.Session{})
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return use(ctx, &cron.Scheduler{
		Config: base.Config,
		Guard: func(job *cron.Job, session gate.Session) (tools.Options, error) {
			options := base
			options.Session = session
			cfg, err := base.Config()
			if err != nil {
				return options, err
			}
			return options, gateway.CheckMaker(cfg, pairing.New(cfg.Home, a.environ, time.Now).Paired, job)
		},
		Log: func(line string) { fmt.Fprintln(a.stderr, time.Now().Format(time.DateTime), display.Visible(line)) },
	})
}
