package paths

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/setting"
)

// PolicyFolder holds a project's own policy.
const PolicyFolder = ".herma"

// FindProject returns the project of a session that starts in dir: the git
// root, else dir itself, but never the root folder or a home.
func FindProject(dir, home string) string {
	for root := dir; mayBeProject(root, home) && path.IsAbs(root); root = path.Dir(root) {
		if _, err := os.Lstat(root + "/.git"); err == nil {
			return root
		}
	}
	if mayBeProject(dir, home) {
		return dir
	}
	return ""
}

func mayBeProject(dir, home string) bool {
	rest, inHome := cutAnyHome(fold(dir))
	return dir != "/" && !word.Within(home, dir) && (!inHome || rest != "") && !IsSystemDir(dir)
}

// FindPolicies returns the policy folders that hold in dir, the outermost first. It looks past the top of a repository,
// so that making a new one escapes nothing, and for a linked work tree in the main one too.
// It stops short of the folders that hold known, which may be "".
func FindPolicies(dir, home, known string) (found []setting.PolicyDir) {
	if !path.IsAbs(dir) {
		return nil
	}
	dir = Resolve(dir, true)
	for root := dir; mayBeProject(root, home) && !word.Within(known, root); root = path.Dir(root) {
		if holdsPolicy(root) {
			found = append(found, setting.PolicyDir{Dir: root + "/" + PolicyFolder, Root: root, Project: Identify(root, home)})
		}
		if main := mainWorkTree(root); main != "" {
			for below := dir; word.Within(below, root); below = path.Dir(below) {
				if twin := main + below[len(root):]; holdsPolicy(twin) {
					found = append(found, setting.PolicyDir{Dir: twin + "/" + PolicyFolder, Root: below, Project: twin})
				}
			}
		}
	}
	slices.Reverse(found)
	return found
}

// holdsPolicy passes over a folder such as /tmp, where any user could leave one.
func holdsPolicy(dir string) bool {
	if info, err := os.Lstat(dir + "/" + PolicyFolder); err != nil || info.Mode().IsRegular() {
		return false
	}
	info, err := os.Stat(dir)
	return err != nil || info.Mode()&fs.ModeSticky == 0
}

// Identify names a folder of a project so that the name is the same in all of its work trees, and through any link.
func Identify(dir, home string) string {
	dir = Resolve(dir, true)
	if top := FindProject(dir, home); top != "" {
		if main := mainWorkTree(top); main != "" {
			return main + dir[len(top):]
		}
	}
	return dir
}

// mainWorkTree returns the one that top was added to, or "". That one has to know of it, or any folder could claim its grants.
func mainWorkTree(top string) string {
	pointer, linked := strings.CutPrefix(ReadSettings(top+"/.git"), "gitdir:")
	if !linked {
		return ""
	}
	gitDir := Resolve(word.Abs(top, strings.TrimSpace(pointer)), true)
	main, isWorkTree := strings.CutSuffix(path.Dir(gitDir), "/.git/worktrees")
	if !isWorkTree || Resolve(word.Abs(gitDir, strings.TrimSpace(ReadSettings(gitDir+"/gitdir"))), true) != top+"/.git" {
		return ""
	}
	return main
}

// isPolicy reports whether a folded path is in a policy folder. A pattern counts only if it matches one that is there.
func (p *Policy) isPolicy(name string) bool {
	if _, rest, ok := strings.Cut(name, "/"+PolicyFolder); ok && (rest == "" || rest[0] == '/' || p.isPolicy(rest)) {
		return true
	}
	return len(p.Policies) > 0 && word.HasGlob(name) && !word.HasHole(name) && slices.ContainsFunc(p.Policies, func(dir string) bool {
		_, ok := word.CutPath(name, fold(dir))
		return ok
	})
}

// Is reports whether a resolved path is of a class in its own right, even where the settings protect it too.
func (p *Policy) Is(name string, class Class) bool {
	found := p.ClassifyResolved(name)
	if found == UserProtected && class < found {
		options := p.Options
		options.Protected = nil
		found = New(options).ClassifyResolved(name)
	}
	return found == class
}
