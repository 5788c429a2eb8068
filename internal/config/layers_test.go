package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// under lays a system's folder and a named one over a home. Each text is a config.yaml, then "--" and a .env.
func under(t *testing.T, system, named, user string, environ ...string) *scratch {
	s := newScratch(t, "", environ...)
	SystemDir = t.TempDir()
	t.Cleanup(func() { SystemDir = "" })
	for dir, text := range map[string]string{SystemDir: system, s.managed: named, s.home.Dir: user} {
		yaml, env, _ := strings.Cut(text, "--")
		s.write(filepath.Join(dir, configName), yaml)
		s.write(filepath.Join(dir, envName), env)
	}
	return s
}

func TestTheStricterValueWinsInEveryOrder(t *testing.T) {
	for _, c := range []struct{ key, strict, loose, want string }{
		{"approvals.mode", "approvals: {mode: manual}", "approvals: {mode: off}", `"manual"`},
		{"approvals.mode", "approvals: {mode: }", "approvals: {mode: smart}", `"manual"`},
		{"approvals.cron_mode", "approvals: {cron_mode: deny}", "approvals: {cron_mode: approve}", `"deny"`},
		{"HERMES_YOLO_MODE", "--HERMES_YOLO_MODE=0", "--HERMES_YOLO_MODE=1", "false"},
		{"security.redact_secrets", "security: {redact_secrets: yes}", "--HERMES_REDACT_SECRETS=false", "true"},
		{"security.allow_private_urls", "browser: {allow_private_urls: false}", "--HERMES_ALLOW_PRIVATE_URLS=1", "false"},
		{"security.tirith_fail_open", "security: {tirith_fail_open: false}", "--TIRITH_FAIL_OPEN=true", "false"},
		{"terminal.sandbox", "--TERMINAL_SANDBOX=workspace", "terminal: {sandbox: false}", `"workspace"`},
		{"terminal.timeout", "terminal: {timeout: 30.0}", `terminal: {timeout: "90"}`, "30"},
		{"command_allowlist", "command_allowlist: [a]", "command_allowlist: [a, b]", `["a"]`},
		{"approvals.grants", "approvals: {grants: []}", "approvals: {grants: [{rule: r, targets: [t]}]}", `[]`},
		{"approvals.deny", "approvals: {deny: [a]}", "approvals: {deny: []}", `["a"]`},
		{"mcp_servers.s.trust", "mcp_servers: {s: {url: u, trust: untrusted}}", "mcp_servers: {s: {trust: full}}", `"untrusted"`},
		{"platforms.slack.enabled", "slack: {enabled: false}", "platforms: {slack: {extra: {enabled: true}}}", "false"},
	} {
		for _, texts := range [][3]string{{c.strict, c.loose, c.loose}, {c.loose, c.strict, c.loose}, {c.loose, c.loose, c.strict}, {c.strict, "", c.loose}} {
			got, _ := under(t, texts[0], texts[1], texts[2]).load().Get(c.key)
			same(t, c.key+" under "+strings.Join(texts[:], " / "), string(got.Value), c.want)
		}
	}
}

func TestRestrictionsAddUp(t *testing.T) {
	s := under(t, "approvals: {deny: [a]}\nmodel: {default: theirs}", "approvals: {deny: [b, a]}\nmodel: {default: other}", "approvals: {deny: [c]}\nmodel: {default: mine, base_url: u}")
	c := s.load()
	same(t, "deny", c.Approvals.Deny, []string{"a", "b", "c"})
	same(t, "the system's own", c.Layers[1].List("approvals.deny"), []string{"a"})
	model, _ := c.Model()
	same(t, "model", model.Model+" at "+model.BaseURL, "theirs at u")
	same(t, "overruled", c.Overruled(), []string{"model.default"})
	s.must(Set(s.home, "approvals.deny", "[d]"))
	wantError(t, Set(s.home, "model.default", "x"), filepath.Join(SystemDir, configName), 2, "administrator")

	s.write(s.home.ConfigFile(), "approvals: {deny: {a: b}}")
	_, err := Load(s.home, s.environ)
	wantError(t, err, s.home.ConfigFile(), 1, "expected a list")
}

func TestRequiredPromptsHaveNoOtherSwitch(t *testing.T) {
	const loose = "approvals: {mode: off, cron_mode: approve, single_query_mode: approve, recoverable: allow, grant_scope: class}"
	for _, system := range []string{"approvals: {mode: manual}", "--HERMES_YOLO_MODE=false"} {
		c := under(t, system, loose+"--HERMES_YOLO_MODE=1", loose, "HERMES_YOLO_MODE=1").load()
		a := c.Approvals
		if c.Yolo || a.Mode != ModeManual || a.CronApprove || a.SingleQueryApprove || a.AllowRecoverable || a.ClassScope || a.RequiredBy.Dir != SystemDir {
			t.Errorf("under %s: yolo %v, %+v", system, c.Yolo, a)
		}
	}
	same(t, "what it allows itself", under(t, "approvals: {mode: smart, cron_mode: approve}", "", "").load().Approvals.CronApprove, true)
	same(t, "a policy about other things", under(t, "approvals: {deny: [a]}", "", "", "HERMES_YOLO_MODE=1").load().Yolo, true)
}

func TestWhichToolsASessionHas(t *testing.T) {
	const servers = "\nmcp_servers: {git: {url: u, tools: {exclude: ['drop*']}}, db: {url: u}}"
	all := []Tool{{"", "terminal"}, {"", "patch"}, {"", "web_search"}, {"", "web_extract"}, {"git", "log"}, {"git", "drop/all"}, {"db", "query"}}
	for _, c := range []struct {
		system, user string
		scope        Scope
		want         string
	}{
		{"", "", Scope{"cli", nil}, "terminal patch web_search web_extract log query"},
		{"", "agent: {disabled_toolsets: [terminal, search, mcp-db, hermes-yuanbao]}", Scope{"slack", nil}, "patch web_extract log"},
		{"", `agent: {disabled_toolsets: '["debugging"]'}`, Scope{"cron", []string{"terminal", "db"}}, "query"},
		{"", "platform_toolsets: {cli: [file], slack: [hermes-slack]}", Scope{"cli", nil}, "patch log query"},
		{"", "platform_toolsets: {cli: [file, git]}", Scope{"cli", nil}, "patch log"},
		{"", "platform_toolsets: {cli: [safe, no_mcp]}", Scope{"cli", nil}, "web_search web_extract"},
		{"", "platform_toolsets: {cli: []}", Scope{"cli", nil}, "log query"},
		{"", "toolsets: [mine]\ncustom_toolsets: {mine: [file, mine, db]}", Scope{"cli", nil}, "patch query"},
		{"", "toolsets: [all]", Scope{"webhook", nil}, "web_search web_extract"},
		{"", "platform_toolsets: {webhook: [terminal]}", Scope{"webhook", nil}, "terminal"},
		{"", "platform_toolsets: {webhook: [terminal]}", Scope{"webhook", []string{"file", "git"}}, "patch log"},
		{"platform_toolsets: {webhook: [web]}", "", Scope{"webhook", []string{"terminal", "search"}}, "web_search"},
		{"platform_toolsets: {cli: [web, file]}", "platform_toolsets: {cli: [coding, db]}\ncustom_toolsets: {web: [terminal]}", Scope{"cli", nil}, "patch web_search web_extract query"},
		{"mcp_servers: {db: {tools: {exclude: query}}, git: {tools: {include: ['*']}}}", "", Scope{"mcp", nil}, "terminal patch web_search web_extract log"},
	} {
		cfg := under(t, c.system, "", c.user+servers).load()
		var got []string
		for _, tool := range all {
			if cfg.Withholds(c.scope, tool) == "" {
				got = append(got, tool.Name)
			}
		}
		same(t, c.system+" / "+c.user, strings.Join(got, " "), c.want)
	}
}

func TestALimitThatCannotBeReadStopsLoading(t *testing.T) {
	for _, yaml := range []string{"agent: {disabled_toolsets: {terminal: true}}", "platform_toolsets: [web]", "skills: {disabled: [[a]]}",
		"hooks: {pre_tool_call: check.sh}", `hooks: {pre_tool_call: [{command: "a 'b"}]}`} {
		s := newScratch(t, yaml)
		_, err := Load(s.home, s.environ)
		wantError(t, err, s.home.ConfigFile(), 1, "expected")
	}
	same(t, "a server whose filter is malformed", len(newScratch(t, "mcp_servers: {s: {url: u, tools: [a]}}").load().MCPServers), 0)
}

func TestNumbersAsPythonWritesThem(t *testing.T) {
	s := newScratch(t, `{approvals: {timeout: "30"}, agent: {max_turns: 30.0}, terminal: {ssh_port: "30.0"}, platforms: {webhook: {extra: {port: "30", rate_limit: 30.0}}}}`)
	s.write(filepath.Join(s.home.Dir, "webhook_subscriptions.json"), "\ufeff"+`{"r": {"deliver_extra": {"chat_id": -1001234567890123456}, "toolsets": ["file"]}}`)
	c := s.load()
	webhook := c.Platform("webhook")
	same(t, "numbers", []int{int(c.Approvals.Timeout.Seconds()), c.Agent.MaxSteps, c.Terminal.SSH.Port, webhook.Port, webhook.RateLimit}, slices.Repeat([]int{30}, 5))
	routes, err := webhook.Subscriptions()
	s.must(err)
	same(t, "a subscription", append(routes["r"].Toolsets, routes["r"].DeliverExtra["chat_id"]), []string{"file", "-1001234567890123456"})
}

func TestCustomProvidersAndRouting(t *testing.T) {
	const providers = "\ncustom_providers: [{name: My Lab, base_url: 'http://lab/v1/', key_env: LAB, models: {m: {context_length: 9000}}}]"
	for _, model := range []string{"{default: m, provider: 'custom:my-lab'}", "{default: m, provider: custom, base_url: 'http://lab/v1'}"} {
		e, err := newScratch(t, "model: "+model+providers, "LAB=lab-key", "OPENAI_API_KEY=other").load().Model()
		if err != nil || e.BaseURL != "http://lab/v1" || e.APIKey != "lab-key" || e.ContextLength != 9000 {
			t.Errorf("%s: %+v, %v", model, e, err)
		}
	}
	e, _ := newScratch(t, "model: m\nprovider_routing: {only: [a], ignore: [], data_collection: deny}", "OPENROUTER_API_KEY=k").load().Judge()
	same(t, "routing", string(e.Extra["provider"]), `{"only":["a"],"data_collection":"deny"}`)
}

func TestAPlatformsSettingsWhereverHermesKeepsThem(t *testing.T) {
	c := newScratch(t, `whatsapp: {}
telegram: {allowed_chats: "1, 2", group_policy: ''}
gateway: {platforms: {telegram: {extra: {allow_admin_from: [7]}}}}
platforms: {telegram: {token: t}, whatsapp_cloud: {dm_policy: disabled}}`).load()
	telegram := c.Platform("telegram")
	same(t, "fault", telegram.Fault, nil)
	same(t, "telegram", slices.Concat(telegram.AllowedChats, telegram.DirectCommands.Admins, []string{telegram.Token}), []string{"1", "2", "7", "t"})
	same(t, "whatsapp", c.Platform("whatsapp").DMPolicy, "disabled")
}
