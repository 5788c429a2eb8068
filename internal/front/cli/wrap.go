package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/front/hook/full"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/supervisor"
	"github.com/herma-guard/herma/internal/team/relay"
)

func (a *app) wrapCommand() *cobra.Command {
	var hosts, ports []string
	var connect string
	command := &cobra.Command{
		Use:   "wrap [flags] -- PROGRAM...",
		Short: "Run a whole agent, or any program, confined to its project and its hosts",
		Long: "It can write only the project, reaches the network only through herma's proxy, and sees no keys.\n" +
			"Requests go to the inbox (herma approvals).\n" +
			"Exit status: the program's own; 125 herma failed.",
		Example: "  herma wrap -- claude\n  herma wrap --allow-host github.com --publish 3000 -- npm run dev",
		RunE: func(command *cobra.Command, args []string) error {
			if connect != "" {
				return supervisor.Connect(connect, a.stdin, a.stdout)
			}
			return a.wrap(command.Context(), hosts, ports, args)
		},
	}
	f := command.Flags()
	f.SetInterspersed(false)
	f.StringArrayVar(&hosts, "allow-host", nil, "let it reach `HOST[:PORT]`")
	f.StringArrayVar(&ports, "publish", nil, "offer its loopback `PORT` on this machine's")
	f.StringVar(&connect, "connect", "", "inside, join standard input and output to HOST:PORT")
	_ = f.MarkHidden("connect") // it has just been added
	return command
}

func (a *app) wrap(ctx context.Context, hosts, ports, args []string) error {
	if len(args) == 0 {
		return errors.New("no program was given; put it after --")
	}
	options := supervisor.Options{Args: args, Environ: a.environ, AllowHosts: hosts, Starting: forwardSignals}
	for _, text := range ports {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("--publish takes a port from 1 to 65535, not %q", text)
		}
		options.Publish = append(options.Publish, uint16(port))
	}
	dir, errDir := workingDir("")
	home, errHome := a.home()
	if err := errors.Join(errDir, errHome); err != nil {
		return err
	}
	guard, err := a.guardOptions(gate.Session{Dir: dir})
	if err != nil {
		return err
	}
	hooks := &full.Wrapped{Home: home, Environ: a.environ, Options: guard.Options}
	hooks.Options.Notices = io.Discard // the terminal is the program's
	options.Options, options.Hooks = guard.Options, hooks
	options.Approver = relay.Inbox(home)
	report, err := supervisor.Run(ctx, options)
	if report != nil {
		for _, line := range report.Lines() {
			fmt.Fprintln(a.stderr, "herma:", line)
		}
	}
	if err != nil {
		return err
	}
	return exit(report.Status)
}
