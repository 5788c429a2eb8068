package preview

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Threat is a way in which a command would change a folder that it does not name.
type Threat struct {
	Dir   string
	How   string // ready for the folder's name to follow
	Span  word.Span
	Whole bool // all that the folder is in goes with it
	// InPassing says that the command is after something else, or that it may leave the folder alone.
	InPassing bool
}

// Threats returns what a command would do to some folders.
func Threats(ctx context.Context, report *shell.Report, findings []action.Finding, dirs []string) (threats []Threat) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for _, dir := range dirs {
		for i := range report.Effects {
			switch e := &report.Effects[i]; {
			case e.Place != programs.Here || e.Dormant:
			case takesAlong(e, dir):
				threats = append(threats, Threat{Dir: dir, How: "removes a folder that holds", Span: e.Span, Whole: true})
			case copiesOver(e, dir):
				threats = append(threats, Threat{Dir: dir, How: e.Call.Name + " would write over", Span: e.Span})
			}
		}
		for i := range findings {
			threats = append(threats, searchThreats(ctx, &findings[i], dir)...)
		}
		for _, call := range report.Calls {
			if call.Name == "git" && call.Place == programs.Here && !call.Dormant {
				threats = append(threats, gitThreats(ctx, call, dir)...)
			}
		}
	}
	return threats
}

// takesAlong reports whether an effect removes a whole folder above dir.
func takesAlong(e *shell.Effect, dir string) bool {
	if e.Narrowed || word.HasHole(e.Real) || e.Kind != programs.MoveAway && (e.Kind != programs.Delete || !e.Tree) || e.Call != nil && e.Call.Name == "rsync" {
		return false
	}
	for above := path.Dir(dir); above != "/"; above = path.Dir(above) {
		if rest, ok := word.CutPath(e.Real, above); ok && rest == "" {
			return true
		}
	}
	return false
}

// copiesOver reports whether an effect on a folder above dir brings files for dir: from a copy of it, or in a patch.
func copiesOver(e *shell.Effect, dir string) bool {
	if e.Kind != programs.Overwrite || !e.Tree || e.Call == nil || !word.IsLiteral(e.Real) || !word.Below(dir, e.Real) {
		return false
	}
	return patches(e.Call, dir) || getopt.Listed("cp rsync", e.Call.Name) && slices.ContainsFunc(e.Call.Args(), func(arg word.Word) bool {
		source := word.Abs(e.Call.Dir, arg.Text)
		_, err := os.Lstat(source + dir[len(e.Real):])
		return err == nil && source != e.Real && !strings.HasPrefix(arg.Text, "-")
	})
}

// patches reports whether a call is given a patch, on its input or in a file, that changes a folder of dir's name.
func patches(call *shell.Call, dir string) bool {
	if call.Name != "patch" && call.Name != "git" {
		return false
	}
	texts := []string{call.Stdin.Text, paths.ReadSettings(call.Stdin.File)}
	for _, arg := range call.Args() {
		texts = append(texts, paths.ReadSettings(word.Abs(call.Dir, strings.TrimPrefix(arg.Text, "--input="))))
	}
	for line := range strings.Lines(strings.Join(texts, "\n")) {
		isHeader := strings.HasPrefix(line, "diff --git ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")
		if isHeader && strings.Contains(line, path.Base(dir)+"/") {
			return true
		}
	}
	return false
}

// searchThreats looks among what find, rsync or git is known to destroy.
func searchThreats(ctx context.Context, f *action.Finding, dir string) (threats []Threat) {
	losses := slices.DeleteFunc(slices.Clone(f.Losses), func(loss action.Loss) bool { return loss.Argv == nil && !loss.Listed })
	if len(losses) == 0 {
		return nil
	}
	threat := Threat{Dir: dir, How: f.Program + " would change", Span: f.Span, InPassing: true}
	w := Walker{Visit: func(v Victim) {
		if word.Within(v.Path, dir) {
			threats = []Threat{threat}
			threats[0].InPassing = v.Odds != Certain || losses[0].Kind == action.Git && f.Harm == action.Discards
		}
	}}
	if w.Walk(ctx, losses) != nil && threats == nil {
		threat.How = "there was no time to see whether it leaves alone"
		return []Threat{threat}
	}
	return threats
}

func namesFolder(args []word.Word, dir string) bool {
	return slices.ContainsFunc(args, func(arg word.Word) bool {
		parts := strings.FieldsFunc(word.Lower(arg.Text), func(r rune) bool { return r == '/' || r == ':' || r == ',' || r == ')' })
		excludes := strings.HasPrefix(arg.Text, ":!") || strings.HasPrefix(arg.Text, ":^") || strings.Contains(arg.Text, "(exclude")
		return !excludes && slices.Contains(parts, path.Base(dir))
	})
}
