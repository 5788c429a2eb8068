package sandbox

import (
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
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
