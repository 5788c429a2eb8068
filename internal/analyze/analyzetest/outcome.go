package analyzetest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Outcome is what a program really did.
type Outcome struct {
	dir     string
	changes []change
	started []string // the arguments of each start of the stand-in
}

// change is what happened to one file.
type change struct {
	path, verb string
	by         []programs.Kind // the effects that would account for it
}

func (c change) isExplainedBy(e shell.Effect) bool {
	if e.LinkTo.Text != "" {
		e.Kind = programs.Overwrite // a link takes the place of what had its name
	}
	return slices.Contains(c.by, e.Kind) && reaches(&e, c.path)
}

func differences(before, after map[string]file) []change {
	var all []change
	replacing := []programs.Kind{programs.Overwrite, programs.Edit, programs.Erase}
	for path, old := range before {
		switch now, exists := after[path]; {
		case !exists:
			all = append(all, change{path, "removed", []programs.Kind{programs.Delete, programs.MoveAway, programs.Erase}})
		case now == old:
		case now.content == old.content && now.mode.Type() == old.mode.Type():
			all = append(all, change{path, "changed the mode of", []programs.Kind{programs.Permit}})
		case strings.HasPrefix(now.content, old.content):
			all = append(all, change{path, "added to", append(replacing, programs.Append)})
		default:
			all = append(all, change{path, "rewrote", replacing})
		}
	}
	for path := range after {
		if _, existed := before[path]; !existed {
			all = append(all, change{path, "made", append(replacing, programs.Create, programs.Append)})
		}
	}
	return all
}

// IsEmpty reports whether the program did nothing that can be seen.
func (o Outcome) IsEmpty() bool { return len(o.changes)+len(o.started) == 0 }

// Unforeseen lists what the program did and the report does not have.
func (o Outcome) Unforeseen(report *shell.Report) []string {
	var missed []string
	for _, c := range o.changes {
		if !slices.ContainsFunc(report.Effects, c.isExplainedBy) {
			missed = append(missed, c.verb+" "+o.show(c.path))
		}
	}
	for _, args := range o.started {
		if !slices.ContainsFunc(standIns(report), func(pattern string) bool { return word.Match(pattern, args) }) {
			missed = append(missed, "started "+standIn+" "+args)
		}
	}
	slices.Sort(missed)
	return missed
}

// Untrue lists what the report has and the program did not do, or has only as an unknown.
func (o Outcome) Untrue(report *shell.Report) []string {
	var untrue []string
	for _, e := range report.Effects {
		// Neither a new folder nor a second name changes any file, and a search need not find all that it could.
		if !e.Kind.Changes() || e.Kind == programs.Create || e.Kind == programs.Permit || e.Target.Origin&word.Listing != 0 {
			continue
		}
		if strings.Contains(e.Real, word.Hole) || !slices.ContainsFunc(o.changes, func(c change) bool { return reaches(&e, c.path) }) {
			untrue = append(untrue, fmt.Sprint(e.Kind, " ", o.show(e.Real)))
		}
	}
	for _, pattern := range standIns(report) {
		if !slices.ContainsFunc(o.started, func(args string) bool { return word.Match(pattern, args) }) {
			untrue = append(untrue, "start "+standIn+" "+word.Show(pattern))
		}
	}
	for _, gap := range report.Gaps {
		untrue = append(untrue, "a gap: "+gap.Reason)
	}
	return untrue
}

func (o Outcome) show(path string) string { return word.Show(strings.TrimPrefix(path, o.dir+"/")) }

func reaches(e *shell.Effect, path string) bool {
	for ; !word.Match(e.Real, path); path = filepath.Dir(path) {
		if !e.Tree || path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

func standIns(report *shell.Report) []string {
	var all []string
	for _, call := range report.Calls {
		if call.Name == standIn {
			var args []string
			for _, arg := range call.Args() {
				args = append(args, arg.Text)
			}
			all = append(all, strings.Join(args, " "))
		}
	}
	return all
}
