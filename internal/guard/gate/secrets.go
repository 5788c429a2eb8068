package gate

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/secrets"
)

// knownSecrets is every value that a gate has seen. One that has left its file is still a secret.
type knownSecrets struct {
	mu       sync.Mutex
	seen     map[secrets.Value]bool
	redactor *secrets.Redactor
	searched time.Time
	found    []string // the project's secret files, as of then
}

// searchLasts spares the many texts of one moment a search each. A new call ends it early.
const searchLasts = time.Second

func (k *knownSecrets) expire() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.searched = time.Time{}
}

// learn returns a redactor that knows these files' values, and all earlier ones.
func (g *Gate) learn(files []string) *secrets.Redactor {
	k := &g.known
	k.mu.Lock()
	defer k.mu.Unlock()
	var values []secrets.Value
	if k.seen == nil {
		k.seen, k.redactor, values = map[secrets.Value]bool{}, secrets.New(), g.Config.SecretValues()
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		held, _ := secrets.ReadFile(file) // MasksFile says so
		values = append(values, held...)
	}
	k.redactor = k.redactor.With(slices.DeleteFunc(values, func(v secrets.Value) bool {
		wasSeen := k.seen[v]
		k.seen[v] = true
		return wasSeen
	})...)
	return k.redactor
}

// projectFiles returns the project's secret files, and whether it has searched for them anew.
func (g *Gate) projectFiles() (files []string, fresh bool) {
	k := &g.known
	k.mu.Lock()
	defer k.mu.Unlock()
	if fresh = time.Since(k.searched) > searchLasts; fresh && g.Session.Place == nil {
		k.found = g.filesAbove(g.Session.Dir, g.Paths.Project)
		if g.Paths.Project != "" {
			k.found = append(k.found, secrets.FilesBelow(g.Paths.Project)...)
		}
		k.searched = time.Now()
	}
	return slices.Clone(k.found), fresh
}

// filesAbove returns the secret files in a folder, and in those between it and the project's. It leaves out the folder skip.
func (g *Gate) filesAbove(dir, skip string) []string {
	var files []string
	for ; g.Session.Place == nil && dir != "" && dir != skip; dir = filepath.Dir(dir) {
		if files = append(files, secrets.FilesIn(dir)...); g.Paths.Project == "" || !word.Below(dir, g.Paths.Project) {
			break
		}
	}
	return files
}

// Secrets masks secrets whatever the settings say, as for a log or a third party: known shapes,
// and the values in the settings, the environment and the project's secret files.
func (g *Gate) Secrets() *secrets.Redactor {
	if files, fresh := g.projectFiles(); fresh {
		return g.learn(files)
	}
	return g.learn(nil)
}

// Redactor masks secrets in what a model or a chat is shown. It is nil if the user has switched that off.
func (g *Gate) Redactor() *secrets.Redactor {
	if !g.Config.Security.RedactSecrets {
		return nil
	}
	return g.Secrets()
}

// RedactorFor is the [Gate.Redactor] for what one call gives back: it also knows the secret files
// that the call names, wherever they are. The call need not have been decided on.
func (g *Gate) RedactorFor(call *action.Call) *secrets.Redactor {
	if !g.Config.Security.RedactSecrets {
		return nil
	}
	g.known.expire()
	files, _ := g.projectFiles()
	named, quotes := g.namedFiles(call)
	redactor := g.learn(append(files, named...))
	switch {
	case quotes: // the file may be on another machine, or gone by now
		return redactor.In(secrets.EnvFile)
	case !call.Opaque && len(call.Actions) > 0 && !slices.ContainsFunc(call.Actions, isNoFileAction):
		return redactor.In(secrets.Source)
	}
	return redactor
}

func isNoFileAction(a action.Action) bool {
	return a.Kind == action.Shell || a.Kind == action.Code || a.Kind == action.Fetch || a.Kind == action.Connect
}

// namedFiles returns the secret files that a call names or runs beside, and whether its output may quote one.
func (g *Gate) namedFiles(call *action.Call) (files []string, quotes bool) {
	add := func(path, resolved string) bool {
		matched, isSecret := secretFilesAt(path)
		if !isSecret && resolved != path {
			matched, isSecret = secretFilesAt(resolved)
		}
		if g.Session.Place == nil {
			files = append(files, matched...)
		}
		return isSecret
	}
	for _, a := range call.Actions {
		dir := cmp.Or(a.Dir, g.Session.Dir)
		if dir != g.Session.Dir {
			files = append(files, g.filesAbove(dir, g.Paths.Project)...)
		}
		if path := g.Abs(dir, a.Text); !isNoFileAction(a) && add(path, g.Paths.Resolve(path, true)) {
			quotes = true
		}
	}
	for _, report := range g.reports(call) {
		for _, e := range report.Effects {
			isLoaded := e.Call != nil && (e.Call.Name == "source" || e.Call.Name == ".")
			if e.Kind.OnFile() && add(e.Path, e.Real) && e.Kind == programs.Read && !isLoaded {
				quotes = true
			}
		}
	}
	return files, quotes
}

// secretFilesAt returns the secret files that a path, which may be a pattern, stands for.
func secretFilesAt(path string) (files []string, isSecret bool) {
	base := word.Base(path)
	if word.IsLiteral(path) || word.HasHole(path) {
		if isSecret = secrets.IsSecretFile(base); isSecret && word.IsLiteral(path) {
			files = []string{path}
		}
		return files, isSecret
	}
	isSecret = secrets.IsSecretFile(word.Unglob(base)) || word.MatchName(base, ".env")
	if isSecret || word.HasGlob(base) && !word.HasGlob(filepath.Dir(path)) {
		files, _ = filepath.Glob(word.Unglob(path)) // a bad pattern names no file
		files = slices.DeleteFunc(files, func(file string) bool {
			return !secrets.IsSecretFile(filepath.Base(file)) || !word.MatchName(base, filepath.Base(file))
		})
	}
	return files, isSecret || len(files) > 0
}

// reports returns the analysis of a call's commands and programs.
func (g *Gate) reports(call *action.Call) []*shell.Report {
	if call.Reports != nil {
		return call.Reports
	}
	var reports []*shell.Report
	for _, a := range call.Actions {
		machine := &shell.Machine{Dir: cmp.Or(a.Dir, g.Session.Dir), Paths: g.Paths, Vars: g.vars, Earlier: a.Earlier, Zsh: a.Zsh}
		switch a.Kind {
		case action.Shell:
			reports = append(reports, shell.Analyze(a.Text, machine))
		case action.Code:
			reports = append(reports, shell.AnalyzeCode(cmp.Or(a.Language, inline.Python), a.Text, machine))
		}
	}
	return reports
}

// MasksFile reports whether the values in a secret file are sure to be masked in what a call gives back, whole or
// encoded. They are not if the call may remove them first, since a hook reads the file only afterwards.
func (g *Gate) MasksFile(call *action.Call, path string) bool {
	if !call.Masked || !g.Config.Security.RedactSecrets || g.Session.Place != nil {
		return false
	}
	resolved := paths.Resolve(path, true)
	isIt := func(file string) bool { return file == path || paths.Resolve(file, true) == resolved }
	if named, _ := g.namedFiles(call); !slices.ContainsFunc(named, isIt) {
		files, fresh := g.projectFiles()
		if fresh {
			g.learn(files)
		}
		if !slices.ContainsFunc(files, isIt) {
			return false
		}
	}
	_, isRead := secrets.ReadFile(path)
	return isRead && !slices.ContainsFunc(g.reports(call), func(report *shell.Report) bool {
		return slices.ContainsFunc(report.Effects, func(e shell.Effect) bool {
			rest, reaches := word.CutPath(e.Real, resolved)
			return e.Kind.Changes() && e.Kind != programs.Append && e.Kind != programs.Permit && e.Kind != programs.Create &&
				(reaches && rest == "" || e.Path == path || word.Below(resolved, e.Real))
		})
	})
}

// SecretVariables returns the names of the variables in the agent's environment that hold a secret.
func (g *Gate) SecretVariables() []string {
	var names []string
	for _, v := range secrets.InEnvironment(g.Config.Env.All()) {
		names = append(names, v.Name)
	}
	return slices.Compact(names)
}

// MasksVariable reports whether the secret in a variable of the agent's environment is sure to be masked in what a call gives back.
func (g *Gate) MasksVariable(call *action.Call, name string) bool {
	value, isSet := g.Config.Env.Lookup(name)
	return call.Masked && g.Config.Security.RedactSecrets && isSet &&
		!slices.ContainsFunc(secrets.InEnvironment([]string{name + "=" + value}), func(v secrets.Value) bool { return v.Lead != "" })
}
