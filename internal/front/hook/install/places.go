package install

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/front/hook"
	"github.com/herma-guard/herma/internal/toolcall"
)

// FindProgram returns the program that hooks should run. It prefers the name on
// PATH, since a package manager's link outlives the version that it points to.
func FindProgram() (string, error) {
	program, err := hook.Sibling("herma-hook")
	if err != nil {
		if program, err = os.Executable(); err != nil {
			return "", err
		}
	}
	if linked, err := exec.LookPath(filepath.Base(program)); err == nil && sameFile(linked, program) {
		program = linked
	}
	return filepath.Abs(program)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func (m *Machine) getenv(name string) string {
	for _, entry := range slices.Backward(m.Environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// folder returns where an agent keeps the user's settings.
func (m *Machine) folder(agent toolcall.Agent) string {
	inHome := func(name string) string { return filepath.Join(m.Home.User, name) }
	switch agent {
	case toolcall.ClaudeCode:
		return cmp.Or(m.getenv("CLAUDE_CONFIG_DIR"), inHome(".claude"))
	case toolcall.Codex:
		return cmp.Or(m.getenv("CODEX_HOME"), inHome(".codex"))
	case toolcall.Gemini:
		return filepath.Join(cmp.Or(m.getenv("GEMINI_CLI_HOME"), m.Home.User), ".gemini")
	case toolcall.Cursor:
		return inHome(".cursor")
	case toolcall.Copilot:
		return cmp.Or(m.getenv("COPILOT_HOME"), inHome(".copilot"))
	case toolcall.OpenCode:
		return filepath.Join(cmp.Or(m.getenv("XDG_CONFIG_HOME"), inHome(".config")), "opencode")
	default:
		return m.Home.Dir
	}
}

// layout is the names that go with an agent.
type layout struct {
	programs      []string
	projectFolder string
	file          string // in that folder, or the user's
}

func layoutOf(agent toolcall.Agent) layout {
	return map[toolcall.Agent]layout{
		toolcall.ClaudeCode: {[]string{"claude"}, ".claude", "settings.json"},
		toolcall.Codex:      {[]string{"codex"}, ".codex", "hooks.json"},
		toolcall.Gemini:     {[]string{"gemini"}, ".gemini", "settings.json"},
		toolcall.Cursor:     {[]string{"cursor", "cursor-agent"}, ".cursor", "hooks.json"},
		toolcall.Copilot:    {[]string{"copilot"}, ".github", "hooks/herma.json"},
		toolcall.OpenCode:   {[]string{"opencode", "opencode2"}, ".opencode", "plugins/herma.js"},
		toolcall.Hermes:     {[]string{"hermes"}, "", "config.yaml"},
	}[agent]
}

func (m *Machine) file(agent toolcall.Agent, scope Scope) (string, error) {
	names := layoutOf(agent)
	switch {
	case scope == User:
		return filepath.Abs(filepath.Join(m.folder(agent), names.file))
	case scope == System && HasScope(agent, scope):
		return systemFile(agent), nil
	case scope == System:
		return "", errors.New("it has no managed settings that can add a hook; use the user scope")
	case !HasScope(agent, scope):
		return "", errors.New("it reads no hooks from a project; use the user scope")
	}
	return filepath.Join(m.Project, names.projectFolder, names.file), nil
}

// Found lists the agents that are on PATH, or have left their files in the user's home.
func (m *Machine) Found() []toolcall.Agent {
	return slices.DeleteFunc(toolcall.Agents(), func(agent toolcall.Agent) bool {
		traces := []string{"."}
		if agent == toolcall.Hermes { // herma itself makes Hermes' home
			traces = []string{"state.db", "hermes-agent"}
		}
		return !slices.ContainsFunc(layoutOf(agent).programs, func(name string) bool { return m.lookPath(name) != "" }) &&
			!slices.ContainsFunc(traces, func(name string) bool { return exists(filepath.Join(m.folder(agent), name)) })
	})
}

func (m *Machine) lookPath(name string) string {
	for _, dir := range filepath.SplitList(m.getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
