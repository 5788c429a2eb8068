package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/checkpoint/patch"
	"github.com/herma-guard/herma/internal/display"
)

func (a *app) diffCommand() *cobra.Command {
	var which checkpoint.Selection
	var stat bool
	command := &cobra.Command{
		Use:     "diff [ID] [-- PATH...]",
		Short:   "Show what an agent's step changed",
		Long:    "Shows this project's last step that has not been undone, or the one with this ID.",
		Example: "  herma diff\n  herma diff 3f9c21ab --stat",
		RunE: func(command *cobra.Command, args []string) error {
			if err := selectStep(command, args, &which); err != nil {
				return err
			}
			t, err := a.timeline()
			if err != nil {
				return err
			}
			which.Project = t.project
			files := []patch.File{} // gathered first, so that the store is not locked while a person reads
			step, damage := t.Diff(command.Context(), which, func(f checkpoint.FileDiff) error {
				if files = append(files, patch.Of(f)); stat {
					files[len(files)-1].Patch = ""
				} else if file, _ := a.stdout.(*os.File); file == nil || !term.IsTerminal(int(file.Fd())) {
					files[len(files)-1].Patch = patch.Masked(f, files[len(files)-1].Patch)
				}
				return nil
			})
			switch {
			case errors.Is(damage, checkpoint.ErrNothing):
				return failed(errors.New("there is no step to show; herma undo list shows those that there are"))
			case step.ID == "":
			case a.json:
				err = printJSON(a.stdout, struct {
					Step  checkpoint.Step `json:"step"`
					Files []patch.File    `json:"files"`
				}{step, files})
			default:
				err = a.paged(func(out io.Writer, style prompt.Style) {
					stepPrinter{out, style, time.Now()}.diff(step, files, stat)
				})
			}
			return cmp.Or(failed(damage), err)
		},
	}
	command.Flags().BoolVar(&stat, "stat", false, "only list the files, with how many lines changed")
	return a.withJSON(command)
}

// diff starts with lines that patch and git apply pass over.
func (p stepPrinter) diff(step checkpoint.Step, files []patch.File, stat bool) {
	fmt.Fprintln(p.out, p.Yellow("step "+step.ID), "", p.Dim(step.Time.Local().Format(time.DateTime)), "", display.Visible(step.Agent))
	if step.Prompt != "" {
		fmt.Fprintln(p.out, "  > "+p.line(step.Prompt, 4))
	}
	fmt.Fprintln(p.out, "  $ "+p.Bold(display.Visible(step.Command)))
	for _, detail := range p.details(checkpoint.Step{Git: step.Git, Complete: step.Complete, Reason: step.Reason, Inexact: step.Inexact, Doubtful: step.Doubtful, Overlapped: step.Overlapped}) {
		fmt.Fprintln(p.out, "  "+detail)
	}
	fmt.Fprintln(p.out)
	width := 0
	for _, f := range files {
		width = min(max(width, utf8.RuneCountInString(f.Path)), 60)
	}
	for _, f := range files {
		if stat || f.Note != "" || f.Patch == "" {
			p.statLine(f, width)
		}
	}
	for _, f := range files {
		p.patch(f.Patch)
	}
}

func (p stepPrinter) statLine(f patch.File, width int) {
	line := fmt.Sprintf("  %s %-*s", p.op(f.Op, ""), width, display.Visible(f.Path))
	if f.Insertions > 0 {
		line += "  " + p.op("+", fmt.Sprint(f.Insertions))
	}
	if f.Deletions > 0 {
		line += "  " + p.op("-", fmt.Sprint(f.Deletions))
	}
	fmt.Fprintln(p.out, strings.TrimRight(line+"  "+p.Dim(display.Visible(f.Note)), " "))
}

// patch is exact in a pipe. On a terminal, a file's control characters are spelled out.
func (p stepPrinter) patch(unified string) {
	if p.Style == (prompt.Style{}) {
		fmt.Fprint(p.out, unified)
		return
	}
	paint := p.Bold
	for line := range strings.Lines(unified) {
		if strings.HasPrefix(line, "@@") {
			paint = nil
		}
		text := display.Visible(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		switch {
		case paint != nil:
			text = paint(text)
		case line[0] == '+':
			text = p.Green(text)
		case line[0] == '-':
			text = p.Red(text)
		case line[0] != ' ':
			text = p.Dim(text)
		}
		fmt.Fprintln(p.out, text)
	}
}

// paged writes through the user's pager if the output is a terminal, and the text does not fit on it.
func (a *app) paged(write func(io.Writer, prompt.Style)) error {
	style := prompt.StyleOf(a.stdout)
	file, _ := a.stdout.(*os.File)
	height := 0
	if file != nil && term.IsTerminal(int(file.Fd())) {
		_, height, _ = term.GetSize(int(file.Fd()))
		style.Width = cmp.Or(style.Width, 80)
	}
	var text bytes.Buffer
	write(&text, style)
	if height > 0 && bytes.Count(text.Bytes(), []byte("\n")) >= height {
		pager := a.ownCommand(context.Background(), cmp.Or(os.Getenv("PAGER"), "less"))
		pager.Env = append([]string{"LESS=FRX"}, pager.Env...)
		pager.Stdin, pager.Stdout, pager.Stderr = bytes.NewReader(text.Bytes()), a.stdout, a.stderr
		signal.Ignore(os.Interrupt) // it is the pager's
		if pager.Run() == nil {
			return nil
		}
	}
	_, err := text.WriteTo(a.stdout)
	return failed(err)
}
