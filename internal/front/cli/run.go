package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/team/relay"
	"github.com/herma-guard/herma/internal/tools"
)

type runFlags struct {
	dir, session string
	timeout      float64
	yolo, redact bool
}

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND",
		Short: "Check a command, ask if it is dangerous, and run it",
		Long: "One argument is shell text; several are a program and its arguments.\n" +
			"The prompt uses the controlling terminal. Without one, the request goes to the inbox (herma approvals).\n" +
			"Exit status: the command's own; 124 timed out, 125 herma failed, 126 refused.",
		Example: "  herma run -- 'rm -rf old'\n  herma run --timeout 60 -- make test",
		RunE:    func(command *cobra.Command, args []string) error { return a.run(command.Context(), &flags, args) },
	}
	f := command.Flags()
	f.SetInterspersed(false)
	f.StringVar(&flags.dir, "cwd", "", "the directory to run it in")
	f.StringVar(&flags.session, "session", "", "keep session grants and denials under this `ID`, across runs")
	f.Float64Var(&flags.timeout, "timeout", 0, "end the command after this many `seconds`")
	f.BoolVar(&flags.yolo, "yolo", false, "do not ask; the floor and the deny list still hold")
	f.BoolVar(&flags.redact, "redact", false, "mask secrets in the output, for when a model reads it")
	_ = command.MarkFlagDirname("cwd") // the flag exists
	return command
}

func (a *app) run(ctx context.Context, flags *runFlags, args []string) error {
	text, err := shellText(args)
	if err != nil {
		return err
	}
	if flags.timeout < 0 || math.IsNaN(flags.timeout) {
		return errors.New("--timeout has to be a number of seconds, above 0")
	}
	command := tools.Command{
		Text: text, Timeout: time.Duration(min(flags.timeout, 1e9) * float64(time.Second)), Redact: flags.redact,
		Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr, Starting: forwardSignals,
	}
	options, err := a.runOptions(flags, &command)
	if err != nil {
		return err
	}
	guard := tools.New(options)
	status, err := guard.Run(ctx, command)
	if err := guard.Close(); err != nil {
		a.complain("warning: " + err.Error())
	}
	var refusal *action.Refusal
	switch {
	case errors.As(err, &refusal) && refusal.By == "person" && term.IsTerminal(int(os.Stderr.Fd())):
		return &exitError{status: exitRefused, cause: errors.New("you denied it, so nothing ran")}
	case refusal != nil:
		return &exitError{status: exitRefused, cause: errors.New(strings.Replace(refusal.Message, "BLOCKED by herma.", "BLOCKED.", 1))}
	case errors.Is(err, tools.ErrTimeout):
		return &exitError{status: exitTimeout, cause: fmt.Errorf("%w after %v, and was ended", err, command.Timeout)}
	case err != nil:
		return err
	}
	return exit(status)
}

// runOptions decides who answers, and whose directory --cwd names.
func (a *app) runOptions(flags *runFlags, command *tools.Command) (tools.Options, error) {
	options, err := a.guardOptions(gate.Session{ID: flags.session, Via: "run", Yolo: flags.yolo})
	if err != nil {
		return options, err
	}
	cfg, err := options.Config()
	if err != nil {
		return options, err
	}
	hostDir := flags.dir
	if cfg.Terminal.Backend != setting.BackendLocal {
		hostDir, command.Dir = "", flags.dir
	}
	if options.Session.Dir, err = workingDir(hostDir); err != nil {
		return options, err
	}
	// A person may open a shell and type into it. Text piped into one would not be judged.
	options.Session.AskOpenShell = !term.IsTerminal(int(os.Stdin.Fd())) && !isNullDevice(os.Stdin)
	options.Session.ForPerson = term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
	options.Approver = relay.Inbox(cfg.Home)
	if terminal, err := prompt.OpenTerminal(); err == nil {
		options.Approver = terminal // it closes with the process
	}
	return options, nil
}

func isNullDevice(file *os.File) bool {
	info, err := file.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return err == nil && nullErr == nil && os.SameFile(info, null)
}

func forwardSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 8)
	if signal.Notify(signals, append(userSignals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)...); !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	return signals
}
