package sandbox

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// inProject is what agents, editors and shells act on by themselves when they open a project.
var inProject = [...]string{
	".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".mcp.json",
	".codex/hooks.json", ".codex/config.toml", ".gemini/settings.json", ".gemini/.env", ".cursor/hooks.json", ".cursor/mcp.json",
	".github/hooks", ".github/mcp.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json",
	"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc", ".opencode/plugins", ".opencode/plugin", ".opencode/tools",
	".vscode/tasks.json", ".vscode/mcp.json", ".herma",
}

// inHome is the same for every project, beside the start-up files that the path policy lists.
var inHome = [...]string{
	".gitconfig", ".config/git/config", ".config/git/hooks", ".claude/settings.json", ".claude/hooks", ".codex/hooks.json", ".codex/config.toml",
	".gemini/settings.json", ".cursor/hooks.json", ".cursor/mcp.json", ".config/opencode/opencode.json", ".config/opencode/opencode.jsonc",
	".config/opencode/plugin", ".config/opencode/tools", ".claude/.config.json", ".claude/plugins", ".copilot/mcp-config.json", ".gemini/extensions",
	".config/fish/functions", ".config/fish/completions", ".config/environment.d", ".bashrc.d", ".zlogout",
}

// agentHomes hold more that acts later than can be listed, so each is guarded whole where it exists.
var agentHomes = [...]string{".claude", ".codex", ".gemini", ".copilot", ".cursor"}

// skills are loaded from a home and from a project.
var skills = [...]string{".agents/skills", ".claude/skills", ".claude/commands", ".claude/agents", ".codex/skills", ".gemini/skills", ".copilot/skills", ".github/skills"}

// later lists what acts once a command is over, bar what the command is seen to change.
func (p *planner) later() []string {
	names := p.namedByGit()
	for _, name := range slices.Concat(inHome[:], skills[:]) {
		names = append(names, p.policy.WithMoved(path.Join(p.policy.Home, name))...)
	}
	for _, name := range agentHomes {
		dir := path.Join(p.policy.Home, name)
		if slices.ContainsFunc(p.needs.Keys, func(login string) bool { return word.Below(login, dir) }) { // the agent itself is run
			continue
		}
		for _, dir := range p.policy.WithMoved(dir) {
			// Some keep work trees there.
			if found := p.locate(dir); found.info != nil && !slices.ContainsFunc([]string{p.policy.Project, p.policy.Home, "/tmp"}, func(kept string) bool {
				return word.Within(p.locate(kept).path, found.path)
			}) {
				names = append(names, dir)
			}
		}
		if name == ".claude" {
			names = append(names, dir+".json")
		}
	}
	for _, entry := range p.entries {
		inStore := p.policy.Classify(path.Dir(entry.Path)) == paths.Credential
		if entry.Class == paths.Startup && !inStore || entry.Class == paths.AgentSettings && p.isDotfile(entry.Path) {
			names = append(names, entry.Path)
		}
	}
	if project := p.policy.Project; project != "" {
		names = append(names, ActedOnLater(project)...)
	}
	return slices.DeleteFunc(names, p.isSeen)
}

func (p *planner) namedByGit() (names []string) {
	named := p.policy.GitPlaces()
	for _, dir := range named.Hooks {
		names = slices.Concat(names, repos.HooksBehind(dir), repos.HooksBehind(dir+"/hooks")) // a template has them there
	}
	return slices.Concat(names, named.Hooks, named.Included)
}

// guardLater covers what is there, and returns the paths that the sentry is to look after.
func (p *planner) guardLater() (missing []string) {
	for _, name := range slices.Concat(p.later(), p.policy.Programs, p.onPath()) {
		found := p.locate(name)
		if !slices.Contains(p.policy.Programs, name) && p.lend(name, found) {
			continue
		}
		if !p.coverOrWard(found) && found.info == nil {
			missing = append(missing, found.path)
		}
	}
	for _, home := range p.policy.AllHermesHomes() {
		if found := p.locate(home + "/skills"); !p.isSeen(home+"/skills") && !p.lend(home+"/skills", found) {
			p.cover(found, confine.ReadOnly)
		}
	}
	return missing
}

// onPath lists where a file could take over from a program that is started by its name alone, and outside the sandbox: a
// hook, and what herma itself runs. At protect those others stay open, since package managers upgrade them.
func (p *planner) onPath() (names []string) {
	programs := []string{"herma-hook"}
	if p.workspace {
		programs = append(programs, "herma", "git", "tirith", "bash")
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !path.IsAbs(dir) || p.tree != nil && p.at(dir) != confine.Writable && p.at(p.locate(dir).path) != confine.Writable {
			continue
		}
		for _, program := range programs {
			names = append(names, path.Join(dir, program))
		}
	}
	return names
}

// coverOrWard makes a place read-only, and reports whether a mount can.
func (p *planner) coverOrWard(found place) bool {
	if found.info == nil {
		p.absent = append(p.absent, found.path)
	}
	return p.cover(found, confine.ReadOnly)
}

func (p *planner) canMake(name string) bool {
	dir := path.Dir(name)
	for p.locate(dir).info == nil && dir != "/" {
		dir = path.Dir(dir)
	}
	return p.at(dir) == confine.Writable && mayWrite(dir)
}

// ActedOnLater lists the paths, there or not, by which a project can have something run outside the sandbox.
func ActedOnLater(project string) []string {
	return append(repos.Controls(project), SettingsIn(project)...)
}

// SettingsIn lists those that are not git's.
func SettingsIn(dir string) (names []string) {
	for _, name := range slices.Concat(inProject[:], skills[:]) {
		names = append(names, dir+"/"+name)
	}
	return names
}
