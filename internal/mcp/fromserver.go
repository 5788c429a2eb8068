package mcp

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/herma-guard/herma/internal/display"
)

// fromServer handles one line. What is not protocol goes to the person, never to the client.
func (r *relay) fromServer(line []byte, err error) {
	var messages []*message
	var isBatch bool
	if err == nil {
		messages, isBatch, err = parse(line)
	}
	if err != nil {
		r.discard(line, leadingID(line), err)
		return
	}
	var passing []json.RawMessage
	for _, m := range messages {
		if fault := m.fault(); fault != nil {
			r.discard(m.raw, m.id(), fault)
		} else if m.isResponse() {
			r.respond(m)
		} else if r.note(m); isBatch {
			passing = append(passing, r.mask(m))
		} else {
			r.toClient(r.mask(m))
		}
	}
	if len(passing) > 0 {
		r.toClient(list(passing))
	}
}

// discard fails the request that a bad message was meant for, if that can be told.
func (r *relay) discard(line []byte, id json.RawMessage, why error) {
	const scanned, shown = 8 << 10, 200 // a secret at the cut keeps its shape
	text := fmt.Sprintf("the MCP server %s sent something that was not passed on: %v", r.screen.server, why)
	r.screen.tell(text + ": " + display.Clip(r.screen.redactor().errorText(string(line[:min(len(line), scanned)])), shown))
	if e := r.sentRequest(id); e != nil {
		r.settle(e, failure(e.id, jsonrpc.CodeInternalError, "herma: "+r.screen.redactor().errorText(text)))
	}
}

// note keeps track of what the server waits for, and of its progress.
func (r *relay) note(m *message) {
	if m.method == "notifications/progress" {
		r.extend(m.params["progressToken"])
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.isRequest() && len(r.asked) < maxPending {
		r.asked[idKey(m.id())] = true
	} else if m.method == methodCancelled {
		delete(r.asked, idKey(m.params["requestId"]))
	}
}

// respond drops a response to anything that the server does not have, such as a call that waits for a person.
func (r *relay) respond(m *message) {
	if e := r.sentRequest(m.id()); e != nil {
		r.settle(e, r.mask(r.scanned(e, m)))
	} else if !m.has("id") && m.has("error") {
		r.toClient(r.mask(m))
	}
}

func (r *relay) mask(m *message) json.RawMessage {
	isError := m.has("error") || string(m.child("result")["isError"]) == "true"
	return r.screen.redactor().message(m.raw, isError)
}

// scanned takes poisoned tools and instructions out of a response.
func (r *relay) scanned(e *exchange, m *message) *message {
	if e.method != "tools/list" && e.method != methodInitialize && e.method != methodDiscover {
		return m
	}
	result := m.child("result")
	if key := result.miscased("tools", "instructions"); key != "" {
		return messageOf(failure(e.id, jsonrpc.CodeInternalError, fmt.Sprintf("herma: the server's key %q is in the wrong case", key)))
	}
	changed := false
	var listed []json.RawMessage
	if json.Unmarshal(result["tools"], &listed) == nil {
		count := len(listed)
		if listed = slices.DeleteFunc(listed, func(tool json.RawMessage) bool { return !r.screen.admits(tool) }); len(listed) < count {
			result["tools"], changed = list(listed), true
		}
	}
	written := result.text("instructions")
	if shown := r.screen.instructions(written); shown != written {
		result["instructions"], changed = encode(shown), true
	}
	if !changed {
		return m
	}
	m.object["result"] = encode(result)
	return messageOf(encode(m.object))
}
