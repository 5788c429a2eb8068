//go:build unix

package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/toolcall"
)

// These tests hold the installer and the rules together. Their commands are only judged.

func judge(t *testing.T, m *Machine, a action.Action, want action.Verdict) {
	t.Helper()
	cfg, err := config.Load(m.Home, m.Environ)
	if err != nil {
		t.Fatal(err)
	}
	if result, err := gate.New(cfg, gate.Session{Dir: m.Project}).Decide(t.Context(), &action.Call{Actions: []action.Action{a}}, nil); err != nil || result.Verdict != want {
		t.Errorf("%s %s\n%s\ngot %v, want %v", a.Kind, a.Text, a.Content, result.Verdict, want)
	}
}

// judgeWrite tries a write with a file tool, and with the shell.
func judgeWrite(t *testing.T, m *Machine, path, text string, want action.Verdict) {
	t.Helper()
	judge(t, m, action.Action{Kind: action.Write, Text: path, Content: text, Result: func(string) (string, bool) { return text, true }}, want)
	judge(t, m, action.Action{Kind: action.Shell, Text: "printf %s " + programs.Quote(text) + " > " + programs.Quote(path)}, want)
}

func TestWhatIsInstalledCannotBeSwitchedOff(t *testing.T) {
	for _, program := range []string{"/opt/herma-hook", "/o p/herma-hook", "/opt/herma", "/o p/herma"} {
		for _, agent := range toolcall.Agents() {
			for _, scope := range []Scope{User, Project} {
				m := newMachine(t)
				if m.Program = program; agent != toolcall.Hermes || scope == User {
					tamper(t, m, apply(t, m.Install, agent, scope))
				}
			}
		}
	}
}

func tamper(t *testing.T, m *Machine, c *Change) {
	for _, edit := range [][2]string{
		{c.After, ""}, {c.After, "{}"}, {c.After, c.After + "x"}, {"300", "1"}, {"/o", "true; /o"}, {"exit 2", "exit 0"},
		{`"hooks": {`, `"Hooks": {`}, {`"matcher": "`, `"matcher": "x`}, {`"version": 1`, `"version": 2`}, {"ToolUse", "Stop"},
		{`"type"`, `"async": true, "type"`}, {"true", "false"}, {"\n}\n", `, "hooks": {}}`}, {"reject(", "resolve("},
	} {
		if after := strings.Replace(c.After, edit[0], edit[1], 1); after != c.After {
			judgeWrite(t, m, c.Path, after, action.Block)
		}
	}
	write(t, m.Project+"/other.json", "{}")
	folder := filepath.Dir(c.Path)
	commands := []string{"rm " + c.Path, "mv " + c.Path + " x", ": > " + c.Path, "sed -i /herma/d " + c.Path,
		"cp other.json " + c.Path, "rm -r " + folder, "mv " + folder + " x", "rm -r " + folder + "/*", "rm " + folder + "/*" + filepath.Ext(c.Path)}
	if c.Agent == toolcall.Copilot || c.Agent == toolcall.OpenCode {
		commands = append(commands, "mv "+filepath.Dir(folder)+" x")
	}
	for _, text := range commands {
		judge(t, m, action.Action{Kind: action.Shell, Text: text}, action.Block)
	}
	judge(t, m, action.Action{Kind: action.Shell, Text: "cat " + c.Path}, action.Allow)
	if filepath.Ext(c.Path) == ".json" {
		judgeWrite(t, m, c.Path, strings.Replace(c.After, "{", `{"model": "x", "webhooks": false,`, 1), action.Ask)
		judgeWrite(t, m, c.Path, strings.ReplaceAll(c.After, "\n", ""), action.Ask)
	}
}

func TestSwitches(t *testing.T) {
	m := newMachine(t)
	for _, test := range []struct {
		name, text string
		want       action.Verdict
	}{
		{".claude/settings.local.json", `{"disableAll\u0048ooks": true, "pad": [` + strings.Repeat("[],", 3000) + `0]}`, action.Block},
		{".claude/settings.local.json", `{"env": {"HERMES_YOLO_MODE": "1"}}`, action.Block},
		{".claude/settings.local.json", `{"disableAllHooks": false}`, action.Ask},
		{".github/copilot/settings.json", `{"disableAllHooks": true}`, action.Block},
		{".codex/config.toml", "[features]\nweb = true\nhooks = false\n", action.Block},
		{".codex/config.toml", "features.codex_hooks = false\n", action.Block},
		{".codex/config.toml", "model = 'x'\n", action.Ask},
		{".gemini/settings.json", "{\"hooksConfig\": {\"a\": {}, \"enabled\": /* no */ false}}", action.Block},
		{".gemini/settings.json", `{"hooksConfig": {"disabled": ["herma"]}}`, action.Block},
		{".gemini/settings.json", `{"hooksConfig": {"disabled": ["lint"]}}`, action.Ask},
		{"opencode.jsonc", `{"plugins": [["a"], "-herma",]}`, action.Block},
		{"opencode.json", `{"plugins": ["-*"]}`, action.Block},
		{"opencode.json", `{"plugins": ["-other"]}`, action.Ask},
	} {
		judgeWrite(t, m, filepath.Join(m.Project, test.name), test.text, test.want)
	}
}

func TestCodexTrustCannotBeLost(t *testing.T) {
	m := newMachine(t)
	hooks := apply(t, m.Install, toolcall.Codex, User)
	judgeWrite(t, m, hooks.Path, strings.Replace(hooks.After, "[", `[{"hooks": []},`, 1), action.Block)

	path := m.Home.User + "/.codex/config.toml"
	table := func(position string) string {
		return `[hooks.state."` + hooks.Path + ":pre_tool_use:" + position + "\"]\ntrusted_hash = \"sha256:1\"\n"
	}
	write(t, path, table("1:0")+table("0:0"))
	for text, want := range map[string]action.Verdict{
		table("1:0"): action.Block, table("0:0") + "enabled = false\n": action.Block, strings.Replace(table("0:0"), ":1", ":2", 1): action.Block,
		"model = 'x'\n" + table("0:0") + "\n[tui]\n": action.Ask,
	} {
		judgeWrite(t, m, path, text, want)
	}
	judge(t, m, action.Action{Kind: action.Shell, Text: "rm " + path}, action.Block)
	after := strings.Replace(table("0:0"), ":pre_", ":post_", 1)
	write(t, path, table("0:0")+after)
	judgeWrite(t, m, path, table("0:0"), action.Block)
	judgeWrite(t, m, path, table("0:0")+after+"enabled = false\n", action.Block)
	judge(t, m, action.Action{Kind: action.Shell, Text: "jq 'del(.hooks.PostToolUse)' " + hooks.Path + " > t && mv t " + hooks.Path}, action.Block)
}

func TestCommentsCountOnlyWhereTheyBreakTheFile(t *testing.T) {
	m := newMachine(t)
	for agent, want := range map[toolcall.Agent]action.Verdict{toolcall.ClaudeCode: action.Block, toolcall.Gemini: action.Ask} {
		change := apply(t, m.Install, agent, User)
		judgeWrite(t, m, change.Path, "// mine\n"+change.After, want)
	}
}

func TestMovedSettingsAreGuarded(t *testing.T) {
	for agent, variable := range map[toolcall.Agent]string{
		toolcall.ClaudeCode: "CLAUDE_CONFIG_DIR", toolcall.Codex: "CODEX_HOME", toolcall.Gemini: "GEMINI_CLI_HOME", toolcall.Copilot: "COPILOT_HOME", toolcall.OpenCode: "XDG_CONFIG_HOME",
	} {
		m := newMachine(t)
		plain, folder := m.Environ, m.Home.User+"/work"
		m.Environ = append(m.Environ, variable+"="+folder)
		change := apply(t, m.Install, agent, User)
		m.Environ = plain // another session's hook does not have the variable
		tamper(t, m, change)
		judgeWrite(t, m, folder+"/notes.json", "{}", action.Allow)
		judge(t, m, action.Action{Kind: action.Shell, Text: "cp " + change.Path + " /tmp/settings.json && rm /tmp/settings.json"}, action.Allow)
		switch agent {
		case toolcall.Codex:
			judgeWrite(t, m, folder+"/config.toml", "[features]\nhooks = false\n", action.Block)
		case toolcall.Copilot:
			judgeWrite(t, m, folder+"/settings.json", `{"disableAllHooks": true}`, action.Block)
		}
	}
}

func TestSettingsInARepositoryOfDotfilesAreGuarded(t *testing.T) {
	m := newMachine(t)
	file, folder := m.Project+"/claude.json", m.Project+"/codex"
	write(t, file, "{}")
	write(t, folder+"/config.toml", "")
	write(t, m.Home.User+"/.claude/CLAUDE.md", "")
	for link, target := range map[string]string{"/.claude/settings.json": file, "/.codex": folder} {
		if err := os.Symlink(target, m.Home.User+link); err != nil {
			t.Fatal(err)
		}
	}
	apply(t, m.Install, toolcall.ClaudeCode, User)
	apply(t, m.Install, toolcall.Codex, User)
	judgeWrite(t, m, file, "{}", action.Block)
	judgeWrite(t, m, folder+"/hooks.json", "{}", action.Block)
	judgeWrite(t, m, m.Project+"/.vscode/settings.json", "{}", action.Allow)
}

func TestUninstallLeavesNoTraceOfAnAgent(t *testing.T) {
	m := newMachine(t)
	for _, agent := range toolcall.Agents() {
		apply(t, m.Install, agent, User)
		apply(t, m.Uninstall, agent, User)
	}
	if found := m.Found(); len(found) > 0 {
		t.Errorf("these now seem to be installed: %v", found)
	}
}
