// Package cli is herma's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/display"
)

// Exit statuses. Scripts rely on them.
const (
	exitFailed   = 1
	exitUsage    = 2 // or a broken configuration
	exitAsk      = 3 // or findings, or problems
	exitBlock    = 4
	exitTimeout  = 124
	exitRunError = 125
	exitRefused  = 126
)

// version is set by the release build.
var version string

// Version is the release, or else the commit that herma was built from.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	if version == "" {
		return "development"
	}
	return version
}

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	environ        []string
	profile        string
	json           bool
}

// exitError ends the process with a status. With no cause, it says nothing.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }

func (e *exitError) Unwrap() error { return e.cause }

func exit(status int) error {
	if status == 0 {
		return nil
	}
	return &exitError{status: status}
}

// failed marks an error as neither bad usage nor a bad configuration.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{status: exitFailed, cause: err}
}

// Main runs the command line, and returns the exit status.
func Main() int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, environ: os.Environ()}
	command, err := a.root().ExecuteContextC(context.Background())
	if a.shipBeforeExit(command); err == nil {
		return 0
	}
	status := &exitError{status: exitUsage, cause: err}
	if !errors.As(err, &status) && (command.CommandPath() == "herma run" || command.CommandPath() == "herma wrap") {
		status.status = exitRunError // any other status could be the command's own
	}
	if status.cause != nil {
		a.complain(status.cause.Error())
	}
	return status.status
}

// complain writes a message, whose lines may quote anything, to standard error.
func (a *app) complain(message string) {
	lines := strings.Split(display.Plain(strings.TrimSpace(message)), "\n")
	for i, line := range lines {
		lines[i] = display.Visible(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(a.stderr, prompt.StyleOf(a.stderr).Red("herma:"), strings.Join(lines, "\n"))
}

// Commands returns the tree of commands, for making manuals from.
func Commands() *cobra.Command { return (&app{}).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "herma",
		Short: "A safety layer for AI agents",
		Long: "herma reads what a command, a file write or a URL would really do. It lets routine work through,\n" +
			"asks about the dangerous, refuses the catastrophic, and confines what runs.",
		Example:       "  herma run -- 'rm -rf old'\n  herma hook install\n  herma undo",
		Version:       Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVarP(&a.profile, "profile", "p", "", "the Hermes profile to use")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.AddCommand(
		a.checkCommand(),
		a.runCommand(),
		a.wrapCommand(),
		a.undoCommand(),
		a.redoCommand(),
		a.diffCommand(),
		a.approvalsCommand(),
		a.serveCommand(),
		a.joinCommand(),
		a.syncCommand(),
		a.leaveCommand(),
		a.hookCommand(),
		a.mcpCommand(),
		a.scanCommand(),
		a.trustCommand(),
		a.skillsCommand(),
		a.gatewayCommand(),
		a.chatCommand(),
		a.pairingCommand(),
		a.cronCommand(),
		a.configCommand(),
		a.doctorCommand(),
		a.toolsCommand(),
		a.rulesCommand(),
		a.logCommand(),
	)
	a.chatOnYolo(root)
	explainArguments(root)
	return root
}

// explainArguments adds a command's usage to a complaint about how many arguments it was given.
func explainArguments(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if check := command.Args; check != nil && !command.HasSubCommands() {
			command.Args = func(command *cobra.Command, args []string) error {
				if err := check(command, args); err != nil {
					return fmt.Errorf("%w; usage: %s", err, command.UseLine())
				}
				return nil
			}
		}
		explainArguments(command)
	}
}

// group is a command that only holds others. An unknown subcommand is an error, not a request for help.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(commands...)
	return command
}
