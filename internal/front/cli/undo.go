package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/preview"
)

// timeline is the store, and the project that the current directory is in.
type timeline struct {
	*checkpoint.Store
	project string
}

func (a *app) timeline() (timeline, error) {
	cfg, err := a.load()
	if err != nil {
		return timeline{}, err
	}
	if keep.IsHidden(cfg) {
		return timeline{}, failed(errors.New("the sandbox hides the steps; run herma undo, redo or diff as a command of its own, with no pipe"))
	}
	here, err := workingDir("")
	if err != nil { // a step may have deleted it
		if here = os.Getenv("PWD"); !path.IsAbs(here) {
			return timeline{}, failed(err)
		}
	}
	home, _ := os.UserHomeDir()
	store := keep.Open(cfg)
	return timeline{store, store.ProjectOf(here, paths.FindProject(here, filepath.ToSlash(home)))}, nil
}

// selectStep reads "[ID] [-- PATH…]".
func selectStep(command *cobra.Command, args []string, which *checkpoint.Selection) error {
	ids := args
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		if ids = args[:dash]; dash == len(args) {
			return errors.New("no path follows --")
		}
		for _, name := range args[dash:] {
			whole, err := filepath.Abs(name)
			if err != nil || name == "" {
				return fmt.Errorf("%q is no path", name)
			}
			which.Paths = append(which.Paths, filepath.ToSlash(whole))
		}
	}
	switch {
	case len(ids) > 1:
		return errors.New("name one step; paths go after --")
	case len(ids) == 1 && ids[0] == "":
		return errors.New("the step's ID is empty")
	case len(ids) == 1:
		which.ID = ids[0]
	}
	return nil
}

func (a *app) restoreFlags(command *cobra.Command, options *checkpoint.Options) {
	command.Flags().BoolVar(&options.Force, "force", false, "also replace work that was done since")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "only list what would be restored")
	a.withJSON(command)
}

func (a *app) undoCommand() *cobra.Command {
	var which checkpoint.Selection
	var options checkpoint.Options
	var to string
	command := &cobra.Command{
		Use:     "undo [ID] [-- PATH...]",
		Short:   "Take back what an agent's step changed",
		Long:    "Takes back this project's last step, or the one with this ID, or only some of its paths. Later work stays.",
		Example: "  herma undo\n  herma undo list\n  herma undo 3f9c21ab -- notes/plan.md\n  herma undo --to 3f9c21ab --dry-run",
		Args:    cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if err := selectStep(command, args, &which); err != nil {
				return err
			}
			if options.To = command.Flags().Changed("to"); options.To {
				if to == "" || which.ID != "" {
					return errors.New("--to takes the ID of one step")
				}
				which.ID = to
			}
			return a.restore(command, options, func(ctx context.Context, t timeline, options checkpoint.Options) (*checkpoint.Result, error) {
				which.Project = t.project
				return t.Undo(ctx, which, options)
			})
		},
	}
	command.Flags().StringVar(&to, "to", "", "take back every step from the last to the one with this `ID`, that one too")
	command.Flags().StringVar(&which.Agent, "agent", "", "take back only this agent's steps")
	a.restoreFlags(command, &options)
	command.AddCommand(a.undoListCommand(), a.undoClearCommand(), a.undoPruneCommand())
	return command
}

func (a *app) redoCommand() *cobra.Command {
	var options checkpoint.Options
	command := &cobra.Command{
		Use: "redo", Short: "Reverse the last undo", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.restore(command, options, func(ctx context.Context, t timeline, options checkpoint.Options) (*checkpoint.Result, error) {
				return t.Redo(ctx, t.project, options)
			})
		},
	}
	a.restoreFlags(command, &options)
	return command
}

type restorer func(context.Context, timeline, checkpoint.Options) (*checkpoint.Result, error)

func (a *app) restore(command *cobra.Command, options checkpoint.Options, run restorer) error {
	t, err := a.timeline()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt)
	defer stop()
	options.Progress = restoreProgress(a.stderr, time.Second)
	result, err := run(ctx, t, options)
	switch {
	case ctx.Err() != nil && err != nil:
		return failed(fmt.Errorf("interrupted; run herma %s again to go on", command.Name()))
	case err != nil:
		return failed(err)
	case a.json:
		err = printJSON(a.stdout, result)
	default:
		restoreReport{a.stdout, result, t.project, options, command.Name() == "redo"}.print()
	}
	if err == nil && !result.Whole() {
		return exit(exitFailed)
	}
	return err
}

// restoreProgress writes a line after each interval, so a short restore writes none.
func restoreProgress(out io.Writer, interval time.Duration) func(done, total int) {
	last := time.Now()
	return func(done, total int) {
		if time.Since(last) >= interval {
			last = time.Now()
			fmt.Fprintf(out, "Restoring: %d%% of %s\n", 100*done/total, preview.Count(total, "path"))
		}
	}
}

type restoreReport struct {
	out io.Writer
	*checkpoint.Result
	project string
	options checkpoint.Options
	redo    bool
}

func (r restoreReport) print() {
	r.printOutcome()
	again := "herma undo " + r.Step.ID
	if r.redo {
		again = "herma redo"
	} else if r.options.To {
		again = "the same command with"
	}
	why := "These have changed since, and stay as they are; "
	if r.Step.Inexact {
		why = "The step was not seen to end, so these may be your own changes, and stay as they are; "
	}
	r.names("These were written to after they were kept, and came back with those writes:", r.Altered)
	r.names(why+again+" --force replaces them:", r.Conflicts)
	r.names("These may not be the step's own work, and stay as they are; "+again+" --force takes them back too:", each(r.Held, gapText))
	if r.Stopped != "" {
		fmt.Fprintf(r.out, "Git and the files go back together, so all of step %s stays; herma undo %[1]s -- PATH takes back single files.\n", r.Stopped)
	}
	if !r.options.DryRun {
		r.names("These are dated before the step. If it moved them here, only herma has them now; herma redo brings them back:", r.Older)
	}
	r.names("These cannot be restored:", each(r.Failures, func(f checkpoint.Failure) string { return f.Name + ": " + f.Reason }))
	r.names("These were not kept, because a tool makes them again:", each(r.Rebuild, gapText))
	r.names("These are newer, but do not seem to have run; herma diff ID shows one:", each(r.PassedOver, func(s checkpoint.Step) string {
		return s.ID + "  " + display.Clip(s.Command, 200)
	}))
	if r.Step.Overlapped && r.Held == nil {
		fmt.Fprintln(r.out, "Another session's call ran at the same time, and may have made some of these changes.")
	}
	if r.options.Force && r.Replaced != "" {
		fmt.Fprintln(r.out, "What this replaced is kept; herma undo", r.Replaced, "brings it back.")
	}
	if !r.Step.Complete && r.Failures == nil {
		fmt.Fprintln(r.out, "Not all of it was kept:", display.Visible(r.Step.Reason))
	}
}

func (r restoreReport) printOutcome() {
	command := display.Visible(display.Clip(r.Step.Command, 200))
	if len(r.Steps) > 1 {
		command += fmt.Sprintf(" (and %s after it)", preview.Count(len(r.Steps)-1, "step"))
	}
	if r.Step.Dir != "" && r.project != "" && !word.Within(r.Step.Dir, r.project) {
		command += " (in " + display.Visible(r.Step.Dir) + ")"
	}
	what := preview.Count(r.Files, "file") + ", " + preview.Size(r.Bytes) + ","
	if r.Files == 0 {
		what = "the state"
	}
	if !r.Whole() && r.Files == 0 {
		what = "only part of the state"
	} else if !r.Whole() {
		what = "only " + what
	}
	switch nothing := len(r.Restored)+len(r.Removed) == 0; {
	case nothing && r.Whole() && r.Rebuild == nil:
		fmt.Fprintln(r.out, "Everything is as it was before:", command)
	case nothing:
		fmt.Fprintln(r.out, "Nothing was restored from before:", command)
	case r.redo && !r.options.DryRun:
		fmt.Fprintf(r.out, "Reversed %s: %s written, %s removed\n", command, preview.Count(r.Files, "file"), preview.Count(len(r.Removed), "path"))
	case r.options.DryRun:
		fmt.Fprintln(r.out, "Would restore", what, "from before:", command)
		r.names("", r.Restored)
		r.names("Would remove what it added:", r.Removed)
	default:
		fmt.Fprintln(r.out, "Restored", what, "from before:", command)
		r.names("", slices.DeleteFunc(slices.Clone(r.Restored), path.IsAbs)) // what it did in git
		r.names("Removed what it added:", r.Removed)
	}
}

func gapText(gap checkpoint.Gap) string { return gap.Path + ": " + gap.Why }

func each[T any](items []T, text func(T) string) (texts []string) {
	for _, item := range items {
		texts = append(texts, text(item))
	}
	return texts
}

func (r restoreReport) names(heading string, names []string) {
	most := 20
	if r.options.DryRun {
		most = len(names)
	}
	if heading != "" && len(names) > 0 {
		fmt.Fprintln(r.out, heading)
	}
	for _, name := range names[:min(most, len(names))] {
		if r.project != "" {
			name = strings.TrimPrefix(name, r.project+"/")
		}
		fmt.Fprintln(r.out, " ", display.Visible(name))
	}
	if len(names) > most {
		fmt.Fprintln(r.out, "  and", len(names)-most, "more, which --json lists")
	}
}
