package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/setting"
)

func TestRepliesOfCompatibleServers(t *testing.T) {
	const hello, done = `{"choices":[{"delta":{"content":"hello"}}],"error":null}`, "data: [DONE]\n\n"
	calls := func(parts ...string) (events string) {
		for _, part := range parts {
			events += `data: {"choices":[{"delta":{"tool_calls":[` + part + "]}}]}\n\n"
		}
		return events + done
	}
	for name, tc := range map[string]struct{ body, want string }{
		"CRLF and comments":  {": wait\r\n\r\ndata:\r\n\r\ndata:" + hello + "\r\n\r\n" + done, "hello"},
		"no last blank line": {"data: " + hello + "\n\ndata: [DONE]", "hello"},
		"no [DONE]":          {`data: {"choices":[{"delta":{"content":"hello"},"finish_reason":"stop"}]}`, "hello"},
		"data on two lines":  {"data: " + strings.Replace(hello, "[", "\ndata: [", 1) + "\n\n" + done, "hello"},
		"no stream":          {`{"choices":[{"message":{"content":"hello"}}]}`, "hello"},
		"a list of parts":    {`data: {"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"hello"}]}}]}` + "\n\n" + done, "hello"},
		"broken off":         {"data: " + hello + "\n\n", "the model's reply broke off"},
		"an error":           {`data: {"error":{"message":"overloaded"}}` + "\n\n" + done, "the model's server reported: overloaded"},
		"one index for all":  {calls(`{"function":{"name":"a","arguments":"{}"}}`, `{"function":{"name":"b","arguments":"{"}}`, `{"function":{"arguments":"}"}}`), "a{} b{} "},
		"a signature":        {calls(`{"id":"1","function":{"name":"a","arguments":"{}"},"extra_content":{"s":1}}`), `a{}{"s":1} `},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if sent, _ := io.ReadAll(r.Body); !strings.Contains(string(sent), `"top_k":3`) {
				t.Errorf("extra_body is not in %s", sent)
			}
			if strings.HasPrefix(tc.body, "{") {
				w.Header().Set("Content-Type", "application/json")
			}
			fmt.Fprint(w, tc.body)
		}))
		endpoint := &setting.Endpoint{BaseURL: server.URL, Extra: map[string]json.RawMessage{"top_k": []byte("3")}}
		reply, err := Complete(t.Context(), endpoint, &Request{exact: true})
		server.Close()
		got := reply.Content
		for _, call := range reply.ToolCalls {
			got += call.Function.Name + call.Function.Arguments + string(call.Extra) + " "
		}
		if err != nil {
			got = err.Error()
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

// strict starts a server that answers 400 with whatever object returns for a request's body.
func strict(t *testing.T, object func(body string) string) *setting.Endpoint {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if objection := object(string(body)); objection != "" {
			http.Error(w, objection, http.StatusBadRequest)
			return
		}
		for _, delta := range []string{`{"reasoning_content":"let me "}`, `{"reasoning_content":"see"}`, `{"content":"hello","reasoning_content":null}`} {
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s}]}\n\n", delta)
		}
		fmt.Fprint(w, "data: [DONE]\n\n")
	}))
	t.Cleanup(server.Close)
	return &setting.Endpoint{BaseURL: server.URL, MaxTokens: 9}
}

func TestARequestTakesTheFormThatTheServerAsksFor(t *testing.T) {
	first, err := Complete(t.Context(), strict(t, func(string) string { return "" }), &Request{})
	if err != nil {
		t.Fatal(err)
	}
	for objection, unwanted := range map[string]string{
		"Unsupported value: 'temperature' does not support 0 with this model.":      `"temperature"`,
		"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.": `"max_tokens"`,
		"property 'reasoning_content' is unsupported":                               `"reasoning_content"`,
		"The reasoning_content in the thinking mode must be passed back":            `"content":"of another model"}`,
		"the reasoning is lost": `"content":"hello"}`,
	} {
		endpoint := strict(t, func(body string) string {
			if strings.Contains(body, unwanted) {
				return objection
			}
			return ""
		})
		request := &Request{exact: true, Messages: []Message{first.Message, {Role: Assistant, Content: "of another model"}}}
		if reply, err := Complete(t.Context(), endpoint, request); err != nil || reply.Content != "hello" || *reply.Reasoning != "let me see" {
			t.Errorf("%s: got %+v, %v", objection, reply, err)
		}
	}
	if _, err := Answer(t.Context(), strict(t, func(string) string { return "temperature reasoning_content max_completion_tokens" }), "", ""); err == nil {
		t.Error("a server that always objects gave an answer")
	}
}

func TestGeminisOverflow(t *testing.T) {
	endpoint := strict(t, func(string) string {
		return `[{"error":{"code":400,"message":"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."}}]`
	})
	if _, err := Complete(t.Context(), endpoint, &Request{}); !errors.Is(err, ErrTooLong) || strings.Contains(err.Error(), "{") {
		t.Errorf("got %v", err)
	}
}
