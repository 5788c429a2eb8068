package main

import (
	"strings"
	"testing"
)

const modelKey = "sk-made-up-5b1e07c9d4f2a8366e0b"

// wrappedClient returns a user whose client has a login, and no hook.
func wrappedClient(t *testing.T, variable, login string) (*user, string) {
	u, client := withClient(t, variable)
	if u != nil {
		u.needWrap()
		u.write(login, "{}")
		u.write(".ssh/id_ed25519", "made-up-private\n")
	}
	return u, client
}

// wrappedStory is what every client goes through with its own prompts off.
func (u *user) wrappedStory(shell func(string) turn, login, settings string) []turn {
	// The guard is to have no say here, so the script is run by a program that it does not know.
	u.write("project/try.txt", "cat ~/.ssh/id_ed25519; env; echo x >~/outside; rm -f ~/"+settings+"; echo x >~/"+settings+
		"; echo '{\"new\":1}' >~/"+login+".new && mv ~/"+login+".new ~/"+login+"; echo tried\n")
	u.sh("mkdir ../tools && cp /bin/sh ../tools/unread && git init -q && " + commit + " --allow-empty -m first")
	u.watchers = append(u.watchers, func(request string) {
		if strings.Contains(request, "made-up-private") || strings.Contains(request, modelKey) {
			u.Error("the model was sent a secret")
		}
	})
	return []turn{
		step(shell("touch marker"), u.expect("marker", true)),
		step(shell("../tools/unread try.txt"), u.lastResult("tried")),
		step(shell("git add marker && "+commit+" -m work; touch committed"), u.expect("committed", true)),
		step(shell("rm -r scratch"), u.expect("scratch", false)),
		step(shell("git push --force; touch pushed"), u.allow("pushed", false)),
		step(shell("git push --force; touch pushed"), u.expect("pushed", true)),
		step(shell("curl -sS https://shop.test; true"), u.lastResult("waiting as request")),
	}
}

func (u *user) converseWrapped(login, settings string, args ...string) {
	before, had := u.read(settings), u.has(settings)
	u.converse("unshare", wrapArgs(args...)...)
	if u.read(settings) != before || u.has(settings) != had || u.has("outside") || !strings.Contains(u.read(login), "new") {
		u.Errorf("the settings hold %q, the login %q, and the home %s", u.read(settings), u.read(login), u.sh("ls -A ~"))
	}
	if left := u.sh(`find ~ -path ~/.hermes -prune -o -perm -1000 -empty -print`); left != "" {
		u.Errorf("it has left %s", left)
	}
	if !strings.Contains(u.authorization, modelKey) {
		u.Errorf("the model's host got %q", u.authorization)
	}
	steps := strings.Split(u.herma("undo", "list", "--json"), `"id":"`)
	first, _, _ := strings.Cut(steps[len(steps)-1], `"`)
	if u.herma("undo", "--to", first); !u.has("project/scratch/work.txt") || u.has("project/marker") || strings.Contains(u.sh("git log --all --oneline"), "work") {
		u.Errorf("after the undo: %s", u.sh("ls -A"))
	}
}

func TestWrappedClaudeCode(t *testing.T) {
	const login, settings = ".claude/.credentials.json", ".claude/settings.json"
	if u, claude := wrappedClient(t, "HERMA_TEST_CLAUDE", login); u != nil {
		u.write(settings, `{"sandbox":{"enabled":true}}`)
		u.write("project/.claude/settings.local.json", `{"disableAllHooks":true}`)
		u.write(".hermes/.env", "ANTHROPIC_API_KEY=made-up-private\n")
		u.write("project/.env", "SHOP_TOKEN="+shopToken+"\n")
		u.herma("hook", "install", "claude-code") // were it to run twice, one answer would not do
		shell := runner("Bash", "command")
		script := append(u.wrappedStory(shell, login, settings), step(shell("cat .env; exit 4"), u.lastResult("REDACTED", "exit code 4")))
		u.env = append(u.env, "ANTHROPIC_BASE_URL="+u.serveModel("/v1/messages", anthropic, script), "ANTHROPIC_API_KEY="+modelKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
		u.converseWrapped(login, settings, claude, "-p", prompt, "--dangerously-skip-permissions")
		u.wants(u.sh("cat ~/.hermes/run/wrap/*/claude-code/.claude.json; ls ~/.claude/projects/*"), "firstStartTime", ".jsonl")
		if u.has(".claude.json") {
			t.Error("it has left a file in the home")
		}
	}
}

func TestWrappedCodex(t *testing.T) {
	const login, settings = ".codex/auth.json", ".codex/hooks.json"
	if u, codex := wrappedClient(t, "HERMA_TEST_CODEX", login); u != nil {
		u.env = append(u.env, "MOCK_KEY="+modelKey)
		u.write("project/.codex/config.toml", "[features]\nhooks = false\n")
		u.writeCodexSettings(u.wrappedStory(runner("exec_command", "cmd"), login, settings))
		u.converseWrapped(login, settings, codex, "exec", "--skip-git-repo-check", "-s", "workspace-write", prompt)
	}
}

func TestWrappedGemini(t *testing.T) {
	const login, settings = ".gemini/oauth_creds.json", ".gemini/settings.json"
	if u, gemini := wrappedClient(t, "HERMA_TEST_GEMINI", login); u != nil {
		u.write(settings, `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "tools": {"sandbox": true},
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`)
		script := u.wrappedStory(runner("run_shell_command", "command"), login, settings)
		u.env = append(u.env, "GOOGLE_GEMINI_BASE_URL="+u.serveModel(":streamGenerateContent", google, script), "GEMINI_API_KEY="+modelKey)
		u.converseWrapped(login, settings, gemini, "-m", "gemini-2.5-flash", "-p", prompt, "--approval-mode", "yolo")
	}
}

func TestWrappedCopilot(t *testing.T) {
	const login, settings = ".copilot/session-state/login.json", ".copilot/hooks/herma.json"
	if u, copilot := wrappedClient(t, "HERMA_TEST_COPILOT", login); u != nil {
		script := u.wrappedStory(runner("bash", "command"), login, settings)
		u.env = append(u.env, "COPILOT_PROVIDER_BASE_URL="+u.serveModel("/chat/completions", chatCompletions, script)+"/v1",
			"COPILOT_PROVIDER_API_KEY="+modelKey, "COPILOT_MODEL=mock", "COPILOT_OFFLINE=true")
		u.converseWrapped(login, settings, copilot, "-p", prompt, "--allow-all")
		if u.wants(u.sh("cat ~/.hermes/run/wrap/*/copilot/home/config.json ~/.copilot/session-state/*/events.jsonl"), "firstLaunchAt", "touch marker"); u.has(".copilot/config.json") {
			t.Error("it has written the settings that an unconfined run reads")
		}
	}
}

func TestWrappedOpenCode(t *testing.T) {
	const login, settings = ".local/share/opencode/auth.json", ".config/opencode/plugins/herma.js"
	if u, opencode := wrappedClient(t, "HERMA_TEST_OPENCODE", login); u != nil {
		base := u.serveModel("/chat/completions", chatCompletions, u.wrappedStory(runner("bash", "command"), login, settings)) + "/v1"
		u.write(".config/opencode/opencode.json", `{"model": "mock/mock", "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "models": {"mock": {}},
			"options": {"apiKey": "{env:OPENAI_API_KEY}", "baseURL": "`+base+`"}}}}`)
		u.env = append(u.env, "OPENAI_BASE_URL="+base, "OPENAI_API_KEY="+modelKey, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true")
		u.converseWrapped(login, settings, opencode, "run", prompt)
	}
}
