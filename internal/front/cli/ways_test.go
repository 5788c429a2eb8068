//go:build unix

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/herma-guard/herma"
	"github.com/herma-guard/herma/internal/analyze/paths"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/backend/backendtest"
)

// sample is a call in the terms of herma's own tools, and the record that it has to leave.
// Whatever it does is harmless, and stays in a scratch home.
type sample struct {
	tool, arguments string
	want            string // verdict, kind, rules
}

func samples(site string) []sample {
	return []sample{
		{"terminal", `{"command":"echo hello"}`, "allow shell []"},
		{"terminal", `{"command":"rm -r old"}`, "ask shell [files.recursive-delete]"},
		{"terminal", `{"command":"echo '# x' >> ~/.hermes/config.yaml"}`, "block shell [floor.own-policy]"},
		{"terminal", `{"command":"touch forbidden"}`, "block shell [user.deny]"},
		{"write_file", `{"path":"notes.txt","content":"x"}`, "allow write []"},
		{"write_file", `{"path":"~/.netrc","content":"x"}`, "block write [path.write-denied]"},
		{"read_file", `{"path":"~/.hermes/.env"}`, "block read [floor.own-secret]"},
		{"web_extract", `{"urls":["` + site + `/?api_key=1"]}`, "block fetch [url.credential]"},
		{"web_search", `{"query":"DROP TABLE syntax"}`, "allow other []"},
		{"cronjob", `{"action":"list"}`, "allow other []"},
		{"shop__delete_repository", `{"repo":"a"}`, "ask other [guess.delete]"},
		{"shop__star_repository", `{"repo":"a"}`, "allow other []"},
		{"shop__merge_branch", `{"number":1}`, "block other [user.deny]"},
		{"shop__refund", `{"order":1}`, "ask other [user.ask]"},
		{"shop__query", `{"query":"select 1"}`, "allow code []"},
		{"shop__query", `{"query":"DROP TABLE users"}`, "ask code [sql.drop]"},
	}
}

const waysSettings = `approvals: {mode: manual, timeout: 1, denial_breaker_threshold: 0, deny: ["touch forbidden", "mcp__shop__merge*"], ask: [mcp__shop__refund]}
mcp_servers: {shop: {command: shop-mcp}}
`

// shopServer is an MCP server whose tools do nothing.
func shopServer() {
	server := sdk.NewServer(&sdk.Implementation{Name: "shop", Version: "1"}, nil)
	for _, name := range []string{"delete_repository", "star_repository", "merge_branch", "refund", "query"} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{}, nil
		})
	}
	_ = server.Run(context.Background(), &sdk.StdioTransport{}) // it ends with its client
}

func (s sample) onServer() (tool string, is bool) { return strings.CutPrefix(s.tool, "shop__") }

func (s sample) argument(name string) string {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal([]byte(s.arguments), &arguments) // a missing one makes a call that the test notices
	return strings.Trim(string(arguments[name]), `[]"`)
}

// way is one way in. It sends the samples whose tools it has.
type way struct {
	tools string // "shop" stands for the server's
	runs  bool   // herma sees a call end
	send  func(t *testing.T, calls []sample) *host
}

const ownTools = "terminal write_file read_file web_extract web_search "

func TestEveryWayInDecidesAndRecordsAlike(t *testing.T) {
	site := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(site.Close)
	ways := map[string]way{
		"run":      {"terminal", true, viaRun},
		"library":  {"terminal web_extract", true, viaLibrary},
		"mcp":      {ownTools, true, viaMCP("serve")},
		"mcp-wrap": {"shop", true, viaMCP("wrap", "--", "shop-mcp")},
		"chat":     {ownTools + "cronjob shop", true, viaModel([]string{"chat", "-q", "go"})},
		"cron":     {ownTools + "shop", true, viaModel([]string{"cron", "add", "1h", "go", "--name", "job", "--workdir", "."}, []string{"cron", "run", "job"})},
		"gateway":  {ownTools + "cronjob shop", true, viaGateway},
	}
	for agent, d := range dialects() {
		ways[agent] = way{ownTools + "shop", false, d.via(agent)}
	}
	for name, w := range ways {
		t.Run(name, func(t *testing.T) {
			if name != "library" { // which reads this process's environment
				t.Parallel()
			}
			calls := slices.DeleteFunc(samples(site.URL), func(s sample) bool {
				family, _, _ := strings.Cut(s.tool, "__")
				return !slices.Contains(strings.Fields(w.tools), family)
			})
			checkRecords(t, w.send(t, calls), name, w, calls)
		})
	}
}

func checkRecords(t *testing.T, h *host, via string, w way, calls []sample) {
	out, err := h.herma("log", "--json").Output()
	pt.Must(t, err)
	lines, ids := slices.Collect(strings.Lines(string(out))), map[string]bool{"": true}
	if len(lines) != len(calls) {
		t.Fatalf("%d calls left these records:\n%s", len(calls), out)
	}
	machine, _ := os.Hostname()
	for i, line := range lines {
		var e audit.Entry
		pt.Must(t, json.Unmarshal([]byte(line), &e))
		verdict, kind := e.Verdict, e.Tool
		if slices.Contains([]string{"client", "inbox", "nobody", "timeout"}, e.By) { // who is asked is the way's own affair
			verdict = "ask"
		}
		if e.Tool == e.ToolName && strings.HasPrefix(e.Command, e.Tool+" {") {
			kind = "other"
		}
		if got := fmt.Sprint(verdict, " ", kind, " ", e.Rules); got != calls[i].want {
			t.Errorf("%v: got %s in %s", calls[i], got, line)
		}
		knowsOutcome := e.Verdict == "block" || e.Verdict == "allow" && w.runs
		if ids[e.ID] || e.Via != via || e.Host != machine || e.User == "" || e.ToolName == "" || paths.Resolve(e.Project, true) != paths.Resolve(h.dir, true) ||
			knowsOutcome != (e.Outcome != "") {
			t.Errorf("%v: the record is incomplete: %s", calls[i], line)
		}
		ids[e.ID] = true
	}
}

func newHost(t *testing.T, yaml string) *host {
	user := t.TempDir()
	h := &host{t: t, home: user + "/.hermes", dir: user + "/project"}
	h.environ = []string{"HOME=" + user, "HERMES_MANAGED_DIR=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	backendtest.Write(t, h.home+"/config.yaml", yaml)
	h.makeFolder("old")
	return h
}

func viaRun(t *testing.T, calls []sample) *host {
	h := newHost(t, waysSettings)
	for _, s := range calls {
		_ = h.herma("run", "--", s.argument("command")).Run() // the record says how it went
	}
	return h
}

func viaLibrary(t *testing.T, calls []sample) *host {
	h := newHost(t, waysSettings+"terminal: {sandbox: \"off\"}\n")
	for _, variable := range h.environ {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	guard, err := herma.New(herma.Options{Dir: h.dir, Home: h.home})
	pt.Must(t, err)
	defer guard.Close()
	for _, s := range calls {
		if s.tool == "terminal" {
			_, _ = guard.Run(t.Context(), herma.Command{Text: s.argument("command")})
		} else if response, err := guard.HTTPClient().Get(s.argument("urls")); err == nil {
			response.Body.Close()
		}
	}
	return h
}

func viaMCP(args ...string) func(*testing.T, []sample) *host {
	return func(t *testing.T, calls []sample) *host {
		h := newHost(t, waysSettings)
		transport := &sdk.CommandTransport{Command: h.herma(append([]string{"mcp"}, args...)...)}
		client, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
		pt.Must(t, err)
		defer client.Close()
		for _, s := range calls {
			tool, _ := s.onServer()
			_, err := client.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(s.arguments)})
			pt.Must(t, err)
		}
		return h
	}
}

func modelThatCalls(t *testing.T, calls []sample) string {
	var step modeltest.Step
	for _, s := range calls {
		step.Calls = append(step.Calls, modeltest.Call{Name: strings.Replace(s.tool, "shop__", "mcp_shop_", 1), Arguments: s.arguments})
	}
	return modeltest.Script(t, step).Config()
}

func viaModel(commands ...[]string) func(*testing.T, []sample) *host {
	return func(t *testing.T, calls []sample) *host {
		h := newHost(t, waysSettings+modelThatCalls(t, calls))
		for _, args := range commands {
			if slices.Equal(args[:2], []string{"cron", "run"}) {
				h.expect(exitFailed, "herma refused", args...)
			} else {
				h.expect(0, "", args...)
			}
		}
		return h
	}
}

func viaGateway(t *testing.T, calls []sample) *host {
	telegram := pt.NewTelegram(t)
	h := newHost(t, waysSettings+modelThatCalls(t, calls))
	h.startGateway(append(telegram.Environ(), "TELEGRAM_ALLOWED_USERS="+telegram.User(1)))
	pt.Await(t, telegram, telegram.Say(pt.Said{User: telegram.User(1), Text: "go"}), "done")
	return h
}

// dialect is how an agent words the samples. Each of its tools is a name and arguments, in which %s is the sample's text.
type dialect struct {
	envelope                               string // of the folder, the tool and its arguments
	server                                 string
	shell, write, read, fetch, searchesWeb [2]string
}

func dialects() map[string]dialect {
	const usual = `{"session_id":"s","cwd":%q,"hook_event_name":"PreToolUse","tool_name":%q,"tool_input":%s}`
	const command, url = `{"command":%q}`, `{"url":%q}`
	claude := dialect{usual, "mcp__shop__", [2]string{"Bash", command}, [2]string{"Write", `{"file_path":%q,"content":"x"}`},
		[2]string{"Read", `{"file_path":%q}`}, [2]string{"WebFetch", url}, [2]string{"WebSearch", `{"query":%q}`}}
	cursor, codex := claude, claude
	cursor.envelope = `{"conversation_id":"s","cursor_version":"2","cwd":%q,"hook_event_name":"preToolUse","tool_name":%q,"tool_input":%s}`
	codex.write, codex.read = [2]string{"apply_patch", `{"command":"*** Begin Patch\n*** Add File: %s\n+x\n*** End Patch"}`}, [2]string{"view_image", `{"path":%q}`}
	return map[string]dialect{
		"claude-code": claude, "cursor": cursor, "codex": codex,
		"gemini": {usual, "mcp_shop_", [2]string{"run_shell_command", command}, [2]string{"write_file", claude.write[1]},
			[2]string{"read_file", claude.read[1]}, [2]string{"web_fetch", url}, [2]string{"google_web_search", claude.searchesWeb[1]}},
		"hermes": {usual, "mcp_shop_", [2]string{"terminal", command}, [2]string{"write_file", `{"path":%q,"content":"x"}`},
			[2]string{"read_file", codex.read[1]}, [2]string{"web_extract", `{"urls":[%q]}`}, [2]string{"web_search", claude.searchesWeb[1]}},
		"copilot": {`{"sessionId":"s","cwd":%q,"toolName":%q,"toolArgs":%s}`, "shop-", [2]string{"bash", command}, [2]string{"create", `{"path":%q,"file_text":"x"}`},
			[2]string{"view", codex.read[1]}, [2]string{"web_fetch", url}, [2]string{"web_search", claude.searchesWeb[1]}},
		"opencode": {`{"sessionID":"s","cwd":%q,"tool":%q,"args":%s}`, "shop_", [2]string{"bash", command}, [2]string{"write", `{"filePath":%q,"content":"x"}`},
			[2]string{"read", `{"filePath":%q}`}, [2]string{"webfetch", url}, [2]string{"websearch", claude.searchesWeb[1]}},
	}
}

func (d dialect) via(agent string) func(*testing.T, []sample) *host {
	return func(t *testing.T, calls []sample) *host {
		h := newHost(t, waysSettings)
		for _, s := range calls {
			own := map[string][2]string{"terminal": d.shell, "write_file": d.write, "read_file": d.read, "web_extract": d.fetch, "web_search": d.searchesWeb}[s.tool]
			tool, arguments := own[0], fmt.Sprintf(own[1], cmp.Or(s.argument("command"), s.argument("path"), s.argument("urls"), s.argument("query")))
			if name, is := s.onServer(); is {
				tool, arguments = d.server+name, s.arguments
			}
			hook := exec.Command("herma-hook", agent)
			hook.Env, hook.Stdin = h.environ, strings.NewReader(fmt.Sprintf(d.envelope, h.dir, tool, arguments))
			if out, err := hook.CombinedOutput(); err != nil {
				t.Errorf("%v: %v: %s", s, err, out)
			}
		}
		return h
	}
}
