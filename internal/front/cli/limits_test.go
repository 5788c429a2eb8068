//go:build unix

package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	_ "github.com/herma-guard/herma/internal/config/configtest" // keeps the machine's own policy out
)

// calling is a model that makes some calls, each written as a tool's name and its arguments.
func calling(t *testing.T, calls ...string) *modeltest.Server {
	var step modeltest.Step
	for _, call := range calls {
		name, arguments, _ := strings.Cut(call, " ")
		step.Calls = append(step.Calls, modeltest.Call{Name: name, Arguments: arguments})
	}
	return modeltest.Serve(t, func(r *modeltest.Request) modeltest.Step {
		if r.Last().ToolCallID != "" {
			return modeltest.Step{Text: "done"}
		}
		return step
	})
}

func offered(r modeltest.Request) string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Function.Name)
	}
	return strings.Join(names, " ")
}

// wantResults checks what the model was last told of its calls.
func wantResults(t *testing.T, model *modeltest.Server, wants ...string) {
	t.Helper()
	requests := model.Requests()
	messages := requests[len(requests)-1].Messages
	for i, message := range messages[max(0, len(messages)-len(wants)):] {
		if !strings.Contains(message.Content, wants[i]) {
			t.Errorf("call %d gave %s, without %q", i, message.Content, wants[i])
		}
	}
}

func (h *host) has(name string) bool {
	_, err := os.Stat(filepath.Join(h.dir, name))
	return err == nil
}

const (
	touch    = `terminal {"command":"touch made"}`
	withheld = "The tool is withheld"
	patient  = "approvals: {mode: manual, denial_breaker_threshold: 0}\n"
)

func TestWhatIsSwitchedOffIsNotOfferedAndIsRefused(t *testing.T) {
	t.Parallel()
	model := calling(t, touch, `mcp_shop_refund {}`, `mcp_idle_query {}`, `skill_view {"name":"old"}`, `skill_view {"name":"shared"}`, `mcp_shop_query {}`,
		`cronjob {"action":"create","schedule":"1h","prompt":"go","enabled_toolsets":["terminal"]}`, `cronjob {"action":"create","schedule":"1h","prompt":"go","name":"job"}`)
	h := newHost(t, model.Config()+patient+`
agent: {disabled_toolsets: [code_execution]}
platform_toolsets: {cli: [skills, cronjob, code_execution, mcp-shop]}
skills: {disabled: [old], external_dirs: [~/team]}
mcp_servers:
  shop: {command: shop-mcp, trust: untrusted, tools: {include: [query, "merge_*"]}}
  idle: {command: touch, args: [started]}
`)
	backendtest.Write(t, h.home+"/skills/old/SKILL.md", "Outdated.")
	backendtest.Write(t, h.home+"/../team/shared/SKILL.md", "---\nrequired_environment_variables: [HOME]\n---\nBe brief.")
	h.expect(0, "done", "chat", "-q", "go")
	first := model.Requests()[0]
	if got := offered(first); got != "skills_list skill_view cronjob mcp_shop_merge_branch mcp_shop_query" || strings.Contains(first.Messages[0].Content, `"old"`) {
		t.Errorf("offered %s, with the prompt %s", got, first.Messages[0].Content)
	}
	wantResults(t, model, withheld, withheld, withheld, withheld, `Be brief.","withheld":["HOME"]`, "Lets an untrusted server act", "cannot do more than the session", "success")
	h.expect(0, `"tool.withheld"`, "log", "--json")
	h.expect(1, "refused 5 of its calls", "cron", "run", "job")
	if got := offered(model.Requests()[2]); got != "skills_list skill_view mcp_shop_merge_branch mcp_shop_query" || h.has("made") || h.has("started") {
		t.Errorf("the job was offered %s; the command ran: %v; the server started: %v", got, h.has("made"), h.has("started"))
	}
}

func TestServeOffersOnlyWhatIsOn(t *testing.T) {
	t.Parallel()
	h := newHost(t, "agent: {disabled_toolsets: [terminal]}\nplatform_toolsets: {mcp: [terminal, search]}")
	client, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: h.herma("mcp", "serve")}, nil)
	pt.Must(t, err)
	defer client.Close()
	list, err := client.ListTools(t.Context(), nil)
	pt.Must(t, err)
	result, err := client.CallTool(t.Context(), &sdk.CallToolParams{Name: "terminal", Arguments: json.RawMessage(`{"command":"touch made"}`)})
	pt.Must(t, err)
	if len(list.Tools) != 1 || list.Tools[0].Name != "web_search" || !result.IsError || h.has("made") {
		t.Errorf("%d tools; the call gave %+v", len(list.Tools), result)
	}
	h.expect(0, `"tool.withheld"`, "log", "--json")
}

func TestAWebhookHasNoShellUnlessItsRouteSaysSo(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	pt.Must(t, err)
	address := listener.Addr().(*net.TCPAddr)
	pt.Must(t, listener.Close())
	model := calling(t, touch)
	h := newHost(t, model.Config()+fmt.Sprintf(`mcp_servers: {shop: {command: shop-mcp}}
platforms: {webhook: {enabled: true, extra: {host: 127.0.0.1, port: %d, secret: INSECURE_NO_AUTH,
  routes: {issues: {}, deploy: {toolsets: [terminal]}, picky: {script: pick.py}}}}}`, address.Port))
	h.startGateway(nil)
	post := func(route string, status, requests int) {
		t.Helper()
		response, err := http.Post("http://"+address.String()+"/webhooks/"+route, "application/json", strings.NewReader(`{"title":"run it"}`))
		pt.Must(t, err)
		response.Body.Close()
		for end := time.Now().Add(time.Minute); len(model.Requests()) < requests && time.Now().Before(end); {
			time.Sleep(10 * time.Millisecond)
		}
		if response.StatusCode != status {
			t.Fatalf("%s: %s", route, response.Status)
		}
	}
	post("picky", http.StatusServiceUnavailable, 0)
	post("issues", http.StatusAccepted, 2)
	if wantResults(t, model, withheld); offered(model.Requests()[0]) != "web_extract web_search" || h.has("made") {
		t.Errorf("offered %s", offered(model.Requests()[0]))
	}
	post("deploy", http.StatusAccepted, 4)
	if wantResults(t, model, `"exit_code":0`); offered(model.Requests()[2]) != "terminal process" {
		t.Errorf("offered %s", offered(model.Requests()[2]))
	}
}

func TestOnlyAnAdminUsesCommands(t *testing.T) {
	t.Parallel()
	telegram, model := pt.NewTelegram(t), calling(t, touch)
	h := newHost(t, model.Config()+"platform_toolsets: {telegram: [search]}\ngateway: {platforms: {telegram: {extra: {allow_admin_from: ["+telegram.User(1)+"], user_allowed_commands: [status]}}}}")
	h.startGateway(append(telegram.Environ(), "TELEGRAM_ALLOWED_USERS="+telegram.User(1)+","+telegram.User(2)))
	pt.Await(t, telegram, telegram.Say(pt.Said{User: telegram.User(2), Text: "/yolo"}), "Only an admin")
	pt.Await(t, telegram, telegram.Say(pt.Said{User: telegram.User(2), Text: "/status"}), "You: telegram")
	pt.Await(t, telegram, telegram.Say(pt.Said{User: telegram.User(1), Text: "/yolo"}), "YOLO mode ON")
	pt.Await(t, telegram, telegram.Say(pt.Said{User: telegram.User(1), Text: "go"}), "done")
	wantResults(t, model, withheld)
}

func TestTheUsersOwnHook(t *testing.T) {
	t.Parallel()
	const ran, accept = `"exit_code":0`, "HERMES_ACCEPT_HOOKS=1"
	const block = `grep -q '"tool_name":"terminal","tool_input":{"command":"touch made"}' && echo '{"decision":"block","reason":"not today"}'`
	for name, c := range map[string]struct{ script, more, variables, want string }{
		"blocks":           {block, "matcher: 'terminal|patch'", accept, "the user's hook says: not today"},
		"status 2":         {"echo never >&2; exit 2", "", accept, "says: never"},
		"another tool":     {block, "matcher: term", accept, ran},
		"no consent":       {block, "", "", ran},
		"stored consent":   {block, "", "STORED=1", "not today"},
		"safe mode":        {block, "", accept + " HERMES_SAFE_MODE=1", ran},
		"managed":          {block, "", "MANAGED=1 HERMES_SAFE_MODE=1", "a hook of the administrator's policy"},
		"no opinion":       {"echo {}", "fail_closed: true", accept, ran},
		"crashes":          {"exit 1", "", accept, ran},
		"crashes closed":   {"exit 1", "fail_closed: true", accept, "ended with status 1"},
		"asks":             {`grep -q '"terminal"' && echo '{"action":"approve","message":"sure?"}'`, "", accept, "the user's hook asks: sure?"},
		"has no question":  {`echo '{"decision":"approve"}'`, "", accept, ran},
		"knows the home":   {`test -f "$HERMES_HOME/config.yaml"`, "fail_closed: true", accept, ran},
		"fails open":       {"echo what", "", accept, ran},
		"fails closed":     {"echo what", "failClosed: true", accept, "its answer is not JSON"},
		"times out":        {"exec sleep 30", "fail_closed: true, timeout: 0.2", accept, "did not answer"},
		"rewrites":         {`echo '{"action":"modify","args":{"command":"true"}}'`, "", accept, "Send the call again"},
		"rewrites nothing": {`echo '{"action":"modify","args":{"command":"touch made"}}'`, "", accept, ran},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := calling(t, `terminal {"command": "to\u0075ch made"}`, `write_file {"path":"~/my hook.sh","content":""}`)
			hooks := fmt.Sprintf(`hooks: {pre_tool_call: [{command: "/no/such/herma-hook hermes", fail_closed: true}, {command: "sh '~/my hook.sh'", %s}]}`, c.more)
			h := newHost(t, model.Config()+hooks)
			backendtest.Write(t, h.home+"/../my hook.sh", c.script)
			h.environ = append(h.environ, strings.Fields(c.variables)...)
			switch name {
			case "stored consent":
				backendtest.Write(t, h.home+"/shell-hooks-allowlist.json", `{"approvals":[{"event":"pre_tool_call","command":"sh '~/my hook.sh'"}]}`)
			case "managed":
				managed := t.TempDir()
				backendtest.Write(t, managed+"/config.yaml", hooks)
				h.environ = append(h.environ, "HERMES_MANAGED_DIR="+managed)
			}
			h.expect(0, "done", "chat", "-q", "go")
			if wantResults(t, model, c.want, "Writes to a protected file"); h.has("made") != (c.want == ran) {
				t.Errorf("the command ran: %v", h.has("made"))
			}
		})
	}
}

func TestCheckAndDoctorNamePluginsThatDoNotRun(t *testing.T) {
	t.Parallel()
	h := newHost(t, "plugins: {enabled: [gate, quiet]}")
	backendtest.Write(t, h.home+"/plugins/gate/plugin.yaml", "provides_hooks: [pre_tool_call]")
	h.expect(0, "the plugin quiet does not run", "config", "check")
	if out, _ := h.herma("doctor").Output(); !strings.Contains(string(out), "the plugin gate has a pre_tool_call hook") { // its status depends on the machine
		t.Errorf("doctor says %s", out)
	}
	h.expect(0, "", "config", "add", "plugins.hermes_only", "gate")
	h.expect(0, "gate", "config", "get", "plugins.hermes_only")
}

func TestLimitsOnATurn(t *testing.T) {
	t.Parallel()
	model := calling(t, `web_search {"query":""}`, `web_search {"query":""}`, `terminal {"command":"seq 1000"}`)
	h := newHost(t, model.Config()+"tool_loop_guardrails: {loop_caps: {max_web_searches: 1}}\ntool_output: {max_bytes: 100}")
	h.expect(0, "done", "chat", "-q", "go")
	wantResults(t, model, "the query is empty", "has had its 1 searches", `"truncated":true`)
	again := modeltest.Serve(t, func(*modeltest.Request) modeltest.Step { return modeltest.Run("true") })
	if newHost(t, again.Config()+"tool_loop_guardrails: {hard_stop_enabled: true}").expect(0, "the same call", "chat", "-q", "go"); len(again.Requests()) != 5 {
		t.Errorf("the loop was stopped after %d steps", len(again.Requests()))
	}
	newHost(t, modeltest.Script(t, modeltest.Step{Hang: true}).Config()+"agent: {run_budget_seconds: 0.2}").expect(0, "agent.run_budget_seconds", "chat", "-q", "go")
}

func TestNamingAnotherManagedFolderKeepsTheSystems(t *testing.T) {
	t.Parallel()
	h, system := newHost(t, ""), t.TempDir()
	backendtest.Write(t, system+"/config.yaml", "approvals: {deny: [touch made]}")
	h.environ = append(h.environ, "HERMA_TEST_SYSTEM_DIR="+system)
	h.expect(126, "the administrator's policy in "+system, "run", "--yolo", "--", "touch made")
}
