package preview

import (
	"context"
	"os"
	"path"
	"path/filepath"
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
	ByGit     bool // git is sure to write there
}

// Threats returns what a command would do to some folders, which a sandbox may keep read-only.
func Threats(ctx context.Context, report *shell.Report, findings []action.Finding, dirs []string, readOnly bool) (threats []Threat) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for _, dir := range dirs {
		threats = append(threats, effectThreats(report, dir)...)
		for i := 0; i < len(findings) && ctx.Err() == nil; i++ {
			threats = append(threats, searchThreats(ctx, &findings[i], dir)...)
		}
		for _, call := range report.Calls {
			if call.Name == "git" && call.Place == programs.Here && !call.Dormant && ctx.Err() == nil {
				threats = append(threats, gitThreats(ctx, call, dir, readOnly)...)
			}
		}
		if ctx.Err() != nil {
			return append(threats, Threat{Dir: dir, How: "there was no time to see whether it leaves alone", InPassing: true})
		}
	}
	return threats
}

func effectThreats(report *shell.Report, dir string) (threats []Threat) {
	var copier *shell.Call // one call has an effect for each of its sources
	for i := range report.Effects {
		switch e := &report.Effects[i]; {
		case e.Place != programs.Here || e.Dormant:
		case takesAlong(e, dir):
			threats = append(threats, Threat{Dir: dir, How: "removes a folder that holds", Span: e.Span, Whole: true})
		case mayBeListed(e, dir):
			threats = append(threats, Threat{Dir: dir, How: "the names that " + e.Call.Name + " is given may lead into", Span: e.Span, InPassing: true})
		case e.Call != copier && writesInto(e, dir):
			if copier = e.Call; bringsFiles(e, dir) {
				threats = append(threats, Threat{Dir: dir, How: e.Call.Name + " would write over", Span: e.Span})
			}
		}
	}
	return threats
}

// mayBeListed reports whether an effect on the names that another program lists can change a YAML file in dir.
func mayBeListed(e *shell.Effect, dir string) bool {
	if e.Call == nil || e.Target.Origin&word.Listing == 0 || !word.Below(dir, word.FixedPart(e.Real)) {
		return false
	}
	byFind := e.Call.Name == "find" || e.Call.Via != nil && e.Call.Via.Name == "find"
	if !strings.Contains(e.Real, word.Some) && word.Base(e.Real) != word.Star { // the star is all that a search finds
		return false
	}
	files, _ := filepath.Glob(dir + "/*/*.yaml") // the pattern is well formed, unless the folder's name spoils it
	files = append(files, dir+"/config.yaml")
	files = slices.DeleteFunc(files, func(name string) bool { return !word.Match(word.Base(e.Real), path.Base(name)) })
	switch e.Kind {
	case programs.Edit:
		return getopt.Listed("sed gsed perl", e.Call.Name) && slices.ContainsFunc(files, func(name string) bool { return mayEdit(e.Call, paths.ReadSettings(name)) })
	case programs.Delete:
		return len(files) > 0 && !byFind // a search is followed exactly
	}
	return len(files) > 0 && (e.Kind == programs.Erase || e.Kind == programs.Overwrite || e.Kind == programs.MoveAway)
}

// mayEdit is false if each command of a script is a substitution, or a delete, of something that a text lacks.
func mayEdit(call *shell.Call, text string) bool {
	args := getopt.Spec{Values: "-e --expression"}.Parse(call.Args())
	scripts := args.Values("-e --expression")
	if len(scripts) == 0 {
		scripts = slices.DeleteFunc(slices.Clone(args.Operands), func(operand word.Word) bool { return operand.Text == "" })
		scripts = scripts[:min(1, len(scripts))]
	}
	for _, script := range scripts {
		for command := range strings.FieldsFuncSeq(word.Unglob(script.Text), func(r rune) bool { return r == ';' || r == '\n' }) {
			if needed := neededBy(strings.TrimSpace(command)); !word.IsLiteral(needed) || strings.Contains(strings.ToLower(text), strings.ToLower(needed)) {
				return true
			}
		}
	}
	return len(scripts) == 0
}

// neededBy returns the text without which s/…/…/ or /…/d does nothing, or "".
func neededBy(command string) string {
	rest, substitutes := strings.CutPrefix(command, "s")
	if rest == "" || !substitutes && (rest[0] != '/' || !strings.HasSuffix(rest, "/d")) {
		return ""
	}
	pattern, _, _ := strings.Cut(rest[1:], rest[:1])
	if strings.Contains(pattern, "|") {
		return ""
	}
	for _, anchor := range [...]string{"^", `\b`, `\<`} {
		pattern = strings.TrimPrefix(pattern, anchor)
	}
	if end := strings.IndexAny(pattern, `\.[(*?+{$`); end >= 0 {
		return pattern[:max(0, end-1)] // the last one may be optional
	}
	return pattern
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

func writesInto(e *shell.Effect, dir string) bool {
	return e.Kind == programs.Overwrite && e.Tree && e.Call != nil && word.IsLiteral(e.Real) && word.Below(dir, e.Real)
}

// bringsFiles reports whether a write to a folder above dir has files for dir: from a copy of it, or in a patch.
func bringsFiles(e *shell.Effect, dir string) bool {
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
	w.Skip = func(folder string) bool { return !word.Within(dir, folder) && !word.Within(folder, dir) }
	_ = w.Walk(ctx, losses) // the caller sees that the time is up
	return threats
}

func namesFolder(args []word.Word, dir string) bool {
	return slices.ContainsFunc(args, func(arg word.Word) bool {
		parts := strings.FieldsFunc(word.Lower(arg.Text), func(r rune) bool { return r == '/' || r == ':' || r == ',' || r == ')' })
		excludes := strings.HasPrefix(arg.Text, ":!") || strings.HasPrefix(arg.Text, ":^") || strings.Contains(arg.Text, "(exclude")
		return !excludes && slices.Contains(parts, path.Base(dir))
	})
}
