package undo

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/preview"
)

// course is what the rest of a command means for its snapshot. Findings hold
// only the parts that a rule minds, and the others can write to a kept file.
type course struct {
	compound bool     // something else runs too
	detached bool     // something outlives the command
	written  []string // patterns of the paths that are written in place
	doubt    string
}

// Doubt says why the way a command goes about its losses keeps its snapshot
// from being complete, or is "". [Store.Forecast] cannot tell that from findings alone.
func (c Command) Doubt(findings []action.Finding) string { return courseOf(c, findings).doubt }

func courseOf(command Command, findings []action.Finding) course {
	report := &shell.Report{}
	for _, part := range command.Reports {
		report.Calls, report.Effects = append(report.Calls, part.Calls...), append(report.Effects, part.Effects...)
	}
	c := course{compound: countWorkers(report.Calls) > 1}
	for _, call := range report.Calls {
		c.detached = c.detached || call.Detached
	}
	for i := range report.Effects {
		c.effect(&report.Effects[i], findings)
	}
	if hasLoss(findings, action.Git) {
		c.gitCalls(report, findings)
	}
	return c
}

func startersOf(calls []*shell.Call) map[*shell.Call]bool {
	starters := map[*shell.Call]bool{}
	for _, call := range calls {
		starters[call.Via] = true
	}
	return starters
}

// countWorkers counts the calls that may change a file, and do not merely start another.
func countWorkers(calls []*shell.Call) (count int) {
	starters := startersOf(calls)
	for _, call := range calls {
		if !starters[call] && !getopt.Listed("= : [ cd pushd popd pwd echo printf true false test set export exit ls", call.Name) {
			count++
		}
	}
	return count
}

// checkRepeat notes a run that no loss stands for. A finding has one loss for each
// target, even if a loop goes over the target again with other arguments.
func (c *course) checkRepeat(call *shell.Call, findings []action.Finding) {
	if !isLoss(call, findings) && slices.ContainsFunc(findings, func(f action.Finding) bool { return f.Span == call.Span && len(f.Losses) > 0 }) {
		c.doubt = call.Name + " runs more than once, with different arguments"
	}
}

func hasLoss(findings []action.Finding, kind action.LossKind) bool {
	return slices.ContainsFunc(findings, func(f action.Finding) bool {
		return slices.ContainsFunc(f.Losses, func(loss action.Loss) bool { return loss.Kind == kind })
	})
}

func (c *course) effect(e *shell.Effect, findings []action.Finding) {
	if !e.Kind.Changes() || e.Place != programs.Here {
		return
	}
	listed := e.Target.Origin&word.Listing != 0 && !word.IsLiteral(e.Real)
	switch e.Kind {
	case programs.Erase, programs.Overwrite, programs.Append, programs.Edit:
		if (e.Call == nil || e.Call.Name != "rsync" || c.compound) && e.Real != os.DevNull {
			c.written = append(c.written, e.Real)
		}
		if listed && hasLoss(findings, action.Overwrite) {
			c.doubt = "the names come from another program's output"
		}
	case programs.Delete:
		if e.Call != nil && e.Call.Via != nil && e.Call.Via.Name == "find" {
			c.checkRepeat(e.Call.Via, findings)
		} else if e.Call != nil && getopt.Listed("find rsync", e.Call.Name) {
			c.checkRepeat(e.Call, findings)
		}
		if listed && !hasLoss(findings, action.Find) {
			c.doubt = "the names come from another program's output"
		}
	}
	if base := path.Base(e.Real); (base == ".gitignore" || base == "exclude") && hasLoss(findings, action.Git) {
		c.doubt = "the command changes what git ignores"
	}
}

// gitCalls looks for git changing a repository before git discards from it, as in "git stash; git stash drop".
func (c *course) gitCalls(report *shell.Report, findings []action.Finding) {
	const onlyReads = "status log diff show rev-parse rev-list ls-files ls-tree grep blame describe shortlog cat-file for-each-ref show-ref merge-base"
	changed, starters := "", startersOf(report.Calls)
	for _, call := range report.Calls {
		for _, arg := range call.Argv {
			if name, _, assigns := strings.Cut(arg.Text, "="); assigns && (preview.RedirectsGit(name) || strings.HasPrefix(name, "GIT_CONFIG")) {
				c.doubt = display.Visible(name) + " may change what git destroys"
			}
		}
		if call.Name != "git" || call.Place != programs.Here {
			continue
		}
		args := programs.GitOptions(call.Args())
		switch subcommand := args.Operand(0); {
		case isLoss(call, findings):
			// Leaving a branch does not change what it holds.
			if changed != "" && (changed != "checkout" || subcommand != "branch") {
				c.doubt = "git " + display.Visible(word.Show(changed)) + " changes the repository first"
			}
		case starters[call] && !programs.IsGitsOwn(subcommand): // an alias
		case subcommand == "stash" && getopt.Listed("list show", args.Operand(1)), subcommand == "branch" && len(args.Operands) == 1:
		case getopt.Listed(onlyReads, subcommand):
		case subcommand == "switch":
			changed = cmp.Or(changed, "checkout")
		case getopt.Listed("clean reset restore", subcommand):
			c.checkRepeat(call, findings)
			changed = subcommand
		case subcommand == "checkout":
			changed = cmp.Or(changed, subcommand)
		default:
			changed = subcommand
		}
	}
}

func isLoss(call *shell.Call, findings []action.Finding) bool {
	return slices.ContainsFunc(findings, func(f action.Finding) bool {
		return slices.ContainsFunc(f.Losses, func(loss action.Loss) bool { return slices.Equal(loss.Argv, call.Args()) })
	})
}

// writes reports whether another part of the command may write to the file at name.
func (c *course) writes(name string) bool {
	const mostPatterns = 64 // past it, copying every file costs less than asking
	return len(c.written) > mostPatterns || slices.ContainsFunc(c.written, func(pattern string) bool {
		return word.Within(name, pattern) || !word.IsLiteral(pattern) && word.Match(pattern+word.Star, name)
	})
}
