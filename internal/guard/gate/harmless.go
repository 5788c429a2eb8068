package gate

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
	"github.com/herma-guard/herma/internal/preview"
)

// spareHarmless marks the findings that the disk shows to lose nothing. Any doubt leaves one as it is.
func (a *analysis) spareHarmless(ctx context.Context) {
	isLoss := func(f action.Finding) bool {
		return f.Verdict == action.Ask && f.Traits.Has(action.Recoverable) && len(f.Losses) > 0 &&
			!slices.ContainsFunc(f.Losses, func(loss action.Loss) bool { return loss.Unsure })
	}
	if a.report == nil || a.Session.Place != nil || !slices.ContainsFunc(a.Findings, isLoss) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	remade := remade{Gate: a.Gate, ctx: ctx, known: map[string]bool{}}
	for i := range a.Findings {
		switch f := &a.Findings[i]; {
		case !isLoss(*f) || ctx.Err() != nil:
		case f.Harm == action.Deletes:
			if search, splits, ok := a.pipedSearch(f); ok {
				f.Harmless = remade.coversFound(search, splits)
			} else {
				f.Harmless = !slices.ContainsFunc(f.Losses, func(loss action.Loss) bool { return !remade.coversAll(loss) }) && ctx.Err() == nil
			}
		case f.Harm == action.Discards:
			f.Harmless = restoresCleanFiles(ctx, f, a.report)
		}
	}
}

// remade knows what a tool makes again.
type remade struct {
	*Gate
	ctx   context.Context
	known map[string]bool // by folder
}

func (r *remade) coversAll(loss action.Loss) bool {
	switch loss.Kind {
	case action.Unlink, action.UnlinkTree:
		return !loss.Listed && r.coversNamed(loss.Paths)
	case action.Find:
		return r.coversFound(loss, false)
	}
	return false
}

// coversFound runs a search. With splits, the names pass through a program that cuts them at blanks and quotes.
func (r *remade) coversFound(search action.Loss, splits bool) bool {
	isCut := func(name string) bool { return splits && strings.ContainsAny(name, " \t\n'\"\\") }
	some := slices.ContainsFunc(search.Argv, func(arg word.Word) bool {
		return getopt.Listed("__pycache__ *.pyc node_modules", word.Unglob(arg.Text))
	})
	all := true
	takes := func(name string) bool {
		some, all = true, all && r.covers(name) && !isCut(strings.TrimPrefix(name, search.Dir))
		return true
	}
	w := preview.Walker{Visit: func(v preview.Victim) { takes(v.Path) }}
	if w.Skip = takes; splits { // find may print what is inside too
		w.Skip = nil
		roots, _, _ := programs.SplitFind(search.Argv)
		all = !slices.ContainsFunc(roots, func(root word.Word) bool { return isCut(root.Text) || word.HasGlob(root.Text) })
	}
	return w.Walk(r.ctx, []action.Loss{search}) == nil && len(w.Doubts) == 0 && some && all
}

// coversNamed lets a lock file, and what is not there, go along with such a folder.
func (r *remade) coversNamed(patterns []string) bool {
	some := false
	for _, pattern := range patterns {
		if word.HasHole(pattern) || !r.isOwnGround(word.Abs("/", pattern)) {
			return false
		}
		names := preview.Expand(r.ctx, pattern, false)
		for _, name := range names {
			if r.covers(name) {
				some = true
			} else if !r.isOwnGround(name) || !isLockFile(name) {
				return false
			}
		}
		some = some || len(names) == 0 && path.Base(pattern) == "node_modules" && isFile(path.Dir(path.Clean(pattern))+"/package.json")
	}
	return some
}

func (r *remade) isOwnGround(name string) bool {
	return r.Paths.InProject(name) || r.Paths.InTemp(name)
}

// covers reports whether a path is such a folder or inside one. A folder that git tracks is someone's work, whatever its marks.
func (r *remade) covers(name string) bool {
	if !r.isOwnGround(name) {
		return false
	}
	covered, known := r.known[name]
	if !known {
		if covered = r.covers(path.Dir(name)); !covered {
			_, marked := tree.Regenerable(name)
			covered = marked && r.ctx.Err() == nil && !gitrepo.TracksBelow(name)
		}
		r.known[name] = covered
	}
	return covered
}

func isLockFile(name string) bool {
	return getopt.Listed("package-lock.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb", path.Base(name)) && isFile(name)
}

func isFile(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

// restoresCleanFiles reports whether git is to put back files or folders that are as it has them.
func restoresCleanFiles(ctx context.Context, f *action.Finding, report *shell.Report) bool {
	isOther := func(loss action.Loss) bool {
		global := programs.GitOptions(loss.Argv)
		return !getopt.Listed("restore checkout", global.Operand(0))
	}
	if len(f.Patterns) == 0 || slices.ContainsFunc(f.Losses, isOther) || slices.ContainsFunc(f.Patterns, func(name string) bool { return ctx.Err() != nil || !isTracked(name) }) || mayDirty(report, f) {
		return false
	}
	touched := false
	w := preview.Walker{Visit: func(preview.Victim) { touched = true }}
	return w.Walk(ctx, f.Losses) == nil && !touched && len(w.Doubts) == 0 && !slices.ContainsFunc(w.Repos, (*preview.RepoLoss).Changes)
}

func isTracked(name string) bool {
	if isFile(name) {
		return gitrepo.TracksBelow(name)
	}
	// Below a folder, git can be set to go into submodules, whose changes the preview does not see.
	top := paths.FindProject(name, "")
	return word.IsLiteral(name) && top != "" && !isFile(top+"/.gitmodules") && (name == top || gitrepo.TracksBelow(name))
}

// mayDirty reports whether the rest of a command could put work into a file first, as git stash pop would.
func mayDirty(report *shell.Report, f *action.Finding) bool {
	return f.Script != "" || slices.ContainsFunc(report.Calls, func(call *shell.Call) bool {
		isOwn := call.Name == "git" && slices.ContainsFunc(f.Losses, func(loss action.Loss) bool { return slices.Equal(loss.Argv, call.Args()) })
		isEarlier := call.Span.Start <= f.Span.Start || call.Name == "git"
		return !isOwn && isEarlier && call.Name != "cd" && !programs.OnlyReads(call.Name, call.Args())
	}) || slices.ContainsFunc(report.Effects, func(e shell.Effect) bool {
		return e.Kind.Changes() && e.Span.Start < f.Span.Start && e.Real != "/dev/null"
	})
}
