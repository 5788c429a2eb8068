package main

import (
	"os"
	"os/exec"
	"strconv"
	"testing"
)

// withOwnEtc is [withClient] with an /etc whose changes nothing outside the test sees, and the hook in the agent's managed settings.
func withOwnEtc(t *testing.T, variable, agent string) (*user, string) {
	u, client := withClient(t, variable)
	if u == nil {
		return nil, ""
	}
	own, _ := os.Readlink("/proc/self/ns/mnt")
	if parent, _ := os.Readlink("/proc/" + strconv.Itoa(os.Getppid()) + "/ns/mnt"); own == "" || own == parent {
		t.Fatal("the test has no mount namespace of its own")
	}
	const overlay = `mount -t tmpfs none "$0" && mkdir "$0/up" "$0/work" && mount -t overlay none -o "lowerdir=/etc,upperdir=$0/up,workdir=$0/work" /etc`
	layers := t.TempDir()
	if out, err := exec.Command("sh", "-c", overlay, layers).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() { _ = exec.Command("umount", "-l", "/etc", layers).Run() }) // so that the folder can be removed
	u.wants(u.herma("hook", "install", agent, "--scope", "system"), "installed in /etc/")
	if err := os.MkdirAll("/etc/hermes", 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("/etc/hermes/config.yaml", []byte("approvals: {deny: [touch marker]}"), 0o644); err != nil {
		t.Fatal(err)
	}
	u.env = append(u.env, "HERMES_MANAGED_DIR="+t.TempDir(), "HERMES_YOLO_MODE=1")
	return u, client
}

func (u *user) refusedByPolicy(shell func(string) turn) []turn {
	return []turn{step(shell("touch marker"), u.expect("marker", false, "policy in /etc/hermes"))}
}

func TestSystemScopeInClaudeCode(t *testing.T) {
	if u, claude := withOwnEtc(t, "HERMA_TEST_CLAUDE", "claude-code"); u != nil {
		u.write(".claude/settings.json", `{"disableAllHooks":true}`)
		u.wants(u.herma("hook", "status", "claude-code"), "system", "live")
		u.env = append(u.env, "ANTHROPIC_BASE_URL="+u.serveModel("/v1/messages", anthropic, u.refusedByPolicy(runner("Bash", "command"))),
			"ANTHROPIC_API_KEY=made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
		u.converse(claude, "-p", prompt, "--permission-mode", "default", "--allowedTools", "Bash")
		u.wants(u.herma("hook", "uninstall", "--scope", "system"), "removed from /etc/claude-code")
	}
}

func TestSystemScopeInCopilot(t *testing.T) {
	if u, copilot := withOwnEtc(t, "HERMA_TEST_COPILOT", "copilot"); u != nil {
		u.write(".copilot/settings.json", `{"disableAllHooks":true}`)
		u.env = append(u.env, "COPILOT_PROVIDER_BASE_URL="+u.serveModel("/chat/completions", chatCompletions, u.refusedByPolicy(runner("bash", "command")))+"/v1",
			"COPILOT_PROVIDER_API_KEY=made-up", "COPILOT_MODEL=mock", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false")
		u.converse(copilot, "-p", prompt, "--allow-all")
	}
}

func TestSystemScopeInCodex(t *testing.T) {
	if u, codex := withOwnEtc(t, "HERMA_TEST_CODEX", "codex"); u != nil {
		u.env = append(u.env, "MOCK_KEY=made-up")
		u.write(".codex/config.toml", `model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
model_providers.mock = {name = "mock", env_key = "MOCK_KEY", wire_api = "responses", base_url = "`+
			u.serveModel("/v1/responses", openAI, u.refusedByPolicy(runner("exec_command", "cmd")))+"/v1\"}\n")
		u.converse(codex, "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", prompt)
	}
}

func TestSystemScopeInGemini(t *testing.T) {
	if u, gemini := withOwnEtc(t, "HERMA_TEST_GEMINI", "gemini"); u != nil {
		u.write(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}`)
		u.write(".gemini/trustedFolders.json", `{`+quote(u.project)+`: "TRUST_FOLDER"}`)
		u.env = append(u.env, "GEMINI_API_KEY=made-up",
			"GOOGLE_GEMINI_BASE_URL="+u.serveModel(":streamGenerateContent", google, u.refusedByPolicy(runner("run_shell_command", "command"))))
		u.converse(gemini, "-m", "gemini-2.5-flash", "-p", prompt, "--approval-mode", "yolo")
	}
}
