package repos

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/rooted"
)

// Control is a way in which a file can have git run something.
type Control uint8

// The kinds of control.
const (
	None     Control = iota
	Hook             // or the folder of hooks
	Settings         // which may name a program
	Detour           // it has git take its hooks and settings from another folder
)

// ControlOf returns what a path is to git, and the repository's folder that makes it so.
func ControlOf(name string, exists func(string) bool) (Control, string) {
	control := None
	switch word.Lower(path.Base(name)) {
	case "config", "config.worktree":
		control = Settings
	case "commondir":
		control = Detour
	}
	if control != None && IsRepository(path.Dir(name), exists) {
		return control, path.Dir(name)
	}
	for hooks := name; len(hooks) > 1 && !isInert(name); hooks = path.Dir(hooks) {
		if strings.EqualFold(path.Base(hooks), "hooks") && IsRepository(path.Dir(hooks), exists) {
			return Hook, path.Dir(hooks)
		}
	}
	return None, ""
}

// IsRepository reports whether a folder is git's own, by whatever name.
func IsRepository(dir string, exists func(string) bool) bool {
	return IsDotGit(dir) || exists(dir+"/HEAD") && (exists(dir+"/objects") || exists(dir+"/commondir"))
}

// IsDotGit reports whether git looks at a path for a work tree's repository. Some disks ignore case.
func IsDotGit(name string) bool { return strings.EqualFold(path.Base(name), ".git") }

// Completes reports whether a new name makes its folder a repository.
func Completes(name string, exists func(string) bool) bool {
	dir, withIt := path.Dir(name), func(other string) bool { return strings.EqualFold(other, name) || exists(other) }
	return isVital(name) && !IsRepository(dir, exists) && IsRepository(dir, withIt)
}

// isVital reports whether a name is one by which git knows its folder.
func isVital(name string) bool {
	return getopt.Listed("head objects commondir", word.Lower(path.Base(name)))
}

// PartOf returns the repository of which a path is a control or a vital name, or "".
func PartOf(name string, exists func(string) bool) string {
	if isVital(name) && IsRepository(path.Dir(name), exists) {
		return path.Dir(name)
	}
	_, gitDir := ControlOf(name, exists)
	return gitDir
}

func isInert(hook string) bool {
	base := path.Base(hook)
	isDraft := strings.HasPrefix(base, ".") && strings.Contains(base, ".sample.") // as rsync names one
	return strings.HasSuffix(base, ".sample") || isDraft || strings.Contains(base, rooted.AsideSuffix)
}

// Controls lists the paths, there or not, by which a work tree's repository can have something run.
func Controls(tree string) (names []string) {
	if paths.ReadSettings(tree+"/.git") != "" {
		names = append(names, tree+"/.git")
	}
	gitDir := GitDirOf(tree)
	if _, err := os.Stat(gitDir); err != nil {
		return names
	}
	named := namedBy(tree)
	for _, dir := range slices.Concat(named, []string{gitDir + "/hooks"}) {
		names = append(names, HooksBehind(dir)...)
	}
	return slices.Concat(names, named, controlsIn(gitDir))
}

// HooksBehind lists the scripts for which the hooks in a folder only stand in.
func HooksBehind(dir string) (names []string) {
	if strings.HasSuffix(dir, "/.husky/_") {
		return []string{path.Dir(dir)}
	}
	for _, entry := range list(dir) {
		if entry.Type() == os.ModeSymlink && !isInert(entry.Name()) {
			names = append(names, paths.Resolve(dir+"/"+entry.Name(), true))
		}
	}
	return names
}

// GitDirOf returns the folder that holds a work tree's settings.
func GitDirOf(tree string) string {
	gitDir := tree + "/.git"
	if pointer, ok := strings.CutPrefix(paths.ReadSettings(gitDir), "gitdir:"); ok {
		gitDir = path.Clean(word.Abs(tree, strings.TrimSpace(pointer)))
	}
	if common := paths.ReadSettings(gitDir + "/commondir"); common != "" {
		gitDir = path.Clean(word.Abs(gitDir, strings.TrimSpace(common)))
	}
	return gitDir
}

// namedBy lists the folder of hooks and the included files that a work tree's settings name.
func namedBy(tree string) []string {
	home, _ := os.UserHomeDir() // then git has none either
	named := paths.NamedByGit(home, tree, GitDirOf(tree)+"/config")
	return append(named.Hooks, named.Included...)
}

// controlsIn lists a repository's hooks and settings, with those of its work trees and submodules.
func controlsIn(gitDir string) []string {
	var names []string
	for _, name := range [...]string{"config", "config.worktree", "commondir", "hooks"} {
		names = append(names, gitDir+"/"+name)
	}
	for _, tree := range subfolders(gitDir + "/worktrees") {
		names = append(names, tree+"/commondir", tree+"/config.worktree")
	}
	for modules := subfolders(gitDir + "/modules"); len(modules) > 0; modules = modules[1:] {
		if _, err := os.Lstat(modules[0] + "/HEAD"); err == nil {
			names = append(names, controlsIn(modules[0])...)
		} else { // a submodule's name may hold slashes
			modules = append(modules, subfolders(modules[0])...)
		}
	}
	return names
}

func subfolders(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // then it has none
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, dir+"/"+entry.Name())
		}
	}
	return names
}
