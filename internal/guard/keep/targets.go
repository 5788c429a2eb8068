package keep

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/preview"
)

// targets is what a call is seen to change on this disk.
type targets struct {
	places   *paths.Policy
	findings []action.Finding

	named   []string        // for the checkpoint
	victims []string        // those among them whose content goes
	listed  []*shell.Effect // on files of the project whose names another program lists
	only    bool            // it changes nothing else
	doubt   string          // why it may destroy more than is kept
	strays  bool
}

func targetsOf(ctx context.Context, c *guard.Case) *targets {
	call := c.Call
	t := &targets{places: c.Gate.Paths, findings: c.All(), only: !call.Opaque}
	for _, a := range call.Actions {
		switch a.Kind {
		case action.Write:
			t.name(t.places.Resolve(c.Gate.Abs(cmp.Or(a.Dir, c.Gate.Session.Dir), a.Text), true), true)
		case action.Shell, action.Code:
			t.only = false
		}
	}
	for _, report := range call.Reports {
		for i := range report.Effects {
			if e := &report.Effects[i]; e.Kind.Changes() && e.Place == programs.Here && !e.Dormant && !isFleeting(e.Real) && !t.isPlainMove(report, e) {
				t.effect(ctx, report, e)
			}
		}
		t.checkGitVariables(report)
	}
	t.losses(ctx)
	return t
}

func isFleeting(name string) bool {
	return strings.Contains(name, word.Fresh) || word.Below(name, "/proc") || word.Below(name, "/sys") || word.Below(name, "/dev") && !word.Below(name, "/dev/shm")
}

func (t *targets) inProject(name string) bool {
	return t.places.IsProject(name) || t.places.InProject(name) || word.Within(name, t.places.Project)
}

func (t *targets) name(name string, isVictim bool) {
	if !word.IsLiteral(name) || !path.IsAbs(name) {
		return
	}
	if t.named = append(t.named, name); isVictim {
		t.victims = append(t.victims, name)
	}
}

// isPlainMove reports whether an effect is half of a command that only gives a folder outside the project a new name.
func (t *targets) isPlainMove(report *shell.Report, e *shell.Effect) bool {
	if len(report.Effects) != 2 || report.Effects[0].Kind != programs.MoveAway || e.Kind != programs.MoveAway && e.Kind != programs.Overwrite {
		return false
	}
	from, to := report.Effects[0].Real, report.Effects[1].Real
	return isFolder(from) && word.IsLiteral(to) && !exists(to) && !t.inProject(from) && !t.inProject(to)
}

func (t *targets) effect(ctx context.Context, report *shell.Report, e *shell.Effect) {
	destroys := e.Kind != programs.MoveAway && e.Kind != programs.Append
	switch {
	case e.Kind == programs.Create && e.LinkTo.Text == "" && t.inProject(e.Real):
		t.name(e.Real, false)
	case e.Kind == programs.Permit, e.Kind == programs.Create && e.LinkTo.Text == "":
	case e.Kind == programs.Delete && e.Call != nil && (e.Call.Name == "rsync" || e.Call.Name == "find"): // see losses
	case word.HasHole(e.Real), e.Bulk && e.Target.Origin&word.Listing != 0 && e.Kind != programs.MoveAway:
		t.unnamed(report, e, destroys)
	default:
		if destroys && report.Shifting && passesMoved(report, e) {
			t.doubt = "the command moves a folder that " + word.Show(e.Real) + " leads through"
		}
		for _, name := range matches(ctx, e) {
			t.match(e, name, destroys)
		}
	}
}

// unnamed takes an effect on files whose names are not known. Those of a listing lie below its folder; any other may be anywhere.
func (t *targets) unnamed(report *shell.Report, e *shell.Effect, destroys bool) {
	switch isListed := e.Target.Origin&word.Listing != 0 && path.IsAbs(e.Real) && !slices.ContainsFunc(report.Calls, followsLinks); {
	case !destroys:
	case isListed && t.inProject(word.FixedPart(e.Real)):
		t.listed = append(t.listed, e)
	case isListed && e.Kind == programs.Delete && e.Call != nil && e.Call.Via != nil && e.Call.Via.Name == "find": // see losses
	case t.places.Project == "":
		t.doubt = word.Show(e.Real) + " is not known until the command runs"
	default:
		t.doubt = "its targets are not known until it runs, and only those in the project are kept"
	}
}

func followsLinks(call *shell.Call) bool {
	return getopt.Listed("find bfs fd fdfind", call.Name) && slices.ContainsFunc(call.Args(), func(arg word.Word) bool { return getopt.Listed("-L -H -follow --follow", arg.Text) })
}

// passesMoved reports whether a path leads through what the command moves, which may hold a link.
func passesMoved(report *shell.Report, e *shell.Effect) bool {
	return slices.ContainsFunc(report.Effects, func(moved shell.Effect) bool {
		return moved.Kind == programs.Overwrite && moved.Replaces && strings.HasPrefix(e.Spelled, moved.Path+"/")
	})
}

// matches expands an effect's path. Where a pattern is copied into a folder, its source says which names it has.
func matches(ctx context.Context, e *shell.Effect) []string {
	switch source := e.Content.File; {
	case word.IsLiteral(e.Real):
		return []string{e.Real}
	case e.Kind == programs.Overwrite && source != "" && !word.HasHole(source) && word.Base(source) == word.Base(e.Real) && word.IsLiteral(path.Dir(e.Real)):
		names := preview.Expand(ctx, source, false)
		for i, name := range names {
			names[i] = path.Join(path.Dir(e.Real), path.Base(name))
		}
		return names
	}
	return preview.Expand(ctx, e.Spelled, !e.Replaces)
}

func (t *targets) match(e *shell.Effect, name string, destroys bool) {
	const mostAppended = 1 << 20
	info, err := os.Lstat(name)
	merges := e.Kind == programs.Overwrite && e.Tree && err == nil && info.IsDir()
	switch {
	case t.inProject(name):
		if !merges || !e.Narrowed { // an archive does not say which files it replaces
			t.name(name, destroys && !merges)
		}
	case merges && word.IsLiteral(e.Real):
		if !t.places.InTemp(name) && name != "/tmp" && !e.Replaces && !isEmpty(name) {
			t.doubt = "which files it replaces in " + name + " is not known"
		}
	case err != nil && (e.Tree && !e.Replaces || t.places.InTemp(name) && !e.Replaces): // a copy, where nothing is lost
	case err == nil && e.Kind == programs.Append && info.Size() > mostAppended:
	default:
		t.name(name, destroys)
		t.strays = t.strays || (e.Kind == programs.Delete || e.Kind == programs.Erase) && err == nil && !t.places.InTemp(name)
	}
}

// losses takes what only a search, a comparison of folders or git can name.
func (t *targets) losses(ctx context.Context) {
	var searched []action.Loss
	for _, f := range t.findings {
		for _, loss := range f.Losses {
			if loss.Kind == action.Git {
				t.git(&loss, &f)
			} else if loss.Argv != nil {
				searched = append(searched, loss)
			}
		}
	}
	victims, doubt := preview.Victims(ctx, searched)
	for _, name := range victims {
		t.name(name, true)
		t.strays = t.strays || !t.inProject(name) && !t.places.InTemp(name)
	}
	if doubt != "" && slices.ContainsFunc(t.findings, func(f action.Finding) bool {
		return len(f.Losses) > 0 && slices.ContainsFunc(f.Patterns, func(name string) bool { return f.Harm != "" && !t.inProject(name) })
	}) {
		t.doubt = doubt
	}
}

// git names the whole of a repository that is not the project's.
func (t *targets) git(loss *action.Loss, f *action.Finding) {
	global, dir := programs.GitOptions(loss.Argv), loss.Dir
	for _, step := range global.Values("-C") {
		dir = word.Abs(dir, step.Text)
	}
	if global.Operand(0) == "push" {
		return
	}
	if global.Has("--git-dir --work-tree") || !word.IsLiteral(dir) {
		t.doubt = "which repository git works on is not known"
		return
	}
	places := []string{dir}
	if global.Operand(0) == "worktree" {
		places = append(places, f.Patterns...)
	}
	for _, place := range places {
		if place = t.places.Resolve(place, true); t.inProject(place) {
			continue
		}
		if root := paths.FindProject(place, t.places.Home); exists(root + "/.git") {
			t.name(root, false)
		} else {
			t.doubt = "which repository git works on is not known"
		}
		t.strays = t.strays || !t.places.InTemp(place)
	}
}

func (t *targets) checkGitVariables(report *shell.Report) {
	for _, call := range report.Calls {
		for _, arg := range call.Argv {
			if name, _, assigns := strings.Cut(arg.Text, "="); assigns && preview.RedirectsGit(name) {
				t.doubt = name + " may change what git destroys"
			}
		}
	}
}

// reaches reports whether something that the call destroys takes in a folder.
func (t *targets) reaches(dir string) bool {
	return slices.ContainsFunc(t.findings, func(f action.Finding) bool {
		return len(f.Losses) > 0 && slices.ContainsFunc(f.Patterns, func(name string) bool { return word.IsLiteral(name) && word.Within(dir, name) })
	})
}

// lackedBy returns the victims that a checkpoint does not hold, and why. A temporary one only gives a reason.
func (t *targets) lackedBy(ctx context.Context, taken *checkpoint.Checkpoint) (lacking []string, why string) {
	if len(taken.Unkept) == 0 {
		return nil, ""
	}
	var discarded []action.Loss
	for _, f := range t.findings {
		discarded = append(discarded, slices.DeleteFunc(slices.Clone(f.Losses), func(loss action.Loss) bool { return loss.Kind != action.Git })...)
	}
	victims, _ := preview.Victims(ctx, discarded) // a doubt is about which files of the checkpoint go
	victims = append(victims, t.victims...)
	for _, gap := range taken.Unkept {
		if slices.ContainsFunc(victims, func(name string) bool { return word.Within(gap.Path, name) || word.Within(name, gap.Path) }) ||
			slices.ContainsFunc(t.listed, func(e *shell.Effect) bool { return mayList(e, gap.Path) }) {
			if why = cmp.Or(why, gap.Path+" is not kept: "+gap.Why); !t.places.InTemp(gap.Path) {
				lacking = append(lacking, gap.Path)
			}
		}
	}
	return lacking, why
}

func mayList(e *shell.Effect, name string) bool {
	pattern := word.Base(e.Real)
	return word.Within(name, word.FixedPart(e.Real)) && (e.Tree || word.HasHole(pattern) || word.MatchName(pattern, word.Base(name)))
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func isFolder(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}
