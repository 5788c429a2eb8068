package gate

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/secrets"
)

// LosesSecret reports whether a change to a file puts a placeholder where a secret is.
func (g *Gate) LosesSecret(path, before, after string) bool {
	return secrets.CountPlaceholders(after) > 0 && g.Secrets().Overwritten(before, after, secrets.IsSecretFile(word.Base(path)))
}

// judgeWrittenPlaceholder refuses a file tool's write of what the model was shown in place of a secret.
func (a *analysis) judgeWrittenPlaceholder(path string) {
	if a.Kind != action.Write || a.Result == nil || secrets.CountPlaceholders(a.Content) == 0 {
		return
	}
	before := a.content(path)
	after, known := a.Result(before)
	if !known && (before == "" || !strings.HasPrefix(after, before) || after == before) {
		after = a.Content // a client may match more loosely, and so take the placeholder for the secret
	}
	a.refuseIfLost(path, before, after)
}

// judgeShellPlaceholders does the same for the files that a command or a program writes.
func (a *analysis) judgeShellPlaceholders(report *shell.Report) {
	for _, e := range report.Effects {
		if e.Kind != programs.Overwrite && e.Kind != programs.Append && e.Kind != programs.Edit || word.HasHole(e.Real) {
			continue
		}
		written := e.Content.Text
		switch {
		case e.Content.File != "" && secrets.IsSecretFile(word.Base(e.Real)):
			written = a.content(e.Content.File)
		case e.Kind == programs.Edit || !word.IsLiteral(written) && secrets.CountPlaceholders(written) == 0:
			written = editingText(&e, a.Text)
		}
		if secrets.CountPlaceholders(written) == 0 {
			continue
		}
		files, _ := secretFilesAt(e.Real)
		for _, path := range slices.Compact(append(files, word.Unglob(e.Real))) {
			if before := a.content(path); e.Kind == programs.Append {
				a.refuseIfLost(path, before, before+"\n"+written)
			} else {
				a.refuseIfLost(path, before, written)
			}
		}
	}
}

// editingText is where new content that is not known comes from: an editor's script, or else the whole command.
// An escaped placeholder is one that is searched for.
func editingText(e *shell.Effect, command string) string {
	if e.Kind == programs.Edit && e.Call != nil && slices.Contains([]string{"sed", "gsed", "perl"}, e.Call.Name) {
		command = word.Unglob(word.Join(e.Call.Args(), "\n").Text)
	}
	return strings.ReplaceAll(command, `\[`, "")
}

func (a *analysis) content(path string) string {
	if a.Session.Place != nil {
		return ""
	}
	return paths.ReadSettings(path)
}

func (a *analysis) refuseIfLost(path, before, after string) {
	resolved := a.Case.Paths.Resolve(path, true)
	if a.LosesSecret(path, before, after) || resolved != path && a.LosesSecret(resolved, before, after) {
		f := a.rules.Named("secret.placeholder-write").Finding("writes a placeholder over a real secret in " + resolved)
		f.Targets, f.Patterns, f.Harm = []string{resolved}, []string{resolved}, action.Writes
		a.Findings = append(a.Findings, f)
	}
}
