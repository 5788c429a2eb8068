//go:build unix

package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// deleteOld asks for a scratch folder to be deleted, and reports whether it was.
func (m *machine) deleteOld(session *sdk.ClientSession) (result string, deleted bool) {
	m.write("project/old/file", "x")
	result = m.call(session, "terminal", `{"command":"rm -rf old"}`)
	return result, m.read("project/old/file") == ""
}

func TestElicitation(t *testing.T) {
	acting := func(action string, err error) answerer {
		return func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: action}, err
		}
	}
	for name, c := range map[string]struct {
		answer answerer
		runs   bool
		asks   int32 // in two calls
		says   string
	}{
		"once": {choosing("once"), true, 2, "!isError"}, "session": {choosing("session"), true, 1, "!isError"},
		"always": {choosing("always"), true, 1, "!isError"}, "deny": {choosing("deny"), false, 1, "The user denied it"},
		"decline": {acting("decline", nil), false, 1, "The user denied it"}, "cancel": {acting("cancel", nil), false, 2, "closed without an answer"},
		"empty": {acting("accept", nil), false, 2, ""}, "unknown": {choosing("yes"), false, 2, ""},
		"error": {acting("accept", errors.New("no screen")), false, 2, "no screen"},
	} {
		for _, version := range []string{legacy, current} {
			t.Run(name+" "+version, func(t *testing.T) {
				m := newMachine(t, "")
				var asks atomic.Int32
				session := m.dial(version, func(ctx context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					asks.Add(1)
					m.want(request.Params.Message, "rm -rf old", "files.recursive-delete")
					return c.answer(ctx, request)
				}, "mcp", "serve")
				result, first := m.deleteOld(session)
				m.want(result, c.says)
				if _, second := m.deleteOld(session); first != c.runs || second != c.runs || asks.Load() != c.asks {
					t.Errorf("it ran: %v, %v, with %d questions: %s", first, second, asks.Load(), result)
				}
				if kept := m.read("home/.hermes/config.yaml") != ""; kept != (name == "always") {
					t.Errorf("a grant was kept: %v", kept)
				}
			})
		}
	}
}

func TestALateAnswerDenies(t *testing.T) {
	for _, version := range []string{legacy, current} {
		t.Run(version, func(t *testing.T) {
			m := newMachine(t, "approvals: {timeout: 1}")
			result, deleted := m.deleteOld(m.dial(version, func(ctx context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				m.eventually("the question times out", func() bool { return m.read("home/.hermes/logs/herma-audit.jsonl") != "" })
				return choosing("once")(ctx, request)
			}, "mcp", "serve"))
			if m.want(result, "timed out"); deleted {
				t.Error("it ran")
			}
		})
	}
}

func TestAnAnswerCoversOnlyWhatWasAskedAndOnlyOnce(t *testing.T) {
	m := newMachine(t, "")
	m.write("project/old/file", "x")
	m.write("project/other/file", "x")
	options := &sdk.ClientOptions{ElicitationHandler: choosing("deny"), MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true}}
	session := m.dialWith(sdk.NewClient(&sdk.Implementation{Name: "test"}, options), current, "mcp", "serve")
	asked, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "terminal", Arguments: json.RawMessage(`{"command":"rm -rf old"}`)})
	m.must(err)
	yes, _ := choosing("once")(t.Context(), nil)
	for _, wantError := range []bool{false, true} {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{
			Name: "terminal", Arguments: json.RawMessage(`{"command":"rm -rf other"}`),
			RequestState: asked.RequestState, InputResponses: sdk.InputResponseMap{"herma": yes},
		})
		if m.must(err); result.IsError != wantError || m.read("project/old/file") != "" || m.read("project/other/file") == "" {
			t.Errorf("the result is %+v", result.Content[0])
		}
	}
}

func TestSessionGrantsFromTheInbox(t *testing.T) {
	for name, flags := range map[string][]string{"own": nil, "named": {"--session", "shared"}} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "")
			args := append([]string{"mcp", "serve"}, flags...)
			first, second := m.dial(current, nil, args...), m.dial(legacy, nil, args...)
			refusal, deleted := m.deleteOld(first)
			if deleted {
				t.Fatal("it ran unasked")
			}
			m.allow(refusal, "--session")
			for range 2 {
				if result, deleted := m.deleteOld(first); !deleted {
					t.Fatal(result)
				}
			}
			if result, deleted := m.deleteOld(second); deleted != (flags != nil) {
				t.Errorf("the other process gave %s", result)
			}
		})
	}
}

func TestCancellingOrLeavingEndsTheCommand(t *testing.T) {
	const sleeps = `{"command":"echo $$ > pid; exec sleep 120"}`
	t.Run("cancelling", func(t *testing.T) {
		m := newMachine(t, "terminal: {sandbox: off}")
		session := m.dial(legacy, nil, "mcp", "serve")
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, _ = session.CallTool(ctx, &sdk.CallToolParams{Name: "terminal", Arguments: json.RawMessage(sleeps)})
		}()
		pid := m.pid("pid")
		m.want(m.call(session, "read_file", `{"path":"README"}`), "hello")
		cancel()
		m.ends(pid)
	})
	t.Run("leaving", func(t *testing.T) {
		m := newMachine(t, "terminal: {sandbox: off}")
		client, herma := m.start("mcp", "serve")
		client.send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t"}}}`)
		client.send(call(1, "terminal", sleeps))
		pid := m.pid("pid")
		m.must(client.to.Close())
		m.ends(pid)
		m.must(herma.Wait())
	})
}
