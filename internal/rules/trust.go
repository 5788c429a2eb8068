package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// trusts reports whether a script was put there by a person or a package
// manager: it is installed, or committed as it stands.
func (j *judge) trusts(site *shell.Site) bool {
	script := site.Script
	if script.Written {
		return false
	}
	trusted, known := j.trusted[script.Path]
	if !known {
		trusted = script.Foreign || isInstalled(site, script.Path) || gitrepo.IsCommitted(script.Path, script.Content)
		if j.trusted == nil {
			j.trusted = map[string]bool{}
		}
		j.trusted[script.Path] = trusted
	}
	return trusted
}

// reportsWhenTrusted reports whether a match counts even in a trusted script:
// the floor, and destruction that is plainly aimed outside the project.
func reportsWhenTrusted(r *Rule, site *shell.Site, m *match) bool {
	switch {
	case site.Dormant || m.maybe || r.gap == shell.OverLimit:
		return false
	case r.gap == shell.ForkBomb:
		return !site.Conditional // recursion that has a way out is ordinary
	case r.Floor || r.Traits.Has(action.LeavesSandbox):
		return true
	case r.Traits.Has(action.EvenIfTrusted):
		// A database or a cloud is outside the project too. A branch may be for another use of the script.
		return !isInstalled(site, site.Script.Path) && (!site.Conditional || word.Base(site.Script.Path) == "package.json")
	case m.harm != action.Deletes && m.loss == nil:
		return false
	}
	return slices.ContainsFunc(m.targets, func(target string) bool {
		return !word.Within(target, site.Paths.Project) && !site.Paths.InProject(target) && !site.Paths.InTemp(target) &&
			!strings.Contains(target, word.Fresh)
	})
}

func isInstalled(site *shell.Site, path string) bool {
	if site.IsSystemProgram(path) {
		return true
	}
	for _, dir := range [...]string{
		"/node_modules/", "/site-packages/", "/dist-packages/", "/vendor/bin/", "/vendor/bundle/", "/gems/", "/.nvm/", "/.pyenv/",
		"/.rbenv/", "/.rvm/", "/.cargo/env", "/.cargo/bin/", "/.sdkman/", "/.asdf/", "/.oh-my-zsh/", "/.local/share/", "/etc/profile.d/",
		"/miniconda3/", "/anaconda3/", "/miniforge3/", "/google-cloud-sdk/", "/homebrew/", "/.linuxbrew/",
	} {
		if strings.Contains(path, dir) {
			return true
		}
	}
	return inVirtualEnvironment(path) || isStartupFile(path)
}

func inVirtualEnvironment(path string) bool {
	dir, _, ok := strings.Cut(path, "/bin/")
	return ok && exists(dir+"/pyvenv.cfg")
}

// isStartupFile knows the files that every new shell runs anyway, and that cannot be changed unasked.
func isStartupFile(path string) bool {
	dir, base := path[:len(path)-len(word.Base(path))], word.Base(path)
	inHome := dir == "/root/" || strings.Count(dir, "/") == 3 && (strings.HasPrefix(dir, "/home/") || strings.HasPrefix(dir, "/Users/"))
	return inHome && slices.Contains([]string{".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".bash_aliases"}, base)
}
