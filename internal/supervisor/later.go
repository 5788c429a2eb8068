package supervisor

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// inProject is what agents, editors and shells act on by themselves when they open a project.
var inProject = [...]string{
	".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".mcp.json",
	".codex/hooks.json", ".codex/config.toml", ".gemini/settings.json", ".gemini/.env", ".cursor/hooks.json", ".cursor/mcp.json",
	".github/hooks", ".github/mcp.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json",
	"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc", ".opencode/plugins", ".opencode/plugin", ".opencode/tools",
	".vscode/tasks.json", ".vscode/mcp.json", ".herma",
}

// actedOnLater lists the paths, there or not, by which a project can have something run outside the sandbox.
func actedOnLater(project string) []string {
	var names []string
	for _, name := range inProject {
		names = append(names, project+"/"+name)
	}
	gitDir := project + "/.git"
	if pointer, ok := strings.CutPrefix(paths.ReadSettings(gitDir), "gitdir:"); ok {
		names, gitDir = append(names, gitDir), path.Clean(word.Abs(project, strings.TrimSpace(pointer)))
	}
	if common := paths.ReadSettings(gitDir + "/commondir"); common != "" {
		gitDir = path.Clean(word.Abs(gitDir, strings.TrimSpace(common)))
	}
	if _, err := os.Stat(gitDir); err != nil {
		return names
	}
	for line := range strings.Lines(paths.ReadSettings(gitDir + "/config")) {
		key, value, _ := strings.Cut(line, "=")
		switch value = strings.Trim(value, " \t\r\n\""); strings.ToLower(strings.TrimSpace(key)) {
		case "hookspath":
			names = append(names, path.Clean(word.Abs(project, value)))
		case "path": // of an include
			names = append(names, path.Clean(word.Abs(gitDir, value)))
		}
	}
	return append(names, gitControls(gitDir)...)
}

// gitControls lists a repository's hooks and settings, with those of its work trees and submodules.
func gitControls(gitDir string) []string {
	var names []string
	for _, name := range [...]string{"config", "config.worktree", "commondir", "hooks"} {
		names = append(names, gitDir+"/"+name)
	}
	for _, tree := range subfolders(gitDir + "/worktrees") {
		names = append(names, tree+"/commondir", tree+"/config.worktree")
	}
	for modules := subfolders(gitDir + "/modules"); len(modules) > 0; modules = modules[1:] {
		if _, err := os.Lstat(modules[0] + "/HEAD"); err == nil {
			names = append(names, gitControls(modules[0])...)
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

// matches expands a * in the last part of each name.
func matches(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		dir, base := path.Split(pattern)
		if !strings.Contains(base, "*") {
			names = append(names, pattern)
			continue
		}
		found, _ := fs.Glob(os.DirFS(dir), base) // the patterns are herma's own
		for _, name := range found {
			names = append(names, dir+name)
		}
	}
	return names
}

// sentry looks after the protected paths that no mount covers: one that is missing, since a stand-in
// would end up in a commit, and one that has been replaced from outside, which detaches its mount.
type sentry struct {
	missing  []gap
	covered  map[string]fs.FileInfo
	setAside []string
}

// gap is a missing path, below the nearest folder that exists.
type gap struct {
	root *os.Root // so that no link can lead a rename elsewhere
	rest string
}

func newSentry(names []string) *sentry {
	s := &sentry{covered: map[string]fs.FileInfo{}}
	roots := map[string]*os.Root{}
	for _, name := range names {
		if info, err := os.Lstat(name); err == nil {
			s.covered[name] = info
			continue
		}
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			if roots[dir] == nil {
				roots[dir], _ = os.OpenRoot(dir) // then the one above is tried
			}
			if roots[dir] != nil {
				s.missing = append(s.missing, gap{roots[dir], name[len(dir)+1:]})
				break
			}
		}
	}
	return s
}

// folders lists those that have to stay where they are for the sentry to see into them.
func (s *sentry) folders() (names []string) {
	for _, g := range s.missing {
		names = append(names, g.root.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// check renames what has appeared. The person may have made it, so nothing is removed.
func (s *sentry) check() {
	for _, g := range s.missing {
		name := ""
		for part := range strings.SplitSeq(g.rest, "/") {
			g.open(name)
			name = path.Join(name, part)
			info, err := g.root.Lstat(name)
			if err == nil && (name == g.rest || info.Mode()&fs.ModeSymlink != 0) {
				s.setAside = append(s.setAside, g.moveAside(name))
			}
			if err != nil || !info.IsDir() {
				break
			}
		}
	}
}

// open undoes a chmod that would keep the sentry out of a folder, or from renaming in it.
func (g gap) open(dir string) {
	const needed = 0o300
	if dir == "" {
		if info, err := os.Stat(g.root.Name()); err == nil && info.Mode()&needed != needed {
			_ = os.Chmod(g.root.Name(), info.Mode()|needed) // the rename reports it
		}
	} else if info, err := g.root.Lstat(dir); err == nil && info.Mode()&needed != needed {
		_ = g.root.Chmod(dir, info.Mode().Perm()|needed)
	}
}

// moveAside returns the path that name now has.
func (g gap) moveAside(name string) string {
	aside := name + ".set-aside"
	for i := 2; ; i++ {
		if _, err := g.root.Lstat(aside); err != nil {
			break
		}
		aside = fmt.Sprintf("%s.set-aside-%d", name, i)
	}
	if err := g.root.Rename(name, aside); err != nil {
		return fmt.Sprintf("%s (not moved: %v)", filepath.Join(g.root.Name(), name), err)
	}
	return filepath.Join(g.root.Name(), aside)
}

// close returns the paths that have been replaced from outside, and so could then be changed from inside.
func (s *sentry) close() (uncovered []string) {
	s.check()
	for _, g := range s.missing {
		g.root.Close()
	}
	for name, was := range s.covered {
		if now, err := os.Lstat(name); err == nil && !os.SameFile(was, now) {
			uncovered = append(uncovered, name)
		}
	}
	slices.Sort(uncovered)
	return uncovered
}
