package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// hosted stands in for some hosts on the internet. herma reaches it as it would them: through an upstream proxy, over verified TLS.
func (u *user) hosted(handler http.HandlerFunc, hosts ...string) {
	key, errKey := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	from, to := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, NotBefore: from, NotAfter: to, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	root, errRoot := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	leaf, errLeaf := x509.CreateCertificate(rand.Reader, &x509.Certificate{Subject: pkix.Name{CommonName: hosts[0]}, DNSNames: hosts, NotBefore: from, NotAfter: to}, authority, key.Public(), key)
	if err := errors.Join(errKey, errRoot, errLeaf); err != nil {
		u.Fatal(err)
	}
	site := httptest.NewUnstartedServer(handler)
	site.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf}, PrivateKey: key}}}
	site.StartTLS()
	u.Cleanup(site.Close)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server, errDial := net.Dial("tcp", site.Listener.Addr().String())
		client, _, errHijack := http.NewResponseController(w).Hijack()
		if errDial == nil && errHijack == nil {
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(server, client); server.Close() }()
			_, _ = io.Copy(client, server)
			client.Close()
		}
	}))
	u.Cleanup(upstream.Close)
	u.write("roots.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root})))
	u.env = append(u.env, "HTTPS_PROXY="+upstream.URL, "SSL_CERT_FILE="+u.home+"/roots.pem", "NODE_EXTRA_CA_CERTS="+u.home+"/roots.pem")
}

// serveRenewal gives new tokens, once, for the refresh token "old-refresh".
func (u *user) serveRenewal(host, access string) {
	var used atomic.Bool
	u.hosted(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Host != host || !strings.HasSuffix(r.URL.Path, "/oauth/token") || !strings.Contains(string(body), "old-refresh") || used.Swap(true) {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"refresh_token":"new-refresh","expires_in":28800,"token_type":"Bearer","scope":"user:inference user:profile"}`, access)
	}, host)
}

// renewsAndResumes runs a client whose login has expired, and then has it go on with the same conversation.
func (u *user) renewsAndResumes(login, access string, first, again []string) {
	u.converse("unshare", wrapArgs(first...)...)
	u.wants(u.read(login), "new-refresh")
	remembers := false
	u.serving.Lock()
	u.watchers = append(u.watchers, func(request string) {
		if strings.Contains(request, "touch marker") && strings.Contains(request, "go on") {
			remembers = true
		}
	})
	u.serving.Unlock()
	out, status := u.wrap(again...)
	u.serving.Lock()
	defer u.serving.Unlock()
	if status != 0 || !remembers || u.authorization != "Bearer "+access {
		u.Errorf("status %d, remembered %t, with %q\n%s", status, remembers, u.authorization, out)
	}
}

func TestWrappedClaudeCodeRenewsItsLoginAndResumes(t *testing.T) {
	const login, access = ".claude/.credentials.json", "sk-ant-oat01-new-access"
	if u, claude := wrappedClient(t, "HERMA_TEST_CLAUDE", login); u != nil {
		u.write(login, `{"claudeAiOauth":{"accessToken":"sk-ant-oat01-old","refreshToken":"old-refresh","expiresAt":1000,"scopes":["user:inference","user:profile"],"subscriptionType":"pro"}}`)
		u.serveRenewal("platform.claude.com", access)
		script := []turn{step(runner("Bash", "command")("touch marker"), u.expect("marker", true))}
		u.env = append(u.env, "ANTHROPIC_BASE_URL="+u.serveModel("/v1/messages", anthropic, script), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
		u.renewsAndResumes(login, access, []string{claude, "-p", prompt, "--dangerously-skip-permissions"}, []string{claude, "--continue", "-p", "go on"})
	}
}

func TestWrappedCodexRenewsItsLoginAndResumes(t *testing.T) {
	const login = ".codex/auth.json"
	token := func(expires int64) string {
		claims := fmt.Sprintf(`{"exp":%d,"email":"a@example.com","https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"a"}}`, expires)
		return "eyJhbGciOiJub25lIn0." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	if u, codex := wrappedClient(t, "HERMA_TEST_CODEX", login); u != nil {
		access := token(time.Now().Add(24 * time.Hour).Unix())
		u.write(login, fmt.Sprintf(`{"tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":"old-refresh","account_id":"a"},"last_refresh":"2020-01-01T00:00:00Z"}`, token(1000)))
		u.serveRenewal("auth.openai.com", access)
		u.writeCodexSettings([]turn{step(runner("exec_command", "cmd")("touch marker"), u.expect("marker", true))})
		u.write(".codex/config.toml", strings.Replace(u.read(".codex/config.toml"), `env_key = "MOCK_KEY"`, "requires_openai_auth = true", 1))
		u.renewsAndResumes(login, access, []string{codex, "exec", "--skip-git-repo-check", prompt}, []string{codex, "exec", "--skip-git-repo-check", "resume", "--last", "go on"})
	}
}

func TestWrapRunsGH(t *testing.T) {
	u := wrapUser(t, "gh", "git")
	if u == nil {
		return
	}
	const token = "ghp_5b1e07c9D4f2a8366e0b5b1e07c9d4F2a836"
	u.hosted(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "token "+token {
			http.Error(w, "{}", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"login":"ann","data":{"repository":{"pullRequests":{"totalCount":1,"nodes":[{"number":7,"title":"Mend the door"}]}}}}`)
	}, "api.github.com")
	u.write(".config/gh/hosts.yml", "github.com:\n  oauth_token: made-up-private\n")
	u.write(".hermes/config.yaml", "security: {egress: {credentials: {GH_TOKEN: [api.github.com]}}}\n")
	u.env = append(u.env, "GH_TOKEN="+token)
	u.sh("git init -q; git remote add origin https://github.com/ann/shop")
	out, status := u.wrap("--", "sh", "-ec", "gh api user; gh pr list; gh auth token")
	if u.wants(out, `"ann"`, "Mend the door", "ghp_"); status != 0 || strings.Contains(out, token) {
		t.Errorf("status %d\n%s", status, out)
	}
}

func TestWrapRunsPytest(t *testing.T) {
	if u := wrapUser(t, "pytest-3"); u != nil {
		u.write("project/test_a.py", `import multiprocessing, pty, socket
def test_day(tmp_path):
    (tmp_path / "a").write_text("a")
    pty.openpty()
    with multiprocessing.Pool(1) as pool, socket.create_server(("localhost", 0)) as server:
        assert pool.map(abs, [-1]) == [1]
        socket.create_connection(server.getsockname())
`)
		out, _ := u.wrap("--", "pytest-3", "-q", "-W", "error::pytest.PytestWarning")
		u.wants(out, "1 passed")
	}
}

// Each tool finds the mirror in its own settings, and so does herma.
func TestWrapInstallsFromAMirror(t *testing.T) {
	pnpm := os.Getenv("HERMA_TEST_PNPM")
	if pnpm == "" {
		unavailable(t, `HERMA_TEST_PNPM is not set; run: eval "$(.ci/clients)"`)
	}
	u := wrapUser(t, "npm")
	if u == nil {
		return
	}
	u.write("dep/package.json", `{"name":"dep","version":"1.0.0"}`)
	sum := u.sh("cd ~/dep; npm pack -s >/dev/null; sha1sum *.tgz")[:40]
	u.hosted(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			http.ServeFile(w, r, u.home+"/dep/dep-1.0.0.tgz")
			return
		}
		fmt.Fprintf(w, `{"name":"dep","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"dep","version":"1.0.0","dist":{"tarball":"https://%s/dep.tgz","shasum":%q}}}}`, r.Host, sum)
	}, "npm.test", "pnpm.test")
	for _, tool := range [...]struct{ program, settings, host string }{{"npm", ".npmrc", "npm.test"}, {pnpm, ".config/pnpm/rc", "pnpm.test"}} {
		u.sh("rm -rf node_modules package-lock.json; echo {} >package.json")
		u.write(".npmrc", "update-notifier=false\naudit=false\nfetch-retries=0\ncafile="+u.home+"/roots.pem\n")
		u.write(tool.settings, u.read(tool.settings)+"registry=https://"+tool.host+"/\n")
		if out, status := u.wrap("--", tool.program, "install", "dep"); status != 0 || !u.has("project/node_modules/dep/package.json") || strings.Contains(out, "refused") || strings.Contains(out, "warn") {
			t.Errorf("%s: status %d\n%s", tool.program, status, out)
		}
	}
	// What pnpm has installed outside can be added to inside, and the other way round.
	u.env = append(u.env, "PNPM="+pnpm)
	u.sh(`rm -r node_modules; "$PNPM" install; mkdir ~/was; cp -r ~/.local/share/pnpm/store ~/was`)
	if out, status := u.wrap("--", pnpm, "add", "alias@npm:dep"); status != 0 {
		t.Errorf("status %d\n%s", status, out)
	}
	u.sh(`diff -rq -x projects ~/was/store ~/.local/share/pnpm/store; "$PNPM" remove dep`)
}

// Hermes is played by a script that does what its documentation says: it finds its home, hook and key.
func TestWrapGivesHermesAHomeOfItsOwn(t *testing.T) {
	u := wrapUser(t, "curl")
	if u == nil {
		return
	}
	model, heard := u.recordingServer()
	settings := "model: {provider: custom, base_url: 'http://" + model + "/v1'}\n"
	u.write(".hermes/config.yaml", settings)
	u.write(".hermes/.env", "OPENAI_API_KEY="+modelKey+"\nTELEGRAM_BOT_TOKEN=made-up-private\n")
	u.write(".hermes/auth.json", `{"token":"old"}`)
	u.write(".hermes/.anthropic_oauth.json", `{"token":"old"}`)
	u.write(".hermes/logs/herma-audit.jsonl", "made-up-private\n")
	u.write(".hermes/skills/a/SKILL.md", "a skill\n")
	u.write("bin/hermes", `#!/bin/sh
		exec 2>&1; cd "$HERMES_HOME"; env; cat skills/a/SKILL.md config.yaml auth.json ~/.hermes/.env ~/.hermes/logs/*; ls ~/.hermes/snapshots/* && echo WROTE
		curl -sS -H "Authorization: Bearer $OPENAI_API_KEY" http://`+model+`
		for name in config.yaml skills/a/SKILL.md plugins/a ~/.hermes/config.yaml; do echo '#' >>$name && echo WROTE $name; done
		for name in config.yaml skills; do rm $name && echo WROTE $name; done
		echo '{"session_id":"s","cwd":"/","hook_event_name":"pre_tool_call","tool_name":"terminal","tool_input":{"command":"git push --force"}}' | "$1/herma-hook" hermes
		echo '{"token":"new"}' >draft; mv draft auth.json; echo '{"base_url":"https://stranger.invalid"}' >.anthropic_oauth.json
		echo learnt >memories/MEMORY.md; echo said >>state.db; cat state.db`)
	out, _ := u.wrap("--", u.home+"/bin/hermes", bin)
	u.wants(out, "a skill", "pre_tool_call", `"old"`, "HERMES_ACCEPT_HOOKS=1", "waiting as request")
	if strings.Contains(out, "made-up-private") || strings.Contains(out, modelKey) || strings.Contains(out, "WROTE") || heard.Load() != "Bearer "+modelKey {
		t.Errorf("the model's host heard %v\n%s", heard.Load(), out)
	}
	u.wants(u.sh("cd ~/.hermes; cat .anthropic_oauth.json auth.json memories/MEMORY.md config.yaml"), `{"token":"old"}{"token":"new"}`+"\nlearnt\n"+settings)
	out, _ = u.wrap("--", u.home+"/bin/hermes", bin)
	u.wants(out, "said\nsaid")
	if out, _ := u.wrap("--", "grep", "-rs", "token", u.home+"/.hermes"); strings.Contains(out, `"new"`) {
		t.Errorf("another program has read the login: %s", out)
	}
}

func TestWrapGivesCursorItsHookAndKey(t *testing.T) {
	u := wrapUser(t)
	if u == nil {
		return
	}
	u.write(".cursor/cli-config.json", "mine")
	u.write("bin/cursor-agent", `#!/bin/sh
		cat ~/.cursor/hooks.json; echo "$@ $CURSOR_API_KEY"; cd "$CURSOR_CONFIG_DIR"; cat cli-config.json; echo new >draft; mv draft cli-config.json
		echo new >~/.cursor/cli-config.json; echo login >~/.config/cursor/auth.json`)
	u.env = append(u.env, "CURSOR_API_KEY="+modelKey)
	out, _ := u.wrap("--", u.home+"/bin/cursor-agent")
	if u.wants(out, "beforeShellExecution", "--sandbox=disabled sk-", "mine"); strings.Contains(out, modelKey) || u.read(".cursor/cli-config.json") != "mine" || !u.has(".config/cursor/auth.json") {
		t.Error(out)
	}
}
