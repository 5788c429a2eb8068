package sandbox

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/setting"
)

// repositoryElsewhere returns git's folder for a project that is a linked work tree or a submodule, or "".
// A command can rewrite the project's .git file, so the folder has to point back from where no command could have made it.
func (p *planner) repositoryElsewhere() string {
	follow := func(from, pointer string) string { return p.locate(word.Abs(from, strings.TrimSpace(pointer))).path }
	if p.policy.Project == "" {
		return ""
	}
	project := p.locate(p.policy.Project).path
	pointer, ok := strings.CutPrefix(paths.ReadSettings(project+"/.git"), "gitdir:")
	if !ok {
		return ""
	}
	gitDir := follow(project, pointer)
	if p.at(gitDir) == confine.Writable {
		return ""
	}
	if back := paths.ReadSettings(gitDir + "/gitdir"); path.Base(path.Dir(gitDir)) == "worktrees" && follow(gitDir, back) == project+"/.git" {
		return path.Dir(path.Dir(gitDir))
	}
	for line := range strings.Lines(paths.ReadSettings(gitDir + "/config")) {
		if key, back, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "worktree" && follow(gitDir, back) == project {
			return gitDir
		}
	}
	return ""
}

// WatchRepositories returns a watch that trusts nothing yet. Close it.
func (s *Sandbox) WatchRepositories() (*repos.Watch, error) {
	policy, files := s.options.Paths, disk{}
	from := repos.Baseline{Git: repos.Git{Program: s.trustedGit(), Scratch: s.runFolder()}, Strict: s.options.Tree != nil, Scope: map[string]bool{"/": true}}
	roots := slices.Clone(policy.SafeRoots)
	if policy.Project != "" {
		roots = append(roots, policy.Project)
		for _, name := range repos.Controls(policy.Project) {
			if path.Base(name) == "config" { // git replaces that, which detaches its mount
				roots = append(roots, path.Dir(name)) // a work tree can write its repository, wherever that is
			} else if files.locate(name).info != nil {
				from.Covered = append(from.Covered, paths.Resolve(name, false))
			}
		}
	}
	for _, name := range s.scratchFolders() {
		from.Scope[files.locate(name).path] = false
	}
	from.Scope[files.locate(policy.Home).path] = true
	if s.options.Level == setting.SandboxProtect {
		roots = append(roots, "/")
	}
	for _, name := range roots {
		root := files.locate(name).path
		from.Roots, from.Scope[root] = append(from.Roots, root), true
	}
	return repos.Open(from)
}

// runFolder is out of every command's reach, and the same for all profiles.
func (s *Sandbox) runFolder() string {
	homes := s.options.Paths.HermesHomes
	if len(homes) == 0 {
		return s.options.Paths.Home + "/.hermes/run"
	}
	return homes[min(1, len(homes)-1)] + "/run"
}

// scratchFolders are where tests and package managers make repositories, which no person works in.
func (s *Sandbox) scratchFolders() []string {
	names := slices.Concat(s.options.Paths.Temps(), s.options.Writable, []string{s.options.Paths.Home + "/.cache"})
	if s.options.Tree != nil {
		for _, swap := range s.options.Tree.Swaps {
			names = append(names, swap.Path)
		}
	}
	return names
}

// trustedGit finds one on PATH that is outside the folders that a command works in, or returns "".
func (s *Sandbox) trustedGit() string {
	policy := s.options.Paths
	writable := slices.Concat(s.scratchFolders(), policy.SafeRoots, []string{policy.Project})
	if s.options.Tree != nil {
		writable = append(writable, s.options.Tree.Writable...)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := exec.LookPath(dir + "/git")
		if err != nil || !path.IsAbs(program) {
			continue
		}
		program = paths.Resolve(program, true)
		if !slices.ContainsFunc(writable, func(dir string) bool { return dir != "" && word.Within(program, paths.Resolve(dir, true)) }) {
			return program
		}
	}
	return ""
}
