package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/mcp"
	"github.com/herma-guard/herma/internal/team/relay"
	"github.com/herma-guard/herma/internal/tools"
)

func (a *app) mcpCommand() *cobra.Command {
	return group("mcp", "Offer the guarded tools over MCP, or guard another MCP server", a.mcpServeCommand(), a.mcpWrapCommand())
}

type mcpFlags struct {
	dir, session string
	yolo         bool
}

func (f *mcpFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.dir, "cwd", "", "the directory to work in")
	command.Flags().StringVar(&f.session, "session", "", "keep session grants and denials under this `ID`, across restarts")
	command.Flags().BoolVar(&f.yolo, "yolo", false, "do not ask; the floor and the deny list still hold")
	_ = command.MarkFlagDirname("cwd") // the flag exists
}

func (a *app) mcpServeCommand() *cobra.Command {
	var flags mcpFlags
	command := &cobra.Command{
		Use: "serve", Short: "Offer the guarded tools to an MCP client, over stdio", Args: cobra.NoArgs,
		Long:    "What needs approval is asked through the client if it has elicitation, and else goes to the inbox (herma approvals).",
		Example: "  claude mcp add herma -- herma mcp serve",
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := a.mcpOptions(&flags, "mcp")
			if err != nil {
				return err
			}
			ctx, stop := untilSignalled(command.Context())
			defer stop()
			return failed(mcp.Serve(ctx, options, Version(), mcp.Stdio{In: a.stdin, Out: a.stdout}))
		},
	}
	flags.register(command)
	return command
}

func (a *app) mcpWrapCommand() *cobra.Command {
	var flags mcpFlags
	var server mcp.Wrapped
	var timeout float64
	command := &cobra.Command{
		Use: "wrap [flags] -- SERVER [ARGUMENT]...", Short: "Put a stdio MCP server behind the guard",
		Long: "The server gets a few basic variables and those named with --env. The commands, paths and URLs in its\n" +
			"calls are checked, its tools are scanned for injection, and what it sends back is redacted.",
		Example: "  herma mcp wrap -- npx @playwright/mcp\n  herma mcp wrap --env GITHUB_PERSONAL_ACCESS_TOKEN -- github-mcp-server stdio",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("no server was given; put its command after --")
			}
			if timeout < 0 || math.IsNaN(timeout) {
				return errors.New("--timeout has to be a number of seconds, or 0 for none")
			}
			options, err := a.mcpOptions(&flags, "mcp-wrap")
			if err != nil {
				return err
			}
			server.Argv, server.Timeout = args, time.Duration(min(timeout, 1e9)*float64(time.Second))
			ctx, stop := untilSignalled(command.Context())
			defer stop()
			return failed(mcp.Wrap(ctx, options.Options, server, mcp.Stdio{In: a.stdin, Out: a.stdout}))
		},
	}
	flags.register(command)
	command.Flags().SetInterspersed(false)
	command.Flags().StringArrayVar(&server.Env, "env", nil, "give the server a variable, as `NAME[=VALUE]`; repeat it for more")
	command.Flags().Float64Var(&timeout, "timeout", 300, "fail a request after this many `seconds` without an answer or progress; 0 for never")
	return command
}

func (a *app) mcpOptions(flags *mcpFlags, via string) (tools.Options, error) {
	dir, err := workingDir(flags.dir)
	if err != nil {
		return tools.Options{}, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return tools.Options{}, fmt.Errorf("%s is not a directory", dir)
	}
	home, err := a.home()
	if err != nil {
		return tools.Options{}, err
	}
	options, err := a.guardOptions(gate.Session{ID: flags.session, Via: via, Dir: dir, Yolo: flags.yolo})
	options.Approver = relay.Inbox(home)
	return options, err
}

// untilSignalled also covers a client that has gone, whose broken pipe would end herma before it had tidied up.
func untilSignalled(ctx context.Context) (context.Context, func()) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
