package paths

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// A variable such as CODEX_HOME, or a link, can put an agent's folder anywhere,
// and one user can have several. So such a folder is known by the hook that it holds.

// isMovedSetting reports whether a resolved path is a settings file in a folder that holds herma's hook.
func (p *Policy) isMovedSetting(name string) bool {
	switch word.Base(name) {
	case "settings.json", "settings.local.json", "hooks.json", "config.toml", "herma.json", "herma.js":
		return p.HoldsHook(path.Dir(name))
	}
	return false
}

// HoldsHook reports whether a folder is an agent's own and holds herma's hook. A folder
// further up, such as a whole project, does not count. Nor does a copy in a temporary one.
func (p *Policy) HoldsHook(folder string) bool {
	if p.Remote || !word.IsLiteral(folder) || p.InTemp(folder+"/x") && !isAgentFolder(folder) {
		return false
	}
	return slices.ContainsFunc([]string{"settings.json", "settings.local.json", "hooks.json", "hooks/herma.json", "herma.json", "plugins/herma.js", "herma.js"},
		func(name string) bool { return RunsHook(ReadSettings(folder + "/" + name)) })
}

func isAgentFolder(folder string) bool {
	switch word.Base(folder) {
	case ".claude", ".gemini", ".codex", ".cursor", ".copilot", ".github", ".opencode", "opencode", "hooks", "plugins":
		return true
	}
	return false
}

// RunsHook reports whether text names the hook: herma-hook, or herma hook, whose path may be quoted.
func RunsHook(text string) bool {
	return strings.Contains(text, "herma-hook") || strings.Contains(text, "herma hook ") || strings.Contains(text, "herma' hook ")
}

// ReadSettings returns a settings file, or "" if there is none that an agent could read.
func ReadSettings(name string) string {
	const largest = 16 << 20
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	data, _ := os.ReadFile(name)
	return string(data)
}
