package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/assistant/gateway"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/front/doctor"
	"github.com/herma-guard/herma/internal/guard/gate"
)

func (a *app) gatewayCommand() *cobra.Command {
	run := &cobra.Command{
		Use: "run", Short: "Connect the configured platforms, and run cron jobs, until stopped", Args: cobra.NoArgs,
		Long: "Ctrl-C or SIGTERM lets running turns end first; a second one stops at once.\n" +
			"Exit status: 0 stopped, 1 failed, 2 the configuration is wrong or every platform refused its credentials.",
		RunE: func(command *cobra.Command, _ []string) error { return a.runGateway(command.Context()) },
	}
	status := &cobra.Command{
		Use: "status", Short: "Show whether the gateway runs, and its platforms", Args: cobra.NoArgs,
		Long: "Exit status: 0 running, 3 not running.",
		RunE: given(a.home, a.gatewayStatus),
	}
	a.withJSON(status)
	return group("gateway", "Talk to the agent, and approve, from chat platforms", append(a.serviceCommands(), run, status)...)
}

func (a *app) runGateway(ctx context.Context) error {
	dir, err := workingDir("")
	if err != nil {
		return err
	}
	guard, err := a.guardOptions(gate.Session{Dir: dir})
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process
	err = gateway.Run(ctx, gateway.Options{Guard: guard, Environ: a.environ, Console: a.stderr, Advisory: doctor.Warning})
	if errors.Is(err, gateway.ErrNoPlatform) {
		return err
	}
	return failed(err)
}

func (a *app) gatewayStatus(home config.Home, _ *cobra.Command, _ []string) error {
	status, err := gateway.ReadStatus(home)
	switch {
	case err != nil:
		return failed(err)
	case a.json:
		err = printJSON(a.stdout, status)
	case !status.Running:
		fmt.Fprintln(a.stdout, "The gateway is not running. Start it with: herma gateway run")
	case status.PID == 0:
		fmt.Fprintln(a.stdout, "The gateway is starting.")
	default:
		err = a.printGateway(&status)
	}
	if err == nil && !status.Running {
		return exit(exitAsk)
	}
	return err
}

func (a *app) printGateway(status *gateway.Status) error {
	fmt.Fprintf(a.stdout, "The gateway is running as process %d, since %s.\n", status.PID, status.Started.Local().Format(time.DateTime))
	var rows [][]string
	for _, p := range status.Platforms {
		state := string(p.State)
		if p.Error != "" {
			state += ": " + p.Error
		}
		rows = append(rows, []string{p.Name, state})
	}
	rows = append(rows, []string{"sessions", fmt.Sprintf("%d open; requests waiting: %d", status.Sessions, status.Waiting)},
		[]string{"supervised", fmt.Sprint(status.Supervised)}, []string{"log", status.Log})
	if status.Health != "" {
		rows = append(rows, []string{"health", status.Health})
	}
	return printTable(a.stdout, rows)
}
