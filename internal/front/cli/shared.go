package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/approval/judge"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/backend/open"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

func (a *app) home() (config.Home, error) { return config.Locate(a.environ, a.profile) }

// load reads the configuration once, and shows its warnings.
func (a *app) load() (*config.Config, error) {
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(home, a.environ)
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		a.complain("warning: " + warning)
	}
	return cfg, nil
}

// guardOptions returns what every session starts from. It fails if the configuration does not load.
func (a *app) guardOptions(who gate.Session) (tools.Options, error) {
	home, err := a.home()
	if err != nil {
		return tools.Options{}, err
	}
	source := config.NewSource(home, a.environ)
	_, err = source.Current()
	return tools.Options{Options: session.Options{Config: source.Current, Session: who, Judge: judge.With(model.Answer), Notices: a.stderr}, OpenRemote: open.Backend}, err
}

// workingDir returns dir, or else the current directory, as an absolute path.
func workingDir(dir string) (string, error) {
	if dir == "" {
		dir, err := os.Getwd()
		if err != nil {
			return "", fmt.Errorf("cannot tell the current directory: %w", err)
		}
		return filepath.ToSlash(dir), nil
	}
	if strings.ContainsRune(dir, 0) || strings.ToValidUTF8(dir, "") != dir {
		return "", errors.New("the working directory holds a NUL or invalid UTF-8")
	}
	dir, err := filepath.Abs(dir)
	return filepath.ToSlash(dir), err
}

// shellText takes one argument as shell text, and several as a program with its arguments.
func shellText(args []string) (string, error) {
	if len(args) == 0 {
		return "", errors.New("no command was given; put it after --")
	}
	if len(args) == 1 {
		return args[0], nil
	}
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = programs.Quote(arg)
	}
	return strings.Join(quoted, " "), nil
}

func jsonFlag(command *cobra.Command, asJSON *bool) {
	command.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

// withJSON lets a command set a.json.
func (a *app) withJSON(command *cobra.Command) *cobra.Command {
	jsonFlag(command, &a.json)
	return command
}

// given runs a command with what it needs, such as the settings.
func given[T any](load func() (T, error), run func(T, *cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		loaded, err := load()
		if err != nil {
			return err
		}
		return run(loaded, command, args)
	}
}

// printJSON writes one value on one line.
func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return failed(encoder.Encode(value))
}

// printTable lines cells up in columns, and makes their control characters visible.
func printTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = display.Visible(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return failed(table.Flush())
}
