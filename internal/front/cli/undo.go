package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/undo"
)

func (a *app) undoCommand() *cobra.Command {
	var options undo.Options
	var asJSON bool
	command := &cobra.Command{
		Use:     "undo [ID]",
		Short:   "Bring back what a command destroyed",
		Long:    "Restores the snapshot with this ID, or else the latest that has something to restore.",
		Example: "  herma undo\n  herma undo list\n  herma undo 3f9c21ab --dry-run",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.undo(command.Context(), "", options, asJSON)
			}
			if args[0] == "" {
				return errors.New("the snapshot's ID is empty")
			}
			return a.undo(command.Context(), args[0], options, asJSON)
		},
	}
	command.Flags().BoolVar(&options.Force, "force", false, "also replace work that was done after the command")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "only list what would be restored")
	jsonFlag(command, &asJSON)
	command.AddCommand(a.undoListCommand())
	return command
}

func (a *app) snapshots() (*undo.Store, error) {
	cfg, err := a.load()
	if err != nil {
		return nil, err
	}
	return undo.Open(cfg.Home.Dir, cfg.Undo), nil
}

func (a *app) undo(ctx context.Context, id string, options undo.Options, asJSON bool) error {
	store, err := a.snapshots()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	options.Progress = restoreProgress(a.stderr, time.Second)
	result, err := store.Restore(ctx, id, options)
	switch {
	case ctx.Err() != nil && err != nil:
		return failed(errors.New("interrupted; run herma undo again to go on"))
	case err != nil:
		return failed(err)
	case asJSON:
		err = printJSON(a.stdout, result)
	default:
		a.printRestore(result, options.DryRun)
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

func (a *app) printRestore(result *undo.Result, dryRun bool) {
	snapshot := &result.Snapshot
	command := display.Visible(display.Clip(snapshot.Command, 200))
	if here, _ := workingDir(""); !word.Within(here, snapshot.Dir) { // the latest snapshot may be another project's
		command += " (in " + display.Visible(snapshot.Dir) + ")"
	}
	what := preview.Count(result.Files, "file") + ", " + preview.Size(result.Bytes) + ","
	if result.Files == 0 {
		what = "the state"
	}
	switch {
	case len(result.Restored)+len(result.Removed) == 0 && result.Whole():
		fmt.Fprintln(a.stdout, "Everything is as it was before:", command)
	case len(result.Restored)+len(result.Removed) == 0:
		fmt.Fprintln(a.stdout, "Nothing was restored from before:", command)
	case dryRun:
		fmt.Fprintln(a.stdout, "Would restore", what, "from before:", command)
		a.printNames("", result.Restored, len(result.Restored))
		a.printNames("Would remove what the command added:", result.Removed, len(result.Removed))
	default:
		fmt.Fprintln(a.stdout, "Restored", what, "from before:", command)
		a.printNames("", slices.DeleteFunc(slices.Clone(result.Restored), path.IsAbs), mostNames) // refs, stashes and staged changes
		a.printNames("Removed what the command added:", result.Removed, mostNames)
	}
	a.printNames("These were written to after they were kept, and came back with those writes:", result.Altered, mostNames)
	a.printNames("These have changed since, and stay as they are; herma undo "+snapshot.ID+" --force replaces them:", result.Conflicts, mostNames)
	var failures []string
	for _, failure := range result.Failures {
		failures = append(failures, failure.Name+": "+failure.Reason)
	}
	a.printNames("These cannot be restored; once the cause is gone, run herma undo "+snapshot.ID+" again:", failures, mostNames)
	if result.Replaced != "" {
		fmt.Fprintln(a.stdout, "The files that this replaced are in snapshot", result.Replaced+".")
	}
	var newer []string
	for _, passed := range result.PassedOver {
		newer = append(newer, passed.ID+"  "+display.Clip(passed.Command, 200))
	}
	a.printNames("These are newer, but their files have changed since; herma undo ID --force restores one:", newer, mostNames)
	if !snapshot.Complete {
		fmt.Fprintln(a.stdout, "The snapshot is partial:", display.Visible(snapshot.Reason))
	}
}

const mostNames = 20

func (a *app) printNames(heading string, names []string, most int) {
	if heading != "" && len(names) > 0 {
		fmt.Fprintln(a.stdout, heading)
	}
	for _, name := range names[:min(most, len(names))] {
		fmt.Fprintln(a.stdout, " ", display.Visible(name))
	}
	if len(names) > most {
		fmt.Fprintln(a.stdout, "  and", len(names)-most, "more, which --json lists")
	}
}

func (a *app) undoListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "list", Short: "List the snapshots, newest first", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			store, err := a.snapshots()
			if err != nil {
				return err
			}
			snapshots, err := store.List()
			switch {
			case err != nil:
				return failed(err)
			case asJSON:
				return printJSON(a.stdout, snapshots)
			case len(snapshots) == 0:
				fmt.Fprintln(a.stdout, "There are no snapshots.")
				return nil
			}
			rows := [][]string{{"ID", "TIME", "FILES", "SIZE", "STATE", "COMMAND"}}
			for _, s := range snapshots {
				rows = append(rows, []string{s.ID, s.Time.Local().Format(time.DateTime), strconv.Itoa(s.Files), preview.Size(s.Bytes), snapshotState(&s), display.Clip(s.Command, 80)})
			}
			return printTable(a.stdout, rows)
		},
	}
	jsonFlag(command, &asJSON)
	return command
}

func snapshotState(s *undo.Snapshot) string {
	switch {
	case s.Restored:
		return "restored"
	case s.Complete:
		return "kept"
	}
	return "partial"
}
