//go:build unix

package install

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/toolcall"
)

func newMachine(t *testing.T) *Machine {
	user, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	environ := []string{"HOME=" + user}
	home, err := config.Locate(environ, "")
	if err != nil {
		t.Fatal(err)
	}
	return &Machine{Home: home, Project: user + "/project", Program: user + "/it's bin/herma-hook", Environ: environ}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o700) != nil {
		t.Fatal("cannot write", path)
	}
}

func apply(t *testing.T, plan func(toolcall.Agent, Scope) (*Change, error), agent toolcall.Agent, scope Scope) *Change {
	t.Helper()
	change, err := plan(agent, scope)
	if err == nil {
		err = change.Apply()
	}
	if err != nil {
		t.Fatalf("%s: %v", agent, err)
	}
	return change
}

func TestRoundTrip(t *testing.T) {
	const other = `{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint-herma-docs"}]}`
	for agent, texts := range map[toolcall.Agent][]string{
		toolcall.ClaudeCode: {"", `{"model":"x"}`, "{\n\t\"z\": 1.50,\n\t\"a\": \"\\u00e9<\"\n}\n", "\uFEFF{\r\n    \"a\": 1\r\n}\r\n",
			"{\n  \"hooks\": {\n    \"Notification\": [],\n    \"PreToolUse\": [\n      " + other + "\n    ]\n  }\n}\n"},
		toolcall.Codex:    {"", `{"hooks": {"PreToolUse": [` + other + `]}}`},
		toolcall.Gemini:   {"", "{\n  // above\n  \"a\": 1 // beside\n}\n"},
		toolcall.Cursor:   {"", "{\n  \"version\": 1,\n  \"hooks\": {\n    \"preToolUse\": [{\"command\": \"./audit\"}]\n  }\n}\n"},
		toolcall.Copilot:  {""},
		toolcall.OpenCode: {""},
		toolcall.Hermes: {"", "# only a comment\n", "model:    x  # aligned\n\napprovals:\n    mode: manual\n",
			"# above\nhooks:\n  pre_tool_call:\n    # mine\n    - command: audit # beside\n      timeout: 5\n  # below\n\n# next\nmodel:   x\n",
			"{a: 1}\n", "\uFEFFa: 1\n", "hooks: {a: []} # none\n",
			"hooks:\n  pre_tool_call:\n  - command: audit\n", "a: 1\r\nhooks:\r\n  post_tool_call:\r\n    - command: audit\r\n"},
	} {
		for _, text := range texts {
			m := newMachine(t)
			path, _ := m.file(agent, User)
			if text != "" {
				write(t, path, text)
			}
			installed := apply(t, m.Install, agent, User).After
			if !formatOf(agent).holdsHook(installed) || formatOf(agent).holdsHook(text) || !apply(t, m.Install, agent, User).Empty() {
				t.Errorf("%s: installing twice is not installing once:\n%s", agent, installed)
			}
			m.Program = "/moved/herma"
			if moved := apply(t, m.Install, agent, User).After; strings.Contains(moved, "s bin") || strings.Count(moved, "/moved/") != strings.Count(installed, "s bin") {
				t.Errorf("%s: the hook was not renewed in place:\n%s", agent, moved)
			}
			apply(t, m.Uninstall, agent, User)
			if after, _ := read(path); after != text || exists(path) != (text != "") {
				t.Errorf("%s: uninstalling left %q, want %q", agent, after, text)
			}
		}
	}
}

func TestEmptyPlacesAreFilled(t *testing.T) {
	for agent, texts := range map[toolcall.Agent][]string{
		toolcall.ClaudeCode: {"{}", " \n", `{"hooks":null}`, `{"hooks":{"PreToolUse":[]}}`, `{"hooks":{"a":[]},"hooks":{}}`},
		toolcall.Hermes:     {"hooks: {}\nmodel: x", "hooks:\nmodel: x\n", "model: x", "hooks: {pre_tool_call: []} # none\n", "{model: x}\n", "{}\n", "---\n"},
	} {
		for _, text := range texts {
			after, err := formatOf(agent).with(text, "/bin/herma-hook")
			if err != nil || !formatOf(agent).holdsHook(after) || strings.Contains(text, "model: x") != strings.Contains(after, "model: x") {
				t.Errorf("%q: got %q, %v", text, after, err)
			}
		}
	}
}

func TestSharedGroupKeepsTheOtherHook(t *testing.T) {
	text := `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"herma hook codex"},{"command":"audit"}]}]}}`
	after, err := formatOf(toolcall.Codex).with(text, "/bin/herma-hook")
	if err != nil || !strings.Contains(after, `{"matcher":"Bash","hooks":[{"command":"audit"}]}`) || !strings.Contains(after, `".*"`) {
		t.Errorf("got %s, %v", after, err)
	}
}

func TestUnreadableSettingsAreLeftAlone(t *testing.T) {
	for agent, texts := range map[toolcall.Agent][]string{
		toolcall.ClaudeCode: {`{"a":`, `[]`, `{"hooks":[]}`, `{"hooks":{"PreToolUse":{}}}`, "{} // comment\n"},
		toolcall.Hermes:     {"a: [", "- a\n", "hooks: 3\n", "hooks: [a]\n", "hooks: &x {a: []}\ny: *x\n", "hooks: &x {a: []}\ny: *x\nz: {pre_tool_call: 1"},
		toolcall.OpenCode:   {"export const mine = 1\n"},
	} {
		for _, text := range texts {
			m := newMachine(t)
			path, _ := m.file(agent, User)
			write(t, path, text)
			if _, err := m.Install(agent, User); err == nil || !strings.Contains(err.Error(), path) {
				t.Errorf("%q: got %v", text, err)
			}
		}
	}
}

func TestLinksModesAndRaces(t *testing.T) {
	m := newMachine(t)
	path, _ := m.file(toolcall.Codex, User)
	target := m.Home.User + "/dotfiles/hooks.json"
	write(t, target, "{}\n")
	if os.Mkdir(filepath.Dir(path), 0o700) != nil || os.Symlink(target, path) != nil {
		t.Fatal("cannot link")
	}
	apply(t, m.Install, toolcall.Codex, User)
	if info, _ := os.Stat(target); info.Size() < 100 || info.Mode().Perm() != 0o700 {
		t.Errorf("the link's target is %v with %d bytes", info.Mode(), info.Size())
	}
	apply(t, m.Uninstall, toolcall.Codex, User)
	if text, _ := read(path); text != "{}\n" {
		t.Errorf("the link leads to %q", text)
	}
	change, _ := m.Install(toolcall.Codex, User)
	write(t, target, `{"new":1}`)
	if err := change.Apply(); err == nil {
		t.Error("an edit made meanwhile was overwritten")
	}
}

func TestCommandRefusesWhenTheHookFails(t *testing.T) {
	m := newMachine(t)
	for _, script := range []string{"", "kill -9 $$", "exit 1"} {
		if script != "" {
			write(t, m.Program, "#!/bin/sh\n"+script)
		}
		cmd := exec.Command("/bin/sh", "-c", command(toolcall.Codex, m.Program))
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), failed) {
			t.Errorf("%q: got %q, %v", script, out, cmd.ProcessState)
		}
		var answer struct{ Action, Message string }
		out, err := exec.Command("/bin/sh", "-c", command(toolcall.Hermes, m.Program)).Output()
		if err != nil || json.Unmarshal(out, &answer) != nil || answer.Action != "block" || answer.Message != failed {
			t.Errorf("%q: Hermes got %q, %v", script, out, err)
		}
	}
}

func TestFound(t *testing.T) {
	m := newMachine(t)
	m.Environ = append(m.Environ, "PATH="+m.Home.User+"/bin", "CODEX_HOME="+m.Home.User+"/elsewhere")
	for _, name := range []string{"bin/claude", "elsewhere/config.toml", ".hermes/config.yaml"} {
		write(t, filepath.Join(m.Home.User, name), "")
	}
	if got := m.Found(); !slices.Equal(got, []toolcall.Agent{toolcall.ClaudeCode, toolcall.Codex}) {
		t.Errorf("got %v", got)
	}
}

func TestStatusRunsNothingButHerma(t *testing.T) {
	m := newMachine(t)
	write(t, m.Project+"/.claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"command":"touch `+m.Project+`/ran; herma-hook claude-code"}]}]}}`)
	if status := m.Status(t.Context(), toolcall.ClaudeCode, Project); status.State != Broken || exists(m.Project+"/ran") {
		t.Errorf("got %+v", status)
	}
}

func TestStatusSeesThroughAHookThatPassesAll(t *testing.T) {
	m := newMachine(t)
	write(t, m.Program, "#!/bin/sh\n")
	apply(t, m.Install, toolcall.Gemini, User)
	if status := m.Status(t.Context(), toolcall.Gemini, User); status.State != Broken || !strings.Contains(status.Detail, "did not refuse") {
		t.Errorf("got %+v", status)
	}
}

func TestAnEntryWithoutTheLaterEventsIsUpgraded(t *testing.T) {
	for _, agent := range toolcall.Agents() {
		m := newMachine(t)
		write(t, m.Program, "#!/bin/sh\ngrep -q uninstall && echo BLOCKED by herma\nexit 0\n")
		write(t, filepath.Dir(m.Program)+"/herma", "")
		var old string
		switch agent {
		case toolcall.Hermes:
			old, _ = withHermesHook("", hermesEvents[0], m.Program)
		case toolcall.OpenCode:
			old = "// herma hook install\n" + jsonText(argv(agent, m.Program), "", "") + `"tool.execute.before"`
		default:
			old, _ = jsonSettings{agent}.withAll("", guarding(agent, command(agent, m.Program)))
		}
		path, _ := m.file(agent, User)
		write(t, path, old)
		if status := m.Status(t.Context(), agent, User); status.State != Outdated {
			t.Errorf("%s: got %+v", agent, status)
		}
		after := apply(t, m.Install, agent, User).After
		if status := m.Status(t.Context(), agent, User); status.State != Live && status.State != Waiting {
			t.Errorf("%s, upgraded: got %+v", agent, status)
		}
		if agent == toolcall.Codex && !strings.Contains(after, strings.TrimSuffix(old, "\n  }\n}\n")) {
			t.Errorf("Codex would no longer trust the entry before a call:\n%s", after)
		}
		judgeWrite(t, m, path, old, action.Block) // an agent cannot go back
	}
}

func TestOutputIsWithheldWhenTheHookFails(t *testing.T) {
	m := newMachine(t)
	for _, agent := range []toolcall.Agent{toolcall.ClaudeCode, toolcall.Copilot} {
		if out, err := exec.Command("/bin/sh", "-c", afterCommand(agent, m.Program)).Output(); err != nil || !json.Valid(out) || !strings.Contains(string(out), withheld) {
			t.Errorf("%s: got %q, %v", agent, out, err)
		}
	}
}

func TestStepsLeft(t *testing.T) {
	m := newMachine(t)
	m.Environ = append(m.Environ, "PATH="+m.Home.User)
	write(t, m.Project+"/file", "")
	for version, old := range map[string]bool{"0.153.3": true, "0.177.3": false, "1.0.0-alpha.1": false} {
		write(t, m.Home.User+"/codex", "#!/bin/sh\necho codex-cli "+version)
		if step := m.StepLeft(t.Context(), toolcall.Codex, User); strings.Contains(step, "update Codex") != old {
			t.Errorf("%s: got %q", version, step)
		}
	}
	for rules, trusted := range map[string]bool{
		`{}`: false, `{"HOME":"TRUST_FOLDER"}`: true, `{"HOME/other":"TRUST_PARENT"}`: true, `{"HOME":"TRUST_FOLDER","HOME/project":"DO_NOT_TRUST"}`: false,
	} {
		write(t, m.Home.User+"/.gemini/trustedFolders.json", strings.ReplaceAll(rules, "HOME", m.Home.User))
		if step := m.StepLeft(t.Context(), toolcall.Gemini, User); (step == "") != trusted {
			t.Errorf("%s: got %q", rules, step)
		}
	}
}
