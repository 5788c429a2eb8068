package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// turn is one tool call of a scripted model.
type turn struct {
	tool, input string
	// then gets the client's next request, which holds the call's result.
	then func(request string)
}

// dialect writes a model's reply as server-sent events. A turn without a tool ends the conversation.
type dialect func(id string, t turn) string

// serveModel stands in for a hosted model, and returns its address. It starts with the conversation.
func (u *user) serveModel(path string, speak dialect, script []turn) string {
	next := 0
	u.model = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.serving.Lock()
		defer u.serving.Unlock()
		body, _ := io.ReadAll(r.Body)
		for _, watch := range u.watchers {
			watch(string(body))
		}
		if !strings.HasSuffix(r.URL.Path, path) {
			http.NotFound(w, r)
			return
		}
		u.authorization = r.Header.Get("Authorization") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key")
		var now turn
		if strings.Contains(string(body), `"`+script[0].tool+`"`) { // a request without tools is a side task, such as a title
			if next > 0 && next <= len(script) {
				script[next-1].then(string(body))
			}
			if next < len(script) {
				now = script[next]
			}
			next++
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, speak(fmt.Sprint("call_", next), now))
	}))
	u.Cleanup(func() {
		u.model.Close()
		if next <= len(script) {
			u.Errorf("the client stopped after %d of %d turns", next, len(script))
		}
	})
	return "http://" + u.model.Listener.Addr().String()
}

func quote(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func event(kind, fields string) string {
	return fmt.Sprintf("event: %s\ndata: {%s\"type\":%q}\n\n", kind, fields, kind)
}

func anthropic(id string, t turn) string {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"done"}`, "end_turn"
	if t.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, t.tool)
		delta, stop = `{"type":"input_json_delta","partial_json":`+quote(t.input)+`}`, "tool_use"
	}
	return event("message_start", `"message":{"id":"m_`+id+`","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":1,"output_tokens":1}},`) +
		event("content_block_start", `"index":0,"content_block":`+block+`,`) +
		event("content_block_delta", `"index":0,"delta":`+delta+`,`) +
		event("content_block_stop", `"index":0,`) +
		event("message_delta", `"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":1},`) +
		event("message_stop", "")
}

func openAI(id string, t turn) string {
	item := fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%s}`, id, t.tool, quote(t.input))
	switch t.tool {
	case "":
		item = `{"type":"message","role":"assistant","id":"m","content":[{"type":"output_text","text":"done"}]}`
	case "apply_patch":
		item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":"apply_patch","input":%s}`, id, quote(t.input))
	}
	response := `"response":{"id":"r_` + id + `"},`
	return event("response.created", response) + event("response.output_item.done", `"item":`+item+`,`) + event("response.completed", response)
}

func google(_ string, t turn) string {
	part := `{"text":"done"}`
	if t.tool != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, t.tool, t.input)
	}
	return `data: {"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}` + "\n\n"
}

func chatCompletions(id string, t turn) string {
	delta, stop := `{"role":"assistant","content":"done"}`, "stop"
	if t.tool != "" {
		delta = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]}`, id, t.tool, quote(t.input))
		stop = "tool_calls"
	}
	const chunk = `data: {"id":"c","object":"chat.completion.chunk","created":1,"model":"mock","choices":[{"index":0,"delta":%s,"finish_reason":%s}]}` + "\n\n"
	return fmt.Sprintf(chunk, delta, "null") + fmt.Sprintf(chunk, "{}", quote(stop)) + "data: [DONE]\n\n"
}
