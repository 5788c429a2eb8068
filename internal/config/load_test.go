package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/herma-guard/herma/internal/setting"
)

func TestDefaults(t *testing.T) {
	s := newScratch(t, "")
	c := s.load()
	same(t, "approvals", c.Approvals, Approvals{Mode: ModeSmart, Timeout: 300 * time.Second})
	same(t, "security", c.Security, Security{RedactSecrets: true, ProtectInstructionFiles: true})
	same(t, "undo", c.Undo, Undo{true, 7 * day, 5120 << 20, 1024 << 20})
	same(t, "audit", c.Audit, Audit{10 << 20, 5})
	same(t, "terminal", []any{c.Terminal.Backend, c.Terminal.Sandbox, c.Terminal.SandboxExplicit, c.Terminal.Network, c.Terminal.SandboxDir},
		[]any{"local", setting.SandboxProtect, false, true, filepath.Join(s.home.Dir, "sandboxes")})
	same(t, "warnings", c.Warnings, nil)
	if _, err := os.Stat(s.home.Dir); err == nil {
		t.Error("loading created the home")
	}
}

func TestEveryKeyHasAPresetThatReadsAndIsDocumented(t *testing.T) {
	s := newScratch(t, "")
	docs := s.read("../../docs/reference/configuration.md")
	for _, k := range append(s.load().keys(), new(MCPServer).keys()...) {
		if k.preset != "" && k.value.read(plain(k.preset)) != nil {
			t.Errorf("the default of %s does not read", k.name)
		}
		if !strings.Contains(docs, "`"+k.name+"`") {
			t.Errorf("%s is not documented", k.name)
		}
	}
}

func TestSample(t *testing.T) {
	s := sample(t)
	c := s.load()
	same(t, "warnings", c.Warnings, nil)
	same(t, "approvals", c.Approvals, Approvals{Mode: ModeManual, Timeout: 2 * time.Minute,
		Deny: []string{"git push --force*", "*curl*|*sh*"}, Ask: []string{"terraform apply*", "npm publish*"}})
	same(t, "allowlist", c.Allowlist, []string{"recursive delete", "docker compose *"})
	same(t, "security", c.Security, Security{
		RedactSecrets: true, ProtectInstructionFiles: true,
		WebsiteBlocklist: WebsiteBlocklist{true, []string{"*.internal.example"}, []string{filepath.Join(s.home.Dir, "blocked.txt")}},
		ProtectedPaths:   []string{filepath.Join(s.home.User, "notes")},
		WriteSafeRoots:   []string{filepath.Join(s.home.User, "work")},
	})
	same(t, "container", c.Terminal.Container, setting.Container{CPU: 1.5, MemoryMB: 2048, DiskMB: 51200, Persistent: true})
	same(t, "terminal", []string{c.Terminal.Cwd, c.Terminal.Docker.Image, c.Terminal.Docker.Env["DEBUG"], c.Terminal.SSH.Host},
		[]string{"", "debian:13", "1", "build.example"})
	same(t, "search", c.Web.SearchBackend, "searxng")
	same(t, "servers", c.MCPServers, map[string]MCPServer{"github": {
		Command: "npx", Args: []string{"-y", "server-github"}, Env: map[string]string{"GITHUB_TOKEN": "made-up-github-token"}, exclude: []string{"delete_repo"},
		Timeout: 2 * time.Minute, ConnectTimeout: time.Minute, Enabled: true}})
}

func TestEncodingsReadAlikeAndSurviveASave(t *testing.T) {
	s := sample(t)
	want := s.load().Settings()
	config, env := s.read(s.home.ConfigFile()), s.read(s.home.EnvFile())
	for _, enc := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)} {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			stored := func(text string) string {
				data, err := enc.NewEncoder().String(strings.ReplaceAll(text, "\n", newline))
				s.must(err)
				return data
			}
			s.write(s.home.ConfigFile(), stored(config))
			s.write(s.home.EnvFile(), stored(env))
			same(t, "settings", s.load().Settings(), want)
			s.must(AddAllowed(s.home, "ls"))
			s.must(SetEnv(s.home, "NEW", "1"))
			if s.read(s.home.ConfigFile()) != stored(strings.Replace(config, "compose *\n", "compose *\n- \"ls\"\n", 1)) ||
				s.read(s.home.EnvFile()) != stored(env+"NEW=1\n") {
				t.Errorf("a save did not keep %+v with %q", enc, newline)
			}
		}
	}
}

func TestValues(t *testing.T) {
	for _, tc := range []struct{ config, variable, key, want, warning string }{
		{"approvals: {mode: off}", "", "approvals.mode", `"off"`, ""},
		{"approvals: {mode: false}", "", "approvals.mode", `"off"`, ""},
		{"approvals: {mode: true}", "", "approvals.mode", `"manual"`, ""},
		{"approvals: {mode: }", "", "approvals.mode", `"manual"`, ""},
		{"approvals: {mode: ' Smart'}", "", "approvals.mode", `"smart"`, ""},
		{"approvals: {mode: yolo}", "", "approvals.mode", `"manual"`, "using manual"},
		{"approvals: {cron_mode: off}", "", "approvals.cron_mode", `"deny"`, "using deny"},
		{"approvals: {cron_mode: approve}", "", "approvals.cron_mode", `"approve"`, ""},
		{"approvals: {timeout: '1_000'}", "", "approvals.timeout", `1000`, ""},
		{"approvals: {timeout: 5m}", "", "approvals.timeout", `300`, "no unit"},
		{"approvals: {timeout: 1e300}", "", "approvals.timeout", `300`, "using 300"},
		{"approvals: {timeout: '${T}'}", "T=7", "approvals.timeout", `7`, ""},
		{"approvals: {deny: ['${env:A} ${B} $A', yes, 1.10]}", "A=x", "approvals.deny", `["x ${B} $A","yes","1.10"]`, ""},
		{"approvals: {deny: ['${A}']}", "A=x], mode: off", "approvals.deny", `["x], mode: off"]`, ""},
		{"base: &b {deny: [a], mode: off}\napprovals: {<<: *b, mode: manual}", "", "approvals.deny", `["a"]`, ""},
		{"base: &b {deny: [a], mode: off}\napprovals: {mode: manual, <<: *b}", "", "approvals.mode", `"manual"`, ""},
		{"approvals: {grants: [{rule: a, target: [x]}, {rule: b, targets: ['${A}']}]}", "A=x", grantsKey, `[{"rule":"b","targets":["${A}"]}]`, "list of targets"},
		{`command_allowlist: '["a", "b"]'`, "", allowlistKey, `["a","b"]`, "inside a string"},
		{"command_allowlist: ls", "", allowlistKey, `[]`, "ignored"},
		{"command_allowlist: [a, {b: c}]", "", allowlistKey, `[]`, "ignored"},
		{"terminal: {sandbox: false}", "", "terminal.sandbox", `"off"`, ""},
		{"terminal: {backend: ssh}", "TERMINAL_ENV=docker", "terminal.backend", `"ssh"`, ""},
		{"terminal:", "TERMINAL_ENV=docker", "terminal.backend", `"docker"`, ""},
		{"", `TERMINAL_DOCKER_VOLUMES=["\/a:/b"]`, "terminal.docker_volumes", `["/a:/b"]`, ""},
		{"security: {allow_private_urls: true}", "HERMES_ALLOW_PRIVATE_URLS=0", "security.allow_private_urls", `false`, ""},
		{"browser: {allow_private_urls: true}", "", "security.allow_private_urls", `true`, ""},
		{"", "HERMES_YOLO_MODE=On", "HERMES_YOLO_MODE", `true`, ""},
		{"", "HERMES_YOLO_MODE=maybe", "HERMES_YOLO_MODE", `false`, "using false"},
		{"HERMES_YOLO_MODE: true", "", "HERMES_YOLO_MODE", `false`, ""},
		{"mcp_servers: {a: {args: []}, b: {url: u}}", "", "mcp_servers.b.url", `"u"`, "a: expected a command"},
		{"aprovals: {mode: off}", "", "approvals.mode", `"smart"`, "did you mean approvals?"},
		{"approvals: {deyn: [a]}", "", "approvals.deny", `[]`, "did you mean approvals.deny?"},
		{"approvals:\ndeny: [a]", "", "approvals.deny", `[]`, "indentation"},
		{"approvals: {deny\u00a0: [a]}", "", "approvals.deny", `[]`, "did you mean approvals.deny?"},
		{"approvals.deny: [a]", "", "approvals.deny", `[]`, "dotted key"},
		{"security: {website_blocklist: {Domain: [a]}}", "", "security.website_blocklist.domains", `[]`, "blocklist.domains?"},
		{"---\napprovals: {mode: off}\n---\n", "", "approvals.mode", `"off"`, ""},
	} {
		c := newScratch(t, tc.config, tc.variable).load()
		got, _ := c.Get(tc.key)
		same(t, tc.config+tc.variable, string(got.Value), tc.want)
		if warnings := strings.Join(c.Warnings, "\n"); !strings.Contains(warnings, tc.warning) || tc.warning == "" && warnings != "" {
			t.Errorf("%s: warnings %q, want %q", tc.config, warnings, tc.warning)
		}
	}
}

func TestBrokenConfigIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf(", a%d: &a%d [%s]", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for _, tc := range []struct {
		config string
		line   int
		cause  string
	}{
		{"a: 1\napprovals:\n  deny: rm *\n", 3, "approvals.deny: expected a list"},
		{"approvals:\n  deny:\n    - a\n    - echo a: b\n", 4, "put quotes"},
		{"approvals:\n  deny:\n    - a\n    - #b\n", 4, "empty value"},
		{"approvals:\n  deny:\n    - a\n    - *curl*\n    - b\n", 4, "starts with *"},
		{"approvals:\n  deny:\n    - *curl\n", 3, "starts with *"},
		{"approvals:\n  deny:\n    - !rm x\n", 3, "tag"},
		{"approvals:\n  deny:\n    - “rm *”\n", 3, "typographic"},
		{"approvals:\n\u00a0\u00a0deny: [a]\n", 2, "U+00A0"},
		{"approvals:\u00a0\n  mode: off\n", 2, "U+00A0"},
		{"```yaml\na: 1\n```\n", 1, "remove the ```"},
		{"approvals:\n\tmode: off\n", 2, "tabs"},
		{"approvals:\n    mode: off\n    ask: []\n  deny: []\nb: 1\n", 4, "indentation"},
		{"a: 1\nb: \"open\nc: 2\n", 2, "not closed"},
		{"approvals: {}\nb: 1\napprovals: {}\n", 3, "already set on line 1"},
		{"approvals: off\n", 1, "expected a section"},
		{"approvals:\n  mode:off\n", 1, "expected a section"},
		{"approvals: {inline_code: never}", 1, "read or ask"},
		{"terminal: {sandbox: true}", 1, "terminal.sandbox"},
		{"terminal: {backend: dokcer}", 1, "terminal.backend"},
		{"terminal: {network: never}", 1, "true or false"},
		{"terminal: {ssh_port: 22.5}", 1, "whole number"},
		{"security: {website_blocklist: [a]}", 1, "expected a section"},
		{"security: {protected_paths: [notes]}", 1, "absolute"},
		{"security: {protected_paths: ['/${UNSET}/a']}", 1, "not set"},
		{"- a\n", 1, "key: value"},
		{"a: 1\n---\nb: 2\n", 3, "second YAML document"},
		{"a: 1\n# caf\xe9\n", 2, "not UTF-8"},
		{"a: 1\nb: \x00\n", 2, "NUL"},
		{"a: 1\nb: \x1b\n", 2, "control characters"},
		{"a\x00:\x00 \x001\x00", 1, "UTF-16 without a byte order mark"},
		{"a: &a [*a]", 1, "refers to itself"},
		{"{" + bomb + "}", 1, "aliases"},
		{"a: " + strings.Repeat("[", 200_000), 1, "depth"},
		{strings.Repeat("#", maxFileBytes+1), 0, "1 MiB"},
	} {
		s := newScratch(t, tc.config)
		_, err := Load(s.home, s.environ)
		wantError(t, err, s.home.ConfigFile(), tc.line, tc.cause)
	}
}

func TestConfigThatIsNoFile(t *testing.T) {
	s := newScratch(t, "")
	s.must(os.MkdirAll(s.home.ConfigFile(), 0o700))
	_, err := Load(s.home, s.environ)
	wantError(t, err, s.home.ConfigFile(), 0, "not a regular file")

	s.must(os.Remove(s.home.ConfigFile()))
	s.must(os.Symlink("gone", s.home.ConfigFile()))
	_, err = Load(s.home, s.environ)
	wantError(t, err, s.home.ConfigFile(), 0, "does not exist")

	s.must(os.Rename(s.home.ConfigFile(), filepath.Join(s.home.Dir, "config.yml")))
	s.write(filepath.Join(s.home.Dir, "gone"), "a: 1")
	same(t, "warns of config.yml", strings.Contains(strings.Join(s.load().Warnings, ""), "rename it"), true)
}

func TestManagedSettingsWin(t *testing.T) {
	s := newScratch(t, "approvals: {mode: off, deny: [a]}")
	managed := filepath.Join(s.managed, configName)
	s.write(managed, "approvals: {mode: manual}")
	s.write(s.home.EnvFile(), "HERMES_MANAGED_DIR=/elsewhere")
	c := s.load()
	same(t, "approvals", c.Approvals, Approvals{Mode: ModeManual, Timeout: 300 * time.Second, Deny: []string{"a"}, RequiredBy: c.Layers[0], AsksAboutLosses: true})
	got, _ := c.Get("approvals.mode")
	same(t, "source", got.Source, managed)
	wantError(t, Set(s.home, "approvals.mode", "smart"), managed, 1, "administrator")
}

func TestLocate(t *testing.T) {
	s := newScratch(t, "")
	user, root := s.home.User, s.home.Root
	work := Home{root + "/profiles/work", root, user, "work"}
	for _, tc := range []struct {
		variable, profile, active string
		want                      Home
	}{
		{"", "", "", Home{root, root, user, "default"}},
		{"", "work", "other", work},
		{"", "", "\ufeffwork\r\n", work},
		{"", "default", "work", Home{root, root, user, "default"}},
		{"~/.hermes/profiles/work/", "", "other", work},
		{"~/.hermes/sub", "", "", Home{root + "/sub", root, user, "default"}},
		{"~/data", "", "work", Home{user + "/data", user + "/data", user, "default"}},
		{"~/data/profiles/a", "b", "", Home{user + "/data/profiles/b", user + "/data", user, "b"}},
	} {
		s.write(filepath.Join(root, "active_profile"), tc.active)
		got, err := Locate([]string{"HOME=" + user, "HERMES_HOME=" + tc.variable}, tc.profile)
		s.must(err)
		same(t, fmt.Sprint(tc), got, tc.want)
	}
	for _, name := range []string{"../x", "a/b", "-a", "a b", strings.Repeat("a", 65)} {
		if _, err := Locate(s.environ, name); err == nil {
			t.Errorf("profile %q was accepted", name)
		}
	}
	same(t, "home without HOME", passwdHome("root:x:0:0::/root:/bin/sh\nann:x:7:0::/home/ann:/bin/sh\n", 7), "/home/ann")
}

func TestSettingsHideSecrets(t *testing.T) {
	s := newScratch(t, `
model: {api_key: hush1, max_tokens: 9, base_url: "https://me:hush2@a.example/v1?x=1&token=hush3", chat: 123456789012345678}
terminal: {docker_env: {ANY: hush4}, docker_extra_args: [-e, API_KEY=hush5], ssh_key: /id}
mcp_servers:
  a: {command: "x --token hush6", args: [--password, hush7, "${MY_TOKEN}"], env: {B: hush8}, headers: {C: hush9}}
`)
	s.write(s.home.EnvFile(), "MY_TOKEN=hush-hush-0\nOTHER=hush\nTERMINAL_ENV=ssh\n")
	c := s.load()
	settings := c.Settings()
	for _, key := range []string{"model", "model.api_key", "terminal", "mcp_servers.a", "mcp_servers.a.env.B", "MY_TOKEN", "OTHER"} {
		setting, found := c.Get(key)
		same(t, key+" is found", found, true)
		settings = append(settings, setting)
	}
	for _, setting := range settings {
		if strings.Contains(string(setting.Value), "hush") {
			t.Errorf("%s shows a secret: %s", setting.Key, setting.Value)
		}
	}
	for key, want := range map[string][2]string{
		"model":            {`{"api_key":"***","max_tokens":9,"base_url":"https://***@a.example/v1?x=1&token=***","chat":123456789012345678}`, s.home.ConfigFile()},
		"terminal.ssh_key": {`"/id"`, s.home.ConfigFile()},
		"terminal.backend": {`"ssh"`, "TERMINAL_ENV"},
		"TERMINAL_ENV":     {`"ssh"`, s.home.EnvFile()},
		"audit":            {`{"max_size_mb":10,"keep":5}`, "default"},
		"no.such.key":      {},
	} {
		got, _ := c.Get(key)
		same(t, key, [2]string{string(got.Value), got.Source}, want)
	}
}
