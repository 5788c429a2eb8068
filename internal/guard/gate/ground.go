package gate

import (
	"os"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/policy"
)

// workDir follows the options that amount to a cd.
func workDir(call *shell.Call) string {
	dir, args := call.Dir, call.Args()
	switch call.Name {
	case "git":
		global := programs.GitOptions(args)
		for _, next := range global.Values("-C --work-tree") {
			dir = word.Abs(dir, next.Text)
		}
	case "terraform", "tofu":
		if len(args) > 0 && strings.HasPrefix(args[0].Text, "-chdir=") {
			return word.Abs(dir, strings.TrimPrefix(args[0].Text, "-chdir="))
		}
	case "docker", "podman":
		if len(args) > 0 && args[0].Text == "compose" {
			return composeDir(dir, args[1:])
		}
	case "docker-compose", "podman-compose":
		return composeDir(dir, args)
	}
	return dir
}

// composeDir is the folder that Compose is given, or else that of its first file.
func composeDir(dir string, args []word.Word) string {
	global := getopt.Spec{Ordered: true, Values: "-f -p --file --project-name --project-directory --profile --env-file --ansi --progress --parallel"}.Parse(args)
	if given, ok := global.Value("--project-directory"); ok {
		return word.Abs(dir, given.Text)
	}
	if files := global.Values("-f --file"); len(files) > 0 {
		return word.Abs(dir, files[0].Text+"/..")
	}
	return dir
}

// locate says in which project each finding happens, so that what is allowed in one does not reach into another.
func (g *Gate) locate(findings []action.Finding, command *policy.Command) {
	type statement struct {
		span    word.Span
		program string
	}
	byDir, byStatement := map[string]action.Ground{}, map[statement]action.Ground{}
	at := func(dir string) action.Ground {
		if _, known := byDir[dir]; !known {
			byDir[dir] = g.Ground(dir)
		}
		return byDir[dir]
	}
	for i := range findings {
		f := &findings[i]
		key := statement{f.Span, f.Program}
		if _, known := byStatement[key]; !known {
			byStatement[key] = at(g.Session.Dir)
			for j, call := range callsOf(f, command) {
				ground := at(workDir(call))
				if j > 0 && ground.Project != byStatement[key].Project {
					ground = action.Ground{Dir: word.Hole}
				}
				byStatement[key] = ground
			}
		}
		f.Ground = byStatement[key]
	}
}

// callsOf returns the calls on this machine that a finding is about, or that start the one that it is about.
func callsOf(f *action.Finding, command *policy.Command) []*shell.Call {
	if command == nil {
		return nil
	}
	calls := slices.DeleteFunc(slices.Clone(command.Report.CallsAt(f.Span)), func(call *shell.Call) bool { return call.Place != programs.Here })
	if !slices.ContainsFunc(calls, func(call *shell.Call) bool { return call.Name == f.Program }) {
		return calls
	}
	return slices.DeleteFunc(calls, func(call *shell.Call) bool { return call.Name != f.Program })
}

// Ground returns the project that a folder is in. One that is in none, such as the home, counts as the session's.
func (g *Gate) Ground(dir string) action.Ground {
	home, start := g.Config.Home.User, g.Session.startDir()
	switch {
	case g.Session.Place != nil:
		dir = start
	case !word.IsLiteral(dir) && g.Paths.Project != "":
		return action.Ground{Dir: word.Hole}
	}
	own, top := paths.FindProject(start, home), paths.FindProject(dir, home)
	if top == "" || dir == "/tmp" || !word.IsLiteral(dir) {
		dir, top = start, own
	}
	if top == "" || dir == "" {
		return action.Ground{}
	}
	ground := action.Ground{Dir: paths.Identify(dir, home), Project: paths.Identify(top, home)}
	if _, err := os.Lstat(top + "/.git"); err == nil {
		ground.Repo = ground.Project
	}
	if own == "" {
		ground.Away = true
	} else if own = paths.Identify(own, home); ground.In(own) {
		ground.Project = own
	} else {
		ground.Away = true
	}
	return ground
}
