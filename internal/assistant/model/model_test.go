package model

import (
	"encoding/json"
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
