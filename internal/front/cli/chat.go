package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/assistant/chat"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/front/doctor"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/tools"
)

const (
	exitInterrupted = 130
	chatYoloHelp    = "chat without approval prompts; the floor and the deny list still hold"
)

type chatFlags struct {
	query, resume              *string // nil unless given
	yolo, latest, list, asJSON bool
}

func (a *app) chatCommand() *cobra.Command {
	var flags chatFlags
	command := &cobra.Command{
		Use: "chat", Short: "Talk to the built-in agent", Args: cobra.NoArgs,
		Example: "  herma chat\n  herma chat --continue\n  herma chat -q 'Why does the build fail?'",
		RunE:    func(command *cobra.Command, _ []string) error { return a.chat(command.Context(), &flags) },
	}
	f := command.Flags()
	f.FuncP("query", "q", "answer this `text` (- for standard input) and exit, under approvals.single_query_mode", func(text string) error {
		flags.query = &text
		return nil
	})
	f.FuncP("resume", "r", "go on with the conversation with this `ID`", func(id string) error {
		flags.resume = &id
		return nil
	})
	f.BoolVarP(&flags.latest, "continue", "c", false, "go on with the latest conversation of this directory")
	f.BoolVar(&flags.yolo, "yolo", false, chatYoloHelp)
	f.BoolVar(&flags.list, "list", false, "list the conversations")
	jsonFlag(command, &flags.asJSON)
	command.MarkFlagsMutuallyExclusive("resume", "continue", "list")
	command.MarkFlagsMutuallyExclusive("query", "list")
	return command
}

// chatOnYolo makes herma --yolo start the chat.
func (a *app) chatOnYolo(root *cobra.Command) {
	var flags chatFlags
	root.Flags().BoolVar(&flags.yolo, "yolo", false, chatYoloHelp)
	root.RunE = func(command *cobra.Command, _ []string) error {
		if !flags.yolo {
			return command.Help()
		}
		return a.chat(command.Context(), &flags)
	}
}

func (a *app) chat(ctx context.Context, flags *chatFlags) error {
	dir, err := workingDir("")
	if err != nil {
		return err
	}
	options, err := a.guardOptions(gate.Session{Dir: dir, Yolo: flags.yolo})
	if err != nil {
		return err
	}
	cfg, err := options.Config()
	if err != nil {
		return err
	}
	if flags.list {
		return a.listConversations(cfg.Home, flags.asJSON)
	}
	if dir, err = tools.StartDir(cfg, dir); err != nil {
		return err
	}
	options.Session.Dir = dir
	if _, err := cfg.Model(); err != nil {
		return err
	}
	if options.Session.ID, err = flags.conversation(cfg.Home, dir); err != nil {
		return err
	}
	warning := doctor.Warning(cfg, dir)
	if flags.query != nil {
		if warning != "" {
			a.complain(warning)
		}
		return a.query(ctx, options, flags)
	}
	if flags.asJSON {
		return errors.New("--json goes with -q or --list")
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	return failed(chat.Run(ctx, chat.Options{Guard: options, Herma: a.within, Warning: warning}))
}

// conversation returns the id of the one to go on with, or else a new id.
func (f *chatFlags) conversation(home config.Home, dir string) (string, error) {
	if f.resume == nil && !f.latest {
		return tools.NewSessionID(chat.Via), nil
	}
	all, err := chat.List(home)
	if err != nil {
		return "", failed(err)
	}
	for _, info := range all {
		if f.latest && info.Dir == dir || !f.latest && info.ID == *f.resume {
			return info.ID, nil
		}
	}
	if f.latest {
		return "", errors.New("no conversation was held in this directory; herma chat --list shows them all")
	}
	return "", fmt.Errorf("there is no conversation %q; herma chat --list shows them", *f.resume)
}

// within runs another of herma's commands inside the chat.
func (a *app) within(ctx context.Context, out io.Writer, args ...string) error {
	inner := &app{stdin: strings.NewReader(""), stdout: out, stderr: out, environ: a.environ}
	root := inner.root()
	inner.profile = a.profile
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(out)
	err := root.ExecuteContext(ctx)
	if status := (*exitError)(nil); errors.As(err, &status) {
		return status.cause // without one, the command has said it all
	}
	return err
}

func (a *app) query(ctx context.Context, options tools.Options, flags *chatFlags) error {
	const longest = 1 << 20
	text := *flags.query
	if text == "-" {
		data, err := io.ReadAll(io.LimitReader(a.stdin, longest+1))
		if text = string(data); err != nil {
			return failed(err)
		}
	}
	if strings.TrimSpace(text) == "" || len(text) > longest {
		return errors.New("the query is empty, or longer than 1 MiB")
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	outcome, err := chat.Query(ctx, options, text)
	if flags.asJSON {
		report := struct {
			ID    string   `json:"id"`
			Text  string   `json:"text"`
			Notes []string `json:"notes"`
			Error string   `json:"error,omitempty"`
		}{ID: options.Session.ID, Text: outcome.Text, Notes: append([]string{}, outcome.Notes...)}
		if err != nil {
			report.Error = err.Error()
		}
		err = errors.Join(err, printJSON(a.stdout, report))
	} else {
		if outcome.Text != "" {
			fmt.Fprintln(a.stdout, chat.Plain(strings.TrimRight(outcome.Text, "\n")))
		}
		for _, note := range outcome.Notes {
			a.complain(note)
		}
	}
	if ctx.Err() != nil {
		return exit(exitInterrupted)
	}
	return failed(err)
}

func (a *app) listConversations(home config.Home, asJSON bool) error {
	all, err := chat.List(home)
	switch {
	case err != nil:
		return failed(err)
	case asJSON:
		return printJSON(a.stdout, all)
	case len(all) == 0:
		fmt.Fprintln(a.stdout, "There are no conversations.")
		return nil
	}
	rows := [][]string{{"ID", "UPDATED", "DIRECTORY", "TITLE"}}
	for _, info := range all {
		rows = append(rows, []string{info.ID, info.Updated.Local().Format(time.DateTime), info.Dir, info.Title})
	}
	return printTable(a.stdout, rows)
}
