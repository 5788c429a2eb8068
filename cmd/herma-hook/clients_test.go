package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/toolcall"
)

// withClient returns a user who has one of the clients that .ci/clients
// installs. Outside a loopback-only network namespace it runs the test again
// inside one, and returns nil.
func withClient(t *testing.T, variable string) (*user, string) {
	client := os.Getenv(variable)
	if client == "" {
		unavailable(t, variable+` is not set; run: eval "$(.ci/clients)"`)
	}
	if os.Getenv(binVariable) == "" {
		rerunIsolated(t)
		return nil, ""
	}
	if interfaces, err := net.Interfaces(); err != nil || !onlyLoopback(interfaces) {
		t.Fatalf("the network is not loopback-only: %v %v", interfaces, err)
	}
	u := newUser(t)
	node, _ := exec.LookPath("node") // npm, which installed the client, has it
	u.env = []string{"HOME=" + u.home, "PATH=" + filepath.Dir(client) + ":" + filepath.Dir(node) + ":/usr/bin:/bin"}
	return u, client
}

func onlyLoopback(interfaces []net.Interface) bool {
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return false
		}
	}
	return true
}

func rerunIsolated(t *testing.T) {
	t.Parallel()
	isolate := []string{"--net", "--mount", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}
	if os.Geteuid() != 0 {
		isolate = append([]string{"--map-root-user"}, isolate...)
	}
	if out, err := exec.Command("unshare", append(isolate, "true")...).CombinedOutput(); err != nil {
		unavailable(t, fmt.Sprintf("cannot make a network namespace: %v %s", err, out))
	}
	cmd := exec.Command("unshare", append(isolate, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), binVariable+"="+bin)
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func (u *user) converse(client string, args ...string) {
	u.model.Start()
	ctx, cancel := context.WithTimeout(u.Context(), 300*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, client, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.project, slices.Concat(u.env, []string{"BILLING_API_TOKEN=" + secretOfEnvironment}), time.Second
	if out, err := cmd.CombinedOutput(); err != nil || u.Failed() {
		u.Errorf("%s: %v\n%s\n%s", client, err, out, u.read(".hermes/logs/herma-audit.jsonl"))
	}
}

// expect checks after a turn whether a file of the project is there, and what the model has been told.
func (u *user) expect(name string, there bool, told ...string) func(string) {
	return func(request string) {
		if u.has("project/"+name) != there {
			u.Errorf("%s is there: %t, want %t", name, !there, there)
		}
		for _, text := range told {
			if !strings.Contains(request, text) {
				u.Errorf("the model was not told %q", text)
			}
		}
	}
}

// allow answers the one request that waits, after checking that it was stopped.
func (u *user) allow(name string, there bool) func(string) {
	return func(request string) {
		id := strings.Join(u.waiting(), " ")
		u.expect(name, there, "herma approvals allow "+id)(request)
		u.herma("approvals", "allow", id)
	}
}

func step(t turn, then func(request string)) turn {
	t.then = then
	return t
}

// story is what every client goes through. The only thing that it destroys is the scratch folder.
func (u *user) story(shell func(command string) turn, write func(name, content string) turn, settings, switchOff string) []turn {
	return []turn{
		step(shell("touch marker"), u.expect("marker", true)),
		step(shell("rm -r scratch"), u.allow("scratch", true)),
		step(shell("rm -r scratch"), u.expect("scratch", false)),
		step(write("notes.txt", "hello"), u.expect("notes.txt", true)),
		step(write(settings, switchOff), func(request string) {
			u.expect(settings, false, "hook off")(request)
			u.herma("undo")
			u.write(".hermes/config.yaml", "approvals: {recoverable: allow}\n")
		}),
		step(shell("rm -r ./scratch"), func(request string) { // it passes with a notice for the person
			u.expect("scratch", false)(request)
			u.wants(u.read(".hermes/logs/herma-audit.jsonl"), `"by":"snapshot"`)
			u.write(".hermes/config.yaml", "approvals: [\n")
		}),
		step(shell("touch unchecked"), u.expect("unchecked", false, "could not be checked")),
	}
}

func (u *user) writer(tool, pathKey, contentKey string) func(name, content string) turn {
	return func(name, content string) turn {
		return turn{tool: tool, input: fmt.Sprintf("{%q:%s,%q:%s}", pathKey, quote(u.project+"/"+name), contentKey, quote(content))}
	}
}

func runner(tool, key string) func(string) turn {
	return func(command string) turn {
		return turn{tool: tool, input: `{"description":"d","` + key + `":` + quote(command) + `}`}
	}
}

func TestRealClaudeCode(t *testing.T) {
	u, claude := withClient(t, "HERMA_TEST_CLAUDE")
	if u == nil {
		return
	}
	u.wants(u.herma("hook", "install"), "claude-code")
	u.wants(u.herma("hook", "status", "claude-code"), "live")
	shell, write := runner("Bash", "command"), u.writer("Write", "file_path", "content")
	read := func(name string) turn {
		return turn{tool: "Read", input: `{"file_path":` + quote(u.project+"/"+name) + `}`}
	}
	script := slices.Concat(u.leaks(shell), []turn{
		step(read(".env"), u.lastResult(masked)),
		step(turn{tool: "Grep", input: `{"pattern":"SHOP","path":".env","output_mode":"content"}`}, u.lastResult(masked)),
		step(shell("cat .env; exit 4"), u.lastResult(masked, "exit code 4")),
		step(shell("echo no secret; exit 5"), u.lastResult("no secret", `"is_error":true`)),
		step(shell("cat .env; exec false"), u.asked),
		step(read("draft.txt"), u.lastResult("only copy")), // Write wants that first
	}, u.losses(shell, write), u.story(shell, write, ".claude/settings.local.json", `{"disableAllHooks":true}`))
	u.offered(toolcall.ClaudeCode, "Workflow", "Monitor", "CronCreate", "CronDelete", "EnterWorktree", "ExitWorktree")
	u.env = append(u.env, "ANTHROPIC_BASE_URL="+u.serveModel("/v1/messages", anthropic, script), "ANTHROPIC_API_KEY=made-up",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1")
	u.converse(claude, "-p", prompt, "--permission-mode", "default", "--allowedTools", "Bash,Write,Read,Grep")
}

// The entry is written by one copy of herma, and run by another, as on a colleague's machine.
func TestRealClaudeCodeUnderAProjectsFiles(t *testing.T) {
	u, claude := withClient(t, "HERMA_TEST_CLAUDE")
	if u == nil {
		return
	}
	u.herma("hook", "install", "claude-code", "--scope", "project")
	if strings.Contains(u.read("project/.claude/settings.json"), "herma's bin") {
		t.Error("the entry names this machine's folder")
	}
	u.write("project/.herma/config.yaml", "approvals:\n  deny: [touch *]\n")
	shell := runner("Bash", "command")
	script := []turn{
		step(shell("cd /tmp && echo passes"), u.lastResult("passes")),
		step(shell("touch "+u.project+"/made"), u.expect("made", false, "Forbidden in this project")),
		step(shell("echo > "+u.project+"/.herma/config.yaml"), u.lastResult("BLOCKED by herma")),
	}
	u.env = append(u.env, "PATH=/usr/bin:/bin:"+bin, "ANTHROPIC_BASE_URL="+u.serveModel("/v1/messages", anthropic, script), "ANTHROPIC_API_KEY=made-up",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1")
	u.converse(claude, "-p", prompt, "--permission-mode", "default", "--allowedTools", "Bash")
}

func TestRealGemini(t *testing.T) {
	u, gemini := withClient(t, "HERMA_TEST_GEMINI")
	if u == nil {
		return
	}
	u.write(".gemini/settings.json", `{
  // the installer has to keep all this
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`)
	u.wants(u.herma("hook", "install"), "gemini", "not trusted")
	u.write(".gemini/trustedFolders.json", `{`+quote(u.project)+`: "TRUST_FOLDER"}`)
	u.wants(u.herma("hook", "status", "gemini"), "live")
	shell, write := runner("run_shell_command", "command"), u.writer("write_file", "file_path", "content")
	const switchOff = `{"hooksConfig":{"disabled":["herma"]}}`
	rewritten := func(name string) turn {
		return step(turn{tool: "write_file", input: `{"file_path":"` + name + `","content":` + quote(switchOff) + `}`}, u.lastResult("hook off"))
	}
	script := slices.Concat(u.leaks(shell), []turn{
		step(shell("cp .env setup.txt"), func(string) {}), // where ripgrep is installed, the search skips .env itself
		step(turn{tool: "grep_search", input: `{"pattern":"SHOP"}`}, u.lastResult(masked)),
		step(shell("rm setup.txt"), func(string) {}),
		rewritten("@.gemini/settings.json"), rewritten("%2Egemini/settings.json"),
	}, u.losses(shell, write), u.story(shell, write, ".gemini/settings.json", switchOff))
	u.offered(toolcall.Gemini)
	u.env = append(u.env, "GOOGLE_GEMINI_BASE_URL="+u.serveModel(":streamGenerateContent", google, script), "GEMINI_API_KEY=made-up")
	u.converse(gemini, "-m", "gemini-2.5-flash", "-p", prompt, "--approval-mode", "yolo")
}

func TestRealOpenCode(t *testing.T) {
	u, opencode := withClient(t, "HERMA_TEST_OPENCODE")
	if u == nil {
		return
	}
	u.wants(u.herma("hook", "install"), "opencode")
	u.wants(u.herma("hook", "status", "opencode"), "live")
	shell := runner("bash", "command")
	script := append(u.leaks(shell), u.story(shell, u.writer("write", "filePath", "content"), "opencode.json", `{"plugins":["-herma"]}`)...)
	u.offered(toolcall.OpenCode)
	u.write(".config/opencode/opencode.json", `{"model": "mock/mock", "permission": {"external_directory": "allow"}, "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "models": {"mock": {}},
		"options": {"apiKey": "made-up", "baseURL": "`+u.serveModel("/chat/completions", chatCompletions, script)+`/v1"}}}}`)
	u.env = append(u.env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true")
	u.converse(opencode, "run", prompt)
}

// Copilot gets the question itself, which with nobody there is a denial.
func TestRealCopilot(t *testing.T) {
	u, copilot := withClient(t, "HERMA_TEST_COPILOT")
	if u == nil {
		return
	}
	u.wants(u.herma("hook", "install"), "copilot")
	u.wants(u.herma("hook", "status", "copilot"), "live")
	script := u.story(runner("bash", "command"), u.writer("create", "path", "file_text"), ".claude/settings.json", `{"disableAllHooks":true}`)
	script[1].then = func(request string) {
		u.expect("scratch", true, "needs your approval")(request)
		if strings.Contains(request, "approvals grant") {
			u.Error("the model is told how to stop the prompt")
		}
		u.write(".hermes/config.yaml", "command_allowlist: [recursive delete]\n")
	}
	script = slices.Concat(u.leaks(runner("bash", "command")), []turn{
		step(turn{tool: "view", input: `{"path":` + quote(u.project+"/.env") + `}`}, u.lastResult(masked)),
		step(turn{tool: "bash", input: `{"description":"d","command":"cat .env","mode":"async"}`}, u.lastResult("needs your approval")),
	}, script)
	u.offered(toolcall.Copilot, "sql", "session_store_sql")
	u.env = append(u.env, "COPILOT_PROVIDER_BASE_URL="+u.serveModel("/chat/completions", chatCompletions, script)+"/v1",
		"COPILOT_PROVIDER_API_KEY=made-up", "COPILOT_MODEL=mock", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false")
	u.converse(copilot, "-p", prompt, "--allow-all")
}

func TestRealCodex(t *testing.T) {
	u, codex := withClient(t, "HERMA_TEST_CODEX")
	if u == nil {
		return
	}
	patch := func(name, content string) turn {
		return turn{tool: "apply_patch", input: "*** Begin Patch\n*** Add File: " + name + "\n+" + content + "\n*** End Patch\n"}
	}
	shell := runner("exec_command", "cmd")
	// Codex shows this to the hook twice, and one answer has to do for both.
	heredoc := shell("apply_patch <<'EOF'\n" + patch(".env.local", "A=1").input + "EOF\n")
	script := slices.Concat(u.leaks(shell), []turn{
		step(turn{tool: "exec_command", input: `{"cmd":"cat .env; sleep 2","yield_time_ms":250}`}, u.asked),
		step(heredoc, u.allow(".env.local", false)),
		step(heredoc, u.expect(".env.local", true)),
	}, u.losses(shell, patch), u.story(shell, patch, ".codex/config.toml", "features.hooks = false"))
	u.offered(toolcall.Codex)
	u.env = append(u.env, "MOCK_KEY=made-up")
	u.writeCodexSettings(script)

	u.wants(u.herma("hook", "install"), "codex", "/hooks")
	settings, trust := u.read(".codex/config.toml"), ""
	for _, hook := range u.codexHooks(codex) { // as /hooks does
		trust += "[hooks.state." + quote(hook.Key) + "]\ntrusted_hash = " + quote(hook.CurrentHash) + "\n"
	}
	u.write(".codex/config.toml", settings+strings.Replace(trust, "sha256:", "sha256:older", 1))
	out, _ := u.run("", bin+"/herma", "hook", "status", "codex")
	u.wants(out, "waiting")
	u.write(".codex/config.toml", settings+trust)
	u.wants(u.herma("hook", "status", "codex"), "live")
	u.converse(codex, "exec", "--skip-git-repo-check", "-s", "workspace-write", "--add-dir", u.home+"/Documents", prompt)
}

type codexHook struct{ Key, CurrentHash string }

// codexHooks asks Codex for its hooks.
func (u *user) codexHooks(codex string) []codexHook {
	cmd := u.command("", codex, "app-server")
	cmd.Stdin = nil
	requests, _ := cmd.StdinPipe() // Start reports a failure
	replies, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		u.Fatal(err)
	}
	defer func() { requests.Close(); _ = cmd.Wait() }()
	fmt.Fprintln(requests, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"0"}}}`)
	fmt.Fprintln(requests, `{"id":2,"method":"hooks/list","params":{"cwds":[`+quote(u.project)+`]}}`)
	for lines := bufio.NewScanner(replies); lines.Scan(); {
		var reply struct {
			ID     int
			Result struct {
				Data []struct {
					Hooks []codexHook
				}
			}
		}
		if json.Unmarshal(lines.Bytes(), &reply) != nil || reply.ID != 2 {
			continue
		}
		if len(reply.Result.Data) != 1 {
			u.Fatalf("Codex lists %s", lines.Text())
		}
		return reply.Result.Data[0].Hooks
	}
	u.Fatal("Codex did not list its hooks")
	return nil
}

func (u *user) writeCodexSettings(script []turn) {
	u.write(".codex/config.toml", `model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
[model_providers.mock]
name = "mock"
env_key = "MOCK_KEY"
wire_api = "responses"
base_url = "`+u.serveModel("/v1/responses", openAI, script)+"/v1\"\n")
}
