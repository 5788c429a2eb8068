//go:build unix

package mcp_test

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// reference returns a program that .ci/mcp installs.
func reference(t *testing.T, variable string) string {
	program := os.Getenv(variable)
	if program == "" && os.Getenv("HERMA_TEST_ALL") == "1" {
		t.Fatalf("%s is not set; see .ci/mcp", variable)
	} else if program == "" {
		t.Skipf("%s is not set; see .ci/mcp", variable)
	}
	return program
}

func TestTheInspectorDrivesServe(t *testing.T) {
	inspector := reference(t, "HERMA_TEST_MCP_INSPECTOR")
	m := newMachine(t, "")
	inspect := func(args ...string) string {
		out, err := m.command(inspector, append([]string{"--cli", m.root + "/herma", "mcp", "serve", "--method"}, args...)...).Output()
		if err != nil {
			t.Fatalf("%v: %s%s", err, out, m.read("stderr"))
		}
		return string(out)
	}
	run := func(command string) string {
		return inspect("tools/call", "--tool-name", "terminal", "--tool-arg", "command="+command)
	}
	m.want(inspect("tools/list"), `"terminal"`, `"read_file"`, `"readOnlyHint": true`)
	m.want(run("cat README"), "hello")
	m.write("project/old/file", "kept")
	refusal := run("rm -rf old")
	m.want(m.read("project/old/file"), "kept")
	m.allow(refusal)
	m.want(run("rm -rf old")+m.read("project/old/file"), "!BLOCKED", "!kept")
}

func TestWrapAroundServerEverything(t *testing.T) {
	everything := reference(t, "HERMA_TEST_MCP_EVERYTHING")
	m := newMachine(t, "")
	var progress atomic.Int32
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) { progress.Add(1) },
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "decline"}, nil
		},
		CreateMessageHandler: func(context.Context, *sdk.CreateMessageRequest) (*sdk.CreateMessageResult, error) { //nolint:staticcheck // servers still use it
			return &sdk.CreateMessageResult{Role: "assistant", Model: "none", Content: &sdk.TextContent{Text: "sampled text"}}, nil //nolint:staticcheck // as above
		},
	})
	client.AddRoots(&sdk.Root{URI: "file:///a-root"}) //nolint:staticcheck // as above
	wrapped := m.dialWith(client, legacy, "mcp", "wrap", "--env", "OPENAI_API_KEY", "--", everything)
	direct, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: m.command(everything)}, &sdk.ClientSessionOptions{ProtocolVersion: legacy})
	m.must(err)
	defer direct.Close()

	view := func(session *sdk.ClientSession) []string {
		listed, _ := session.ListTools(t.Context(), nil)
		prompts, _ := session.ListPrompts(t.Context(), nil)
		resources, _ := session.ListResources(t.Context(), nil)
		all, err := json.Marshal([]any{session.InitializeResult(), listed, prompts, resources})
		m.must(err)
		return []string{
			string(all), m.call(session, "get-sum", `{"a":2,"b":3}`), m.call(session, "get-tiny-image", `{}`),
			m.call(session, "get-structured-content", `{"location":"Chicago"}`), m.call(session, "no-such-tool", `{}`),
		}
	}
	m.eventually("both look the same", func() bool { return slices.Equal(view(wrapped), view(direct)) }) // it adds tools after it has started
	m.want(m.call(wrapped, "get-env", `{}`), "OPENAI_API_KEY", "[REDACTED]", "!made-up", "!UNNAMED")
	m.want(m.call(wrapped, "trigger-sampling-request", `{"prompt":"hi"}`), "sampled text")
	m.want(m.call(wrapped, "trigger-elicitation-request", `{}`), "declined")
	m.want(m.call(wrapped, "get-roots-list", `{}`), "file:///a-root")
	m.want(m.call(wrapped, "echo", `{"message":"http://127.0.0.1:9/"}`), "The user denied it")

	long := &sdk.CallToolParams{Name: "trigger-long-running-operation", Arguments: json.RawMessage(`{"duration":0.3,"steps":3}`)}
	long.SetProgressToken("p")
	_, err = wrapped.CallTool(t.Context(), long)
	m.must(err)
	m.eventually("all progress arrives", func() bool { return progress.Load() == 3 })
}
