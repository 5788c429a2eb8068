package rules

import (
	"os"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// effect is an effect as a rule sees it.
type effect struct {
	*shell.Effect
	*judge
	class paths.Class // of the file itself
	holds paths.Class // the highest that the effect reaches below it
}

func (e *effect) classify() {
	if e.Kind == programs.Mention {
		e.class = e.Paths.Classify(e.Real) // most calls mention a path, which is not worth a look at every link in the home
	} else {
		e.class = e.Paths.ClassifyResolved(e.Real)
	}
	if e.Real != e.Path {
		e.class = max(e.class, e.Paths.Classify(e.Path))
	}
	if e.Tree && strings.HasPrefix(e.Real, "/") { // an unknown folder may hold anything, which says nothing
		e.holds = e.Paths.Holds(e.Real)
	}
}

// program names what has the effect.
func (e *effect) program() string {
	if e.Call == nil {
		return ""
	}
	return e.Call.Name
}

// by reports whether one of the programs has the effect, or starts the one that does.
func (e *effect) by(names ...string) *shell.Call {
	for c := e.Call; c != nil; c = c.Via {
		for _, name := range names {
			if c.Name == name {
				return c
			}
		}
	}
	return nil
}

func (e *effect) unknown() bool { return word.HasHole(e.Real) }

// either reports whether test holds for the path as written or as resolved.
func (e *effect) either(test func(path string) bool) bool {
	return test(e.Real) || e.Path != e.Real && test(e.Path)
}

// isScratch reports whether the path is one that the command itself has made up.
func (e *effect) isScratch() bool {
	_, below, fresh := strings.Cut(e.Real, word.Fresh)
	return fresh && !word.HasHole(below) && !e.report.Shifting
}

func (e *effect) isOwnGround() bool { return e.Paths.InProject(e.Real) || e.Paths.InTemp(e.Real) }

// aimsAtHome reports whether the effect is on a home or above, and so reaches what is protected only in passing.
func (e *effect) aimsAtHome() bool { return e.Paths.HoldsHome(e.Real) || e.Paths.IsHome(e.Real) }

// reach is the highest class that the effect is sure to touch.
func (e *effect) reach() paths.Class {
	if e.holds <= e.class || e.Kind == programs.Permit || e.Real == "/etc" || e.aimsAtHome() {
		return e.class
	}
	return max(e.class, e.holds)
}

// onFile matches the effect's file.
func (e *effect) onFile() *match {
	m := &match{detail: e.verb() + " ", targets: []string{e.Real}, harm: harmOf(e.Kind), maybe: e.unknown(), narrowed: e.Narrowed, loss: e.loss()}
	if program := e.program(); program != "" {
		m.detail = program + " " + m.detail
	}
	return m
}

func (e *effect) when(condition bool) *match {
	if !condition {
		return nil
	}
	return e.onFile()
}

func (e *effect) verb() string {
	switch e.Kind {
	case programs.Read:
		return "reads"
	case programs.Mention:
		return "is given"
	case programs.Append:
		return "appends to"
	case programs.Edit:
		return "edits"
	case programs.Create:
		return "creates"
	case programs.Erase:
		return "erases"
	case programs.Format:
		return "formats"
	case programs.MoveAway:
		return "moves"
	case programs.Permit:
		return "changes who may use"
	case programs.Delete:
		if e.Narrowed {
			return "deletes what it matches under"
		}
		return "deletes"
	}
	return "overwrites"
}

func harmOf(kind programs.Kind) action.Harm {
	switch kind {
	case programs.Read, programs.Mention:
		return action.Reads
	case programs.Delete, programs.MoveAway, programs.Erase:
		return action.Deletes
	}
	return action.Writes
}

// loss says how to find out what the effect destroys, or nil if it destroys nothing that can be kept.
func (e *effect) loss() *action.Loss {
	if e.class == paths.Disk {
		return nil
	}
	loss := &action.Loss{Paths: []string{e.Spelled}}
	if e.Call != nil {
		loss.Dir = e.Call.Dir
	}
	switch find := e.by("find", "bfs"); {
	case e.Kind == programs.Erase, e.Kind == programs.Overwrite && !e.Tree, e.Kind == programs.Edit, e.Kind == programs.Format:
		loss.Kind = action.Overwrite
	case e.Kind != programs.Delete:
		return nil
	case find != nil && (find == e.Call || e.Target.Origin&word.Listing != 0):
		return &action.Loss{Kind: action.Find, Dir: find.Dir, Argv: find.Args(), Tree: e.Tree && find != e.Call}
	case e.program() == "rsync":
		return &action.Loss{Kind: action.Sync, Dir: loss.Dir, Argv: e.Call.Args()}
	case e.Tree:
		loss.Kind = action.UnlinkTree
	default:
		loss.Kind = action.Unlink
	}
	return loss
}

// Touches lists what a report does to local paths, whether or not a rule minds.
func Touches(report *shell.Report) []action.Touch {
	var touches []action.Touch
	for i := range report.Effects {
		e := &report.Effects[i]
		if e.Kind.OnFile() && e.Place == programs.Here && e.Kind != programs.Create && e.Kind != programs.Mention && !e.Dormant {
			touches = append(touches, action.Touch{
				Harm: harmOf(e.Kind), Path: e.Real, Tree: e.Tree && !e.Narrowed && e.Kind != programs.Read,
				Adds: e.Kind == programs.Append || e.Kind == programs.Edit || e.Kind == programs.Permit,
			})
		}
	}
	return touches
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
