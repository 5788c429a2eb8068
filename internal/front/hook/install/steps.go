package install

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/herma-guard/herma/internal/analyze/hookfile"
	"github.com/herma-guard/herma/internal/toolcall"
)

// StepLeft says what the user still has to do before an agent runs its hook, or returns "".
func (m *Machine) StepLeft(ctx context.Context, agent toolcall.Agent, scope Scope) string {
	switch {
	case scope == Project && m.lookPath(m.programFor(scope)) == "" && m.isPortable(agent):
		return m.notOnPath()
	case agent == toolcall.Codex && m.codexIsOld(ctx):
		return "Codex before 0." + strconv.Itoa(oldestCodex) + " may not tell a hook in which folder a command runs: update Codex"
	case agent == toolcall.Gemini && !m.geminiTrusts():
		return "Gemini CLI runs no hook in a folder that you have not trusted, such as this one: start gemini here and trust it"
	case agent == toolcall.Codex && scope != System && !m.codexTrusts(ctx, scope):
		if scope == Project {
			return "Codex skips a hook until you trust it: start codex here, trust the project, type /hooks and trust each of herma's"
		}
		return "Codex skips a hook until you trust it: start codex, type /hooks and trust each of herma's"
	case agent == toolcall.Hermes && !m.hermesConsents():
		return "Hermes skips a hook until you consent to it: start hermes in a terminal and accept, or run hermes --accept-hooks once"
	}
	return ""
}

// isPortable reports whether a project's settings do without this machine's path.
func (m *Machine) isPortable(agent toolcall.Agent) bool {
	path, _ := m.file(agent, Project)
	text, _ := read(path)
	return !strings.Contains(text, m.Program)
}

func (m *Machine) notOnPath() string {
	return filepath.Base(m.Program) + " is not on PATH, so every call is refused: add " + filepath.Dir(m.Program) + " to it"
}

// Notes lists what else the user should know about a hook that has been installed.
func (m *Machine) Notes(change *Change) []string {
	var notes []string
	if where := m.SwitchedOffBy(change.Agent, change.Scope); where != "" {
		notes = append(notes, "it will not run while it is switched off by "+where)
	}
	if change.Scope == Project {
		notes = append(notes, "on each machine the file finds herma on PATH, and refuses every call where it is missing; the agent must trust the project")
	}
	if change.Scope == System && m.isPrivate() {
		notes = append(notes, m.Program+" is not for every user to run, so their calls will be refused; put herma in /usr/local/bin and install again")
	}
	return notes
}

func (m *Machine) hermesConsents() bool {
	var settings struct {
		AutoAccept bool `yaml:"hooks_auto_accept"`
	}
	var consents struct {
		Approvals []struct{ Event, Command string }
	}
	// What cannot be read gives no consent.
	config, _ := read(m.Home.ConfigFile())
	_ = yaml.Unmarshal([]byte(config), &settings)
	list, _ := read(filepath.Join(m.Home.Dir, "shell-hooks-allowlist.json"))
	_ = json.Unmarshal([]byte(list), &consents)
	return settings.AutoAccept || isOn(m.getenv("HERMES_ACCEPT_HOOKS")) ||
		!slices.ContainsFunc(hermesEvents, func(event string) bool {
			return !slices.Contains(consents.Approvals, struct{ Event, Command string }{event, hermesEntry(event, m.Program).Command})
		})
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value))
}

// SwitchedOffBy names the file or the variable that keeps an agent from running its hook, or returns "".
func (m *Machine) SwitchedOffBy(agent toolcall.Agent, scope Scope) string {
	if variable := map[toolcall.Agent]string{toolcall.Hermes: "HERMES_SAFE_MODE", toolcall.OpenCode: "OPENCODE_PURE"}[agent]; variable != "" && isOn(m.getenv(variable)) {
		return variable
	}
	user, project := m.folder(agent)+"/", m.Project+"/"
	for _, path := range map[toolcall.Agent][]string{
		toolcall.ClaudeCode: {user + "settings.json", project + ".claude/settings.json", project + ".claude/settings.local.json",
			"/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"},
		toolcall.Codex:  {user + "config.toml", project + ".codex/config.toml", "/etc/codex/requirements.toml"},
		toolcall.Gemini: {user + "settings.json", project + ".gemini/settings.json", "/etc/gemini-cli/settings.json"},
		toolcall.Copilot: {user + "settings.json", user + "hooks/herma.json", project + ".github/hooks/herma.json",
			project + ".github/copilot/settings.json", project + ".github/copilot/settings.local.json"},
		toolcall.OpenCode: {user + "opencode.json", user + "opencode.jsonc", project + "opencode.json", project + "opencode.jsonc"},
	}[agent] {
		if overrulesUser(agent, scope) && path != systemFile(agent) {
			continue
		}
		if text, _ := read(path); hookfile.SwitchesHookOff("", text) { // nor can the agent read what herma cannot
			return path
		}
	}
	return ""
}
