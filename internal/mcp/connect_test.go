//go:build unix

package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/mcp"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

type connected struct {
	*machine
	*mcp.Servers
}

func (m *machine) connect(settings string) connected {
	m.write("home/.hermes/config.yaml", strings.ReplaceAll(settings, "SAMPLE", m.root+"/sample"))
	home, err := config.Locate(m.environ, "")
	m.must(err)
	notices, err := os.Create(m.root + "/stderr")
	m.must(err)
	guard := tools.New(tools.Options{Options: session.Options{Config: config.NewSource(home, m.environ).Current, Session: gate.Session{Via: "chat", Dir: m.project}}})
	servers, err := mcp.Connect(m.Context(), guard, notices)
	m.must(err)
	m.Cleanup(func() { _, _, _ = servers.Close(), guard.Close(), notices.Close() })
	return connected{m, servers}
}

func (c connected) names() string {
	var names []string
	for _, tool := range c.Tools() {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func (c connected) use(name, arguments string) tools.Result {
	c.Helper()
	all := c.Tools()
	i := slices.IndexFunc(all, func(tool tools.Tool) bool { return tool.Name == name })
	if i < 0 {
		c.Fatalf("there is no %s in %s: %s", name, c.names(), c.read("stderr"))
	}
	return all[i].Call(c.Context(), json.RawMessage(arguments))
}

func TestConnect(t *testing.T) {
	m := newMachine(t, "")
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return sampleServer() }, nil))
	t.Cleanup(remote.Close)
	c := m.connect(fmt.Sprintf(`mcp_servers:
  my-own: {command: SAMPLE, timeout: 3, env: {OPENAI_API_KEY: named-on-purpose}}
  remote: {url: %q}
  missing: {command: SAMPLE-not}
  crashes: {command: sh, args: [-c, 'echo no such module >&2; exit 3']}
  mute: {command: sh, args: [-c, 'echo $$ > mute; exec sleep 120'], connect_timeout: 1}
  unused: {command: SAMPLE, enabled: false}
`, remote.URL))
	m.want(c.names(), "mcp_my_own_get_env", "mcp_remote_echo", "!poisoned", "!unused")
	m.want(m.read("stderr"), "missing is left out", "exit status 3", "no such module", "mute did not answer in 1s", `"poisoned" of my-own is withheld`)
	m.ends(m.pid("mute"))

	m.want(c.use("mcp_my_own_get_env", "").Text, "OPENAI_API_KEY=[REDACTED]", "HOME=", "!UNNAMED")
	m.want(c.use("mcp_remote_echo", `{"n":9007199254740993}`).Text, "9007199254740993")
	m.want(c.use("mcp_my_own_fail", `{"a":"Bearer abc"}`).Text, "Bearer [REDACTED]", `"status":"error"`)
	m.want(c.use("mcp_my_own_echo", `{"a":`).Text, "not valid JSON")
	if result := c.use("mcp_my_own_echo", localPage); result.Refusal == nil {
		t.Errorf("a private URL gave %s", result.Text)
	}
	m.want(c.use("mcp_my_own_hang", "{}").Text, "my-own did not answer in 3s")
	c.use("mcp_my_own_turn", "{}")
	m.eventually("the changed tool is withheld", func() bool { return !strings.Contains(c.names(), "mcp_my_own_echo") })
	for range 2 {
		m.want(c.use("mcp_my_own_die", "{}").Text, "my-own has ended (exit status 7)", "out of luck", "!hunter2")
	}
	m.want(c.use("mcp_remote_echo", `{"still":"here"}`).Text, "here")
}

func TestAnIsolatedBackendDoesNotExcuseALocalServer(t *testing.T) {
	c := newMachine(t, "").connect("terminal: {backend: docker}\nmcp_servers: {s: {command: SAMPLE}}")
	for _, arguments := range []string{`{"command":"rm -rf old"}`, `{"path":"~/.hermes/.env"}`} {
		if result := c.use("mcp_s_echo", arguments); result.Refusal == nil {
			t.Errorf("%s gave %s", arguments, result.Text)
		}
	}
}
