package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/preview"
)

func (a *app) undoListCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: "list", Short: "List this project's steps, newest first", Args: cobra.NoArgs,
		RunE: given(a.timeline, func(t timeline, command *cobra.Command, _ []string) error {
			var steps []checkpoint.Step
			var err error
			if all {
				steps, err = t.ListAll(command.Context())
			} else {
				steps, err = t.List(command.Context(), t.project)
			}
			if err != nil {
				return failed(err)
			}
			if a.json {
				err = printJSON(a.stdout, steps)
			} else {
				err = a.paged(func(out io.Writer, style prompt.Style) {
					stepPrinter{out, style, time.Now()}.list(steps, all, t.Usage())
				})
			}
			for _, step := range steps {
				if step.Damaged {
					return failed(fmt.Errorf("the record of step %s is damaged", step.ID))
				}
			}
			return err
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "list every project's steps, with undos and the calls that do not seem to have run")
	return a.withJSON(command)
}

type stepPrinter struct {
	out io.Writer
	prompt.Style
	now time.Time
}

func (p stepPrinter) list(steps []checkpoint.Step, all bool, usage int64) {
	agents := 0
	for _, step := range steps {
		agents = max(agents, len(display.Visible(step.Agent)))
	}
	for i, step := range steps {
		newProject := all && (i == 0 || steps[i-1].Dir != step.Dir)
		newPrompt := i == 0 || newProject || !steps[i-1].Prompted.Equal(step.Prompted)
		if newPrompt && i > 0 {
			fmt.Fprintln(p.out)
		}
		if newProject && step.Dir == "" {
			fmt.Fprintln(p.out, p.Bold("Outside any project"))
		} else if newProject {
			fmt.Fprintln(p.out, p.Bold("In "+display.Visible(step.Dir)))
		}
		if newPrompt && step.Prompt != "" {
			fmt.Fprintln(p.out, p.Bold("> "+p.line(step.Prompt, 2)))
		}
		p.step(step, agents)
	}
	space := "The store takes " + preview.Size(usage) + "."
	switch {
	case len(steps) > 0:
		fmt.Fprintf(p.out, "\n%s\n", p.Dim(preview.Count(len(steps), "step")+". "+space+" herma diff ID shows a step, and herma undo ID takes it back."))
	case all:
		fmt.Fprintln(p.out, "There are no steps.", space)
	default:
		fmt.Fprintln(p.out, "There are no steps here.", space)
	}
}

// line fits text on the rest of a line.
func (p stepPrinter) line(text string, used int) string {
	room := 120
	if p.Width > 0 {
		room = max(p.Width-used-4, 24)
	}
	return display.Visible(display.Clip(strings.Join(strings.Fields(text), " "), room))
}

func (p stepPrinter) step(step checkpoint.Step, agents int) {
	const indent = "            "
	when, agent := fmt.Sprintf("%-12s", p.when(step.Time)), ""
	if agents > 0 {
		agent = fmt.Sprintf("%-*s  ", agents, display.Visible(step.Agent))
	}
	command := p.line(step.Command, len(indent)+len(when)+2+len(agent))
	if step.Restored {
		command = p.Dim(command) + "  " + p.Yellow("(undone)")
	}
	fmt.Fprintf(p.out, "  %s  %s  %s%s\n", p.Yellow(step.ID), p.Dim(when), p.Dim(agent), command)
	for _, detail := range p.details(step) {
		fmt.Fprintln(p.out, indent+detail)
	}
}

func (p stepPrinter) when(t time.Time) string {
	switch age := p.now.Sub(t); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", int(age.Minutes()))
	case t.Local().Format(time.DateOnly) == p.now.Format(time.DateOnly):
		return t.Local().Format("today 15:04")
	}
	return t.Local().Format("Jan _2 15:04")
}

func (p stepPrinter) details(step checkpoint.Step) (lines []string) {
	marks := each(step.Sample, func(m checkpoint.Mark) string { return p.op(m.Op, " "+display.Visible(display.Clip(m.Path, 60))) })
	if total := step.Added + step.Changed + step.Removed; total > len(marks) {
		marks = append([]string{p.counts(step) + " "}, marks[:min(len(marks), 2)]...)
		marks = append(marks, p.Dim(fmt.Sprintf("and %d more", total-len(marks)+1)))
	} else if total == 0 && step.Files > 0 { // a snapshot of version 1
		marks = []string{preview.Count(step.Files, "file") + ", " + preview.Size(step.Bytes) + " kept"}
	}
	if marks != nil {
		lines = append(lines, strings.Join(marks, "  "))
	}
	if step.Git != nil {
		lines = append(lines, "git: "+display.Visible(strings.Join(step.Git, ", ")))
	}
	if !step.Complete {
		lines = append(lines, p.Red("! "+display.Visible(step.Reason)))
	}
	switch {
	case step.Doubtful:
		lines = append(lines, p.Dim("does not seem to have run; these changed while it was open"))
	case step.Inexact:
		lines = append(lines, p.Dim("not seen to end, so some of this may be your own"))
	case step.Overlapped:
		lines = append(lines, p.Dim("another session's call ran at the same time"))
	}
	return lines
}

func (p stepPrinter) counts(step checkpoint.Step) string {
	var counts []string
	for i, n := range []int{step.Added, step.Changed, step.Removed} {
		if n > 0 {
			counts = append(counts, p.op("+~-"[i:i+1], fmt.Sprint(n)))
		}
	}
	return strings.Join(counts, " ")
}

func (p stepPrinter) op(op, text string) string {
	switch op {
	case "+":
		return p.Green(op + text)
	case "~":
		return p.Yellow(op + text)
	}
	return p.Red("−" + text)
}

func (a *app) undoClearCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: "clear", Short: "Free the store; nothing before now can then be undone", Args: cobra.NoArgs,
		RunE: given(a.timeline, func(t timeline, command *cobra.Command, _ []string) error {
			before := t.Usage()
			var err error
			if all {
				err = t.ClearAll(command.Context())
			} else {
				err = t.Clear(command.Context(), t.project)
			}
			if err != nil {
				return failed(err)
			}
			space := struct {
				Freed int64 `json:"freed"`
				Left  int64 `json:"left"`
			}{Left: t.Usage()}
			if space.Freed = max(0, before-space.Left); a.json {
				return printJSON(a.stdout, space)
			}
			fmt.Fprintf(a.stdout, "Freed %s.\n", preview.Size(space.Freed))
			if steps, _ := t.ListAll(command.Context()); len(steps) > 0 {
				fmt.Fprintf(a.stdout, "Other projects' steps take %s; herma undo clear --all frees that too.\n", preview.Size(space.Left))
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "clear every project's steps, not only this one's")
	return a.withJSON(command)
}

// undoPruneCommand is what a hook starts in the background.
func (a *app) undoPruneCommand() *cobra.Command {
	return &cobra.Command{
		Use: "prune", Short: "Remove what is too old, or over the size limit", Args: cobra.NoArgs, Hidden: true,
		RunE: given(a.timeline, func(t timeline, command *cobra.Command, _ []string) error {
			return failed(t.Prune(command.Context()))
		}),
	}
}
