package apiserver

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// object is JSON that is only written.
type object map[string]any

type reply struct {
	id, model, text string
	created         int64
}

// dialect is the shape of a reply at one endpoint.
type dialect interface {
	whole() object
	stream(io.Writer)
}

type completion struct{ reply }

func (c completion) with(kind string, choice object) object {
	choice["index"] = 0
	return object{"id": "chatcmpl-" + c.id, "object": kind, "created": c.created, "model": c.model, "choices": []object{choice}}
}

func (c completion) whole() object {
	return c.with("chat.completion", object{"message": object{"role": "assistant", "content": c.text}, "finish_reason": "stop"})
}

func (c completion) stream(w io.Writer) {
	writeEvent(w, c.with("chat.completion.chunk", object{"delta": object{"role": "assistant", "content": c.text}, "finish_reason": nil}))
	writeEvent(w, c.with("chat.completion.chunk", object{"delta": object{}, "finish_reason": "stop"}))
	fmt.Fprint(w, "data: [DONE]\n\n")
}

type response struct{ reply }

func (r response) with(status string, output ...object) object {
	return object{"id": "resp_" + r.id, "object": "response", "created_at": r.created, "model": r.model, "status": status, "output": append([]object{}, output...)}
}

func (r response) item(status string, parts ...object) object {
	return object{"id": "msg_" + r.id, "type": "message", "role": "assistant", "status": status, "content": append([]object{}, parts...)}
}

func part(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

func (r response) whole() object { return r.with("completed", r.item("completed", part(r.text))) }

func (r response) stream(w io.Writer) {
	for i, event := range []object{
		{"type": "response.created", "response": r.with("in_progress")},
		{"type": "response.output_item.added", "item": r.item("in_progress")},
		{"type": "response.content_part.added", "part": part("")},
		{"type": "response.output_text.delta", "delta": r.text},
		{"type": "response.output_text.done", "text": r.text},
		{"type": "response.content_part.done", "part": part(r.text)},
		{"type": "response.output_item.done", "item": r.item("completed", part(r.text))},
		{"type": "response.completed", "response": r.whole()},
	} {
		if event["sequence_number"] = i; event["response"] == nil {
			event["item_id"], event["output_index"], event["content_index"] = "msg_"+r.id, 0, 0
		}
		fmt.Fprintf(w, "event: %s\n", event["type"])
		writeEvent(w, event)
	}
}

func writeEvent(w io.Writer, event object) {
	data, _ := json.Marshal(event) // Strings and numbers always encode.
	fmt.Fprintf(w, "data: %s\n\n", data)
}

func problem(status int, reason string) object {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return object{"error": object{"message": reason, "type": kind}}
}

func refuse(w http.ResponseWriter, status int, reason string) {
	platform.WriteJSON(w, status, problem(status, reason))
}
