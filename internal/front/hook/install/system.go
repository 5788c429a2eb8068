package install

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/herma-guard/herma/internal/toolcall"
)

// systemFile returns an agent's managed settings, or "". OpenCode has no managed folder of plugins,
// and in Hermes a managed list of hooks would replace each user's own.
func systemFile(agent toolcall.Agent) string {
	files := map[toolcall.Agent][2]string{
		toolcall.ClaudeCode: {"/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"},
		toolcall.Codex:      {"/etc/codex/hooks.json", "/etc/codex/hooks.json"},
		toolcall.Gemini:     {"/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json"},
		toolcall.Cursor:     {"/etc/cursor/hooks.json", "/Library/Application Support/Cursor/hooks.json"},
		toolcall.Copilot:    {"/etc/github-copilot/policy.d/herma.json", "/etc/github-copilot/policy.d/herma.json"},
	}[agent]
	if runtime.GOOS == "darwin" {
		return files[1]
	}
	return files[0]
}

// overrulesUser reports whether an agent runs a hook of this scope whatever the user's and the project's settings say.
func overrulesUser(agent toolcall.Agent, scope Scope) bool {
	return scope == System && (agent == toolcall.ClaudeCode || agent == toolcall.Copilot)
}

// isPrivate reports whether other users cannot run the program, or it is in this user's home.
func (m *Machine) isPrivate() bool {
	for path := m.Program; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o001 == 0 {
			return true
		}
	}
	return strings.HasPrefix(m.Program, m.Home.User+"/")
}
