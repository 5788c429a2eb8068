package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/toolcall"
)

// judgedMethods make a server do something that their parameters name.
func judgedMethods() []string { return []string{methodCall, "resources/read", "resources/subscribe"} }

// proposal is a request, with what it would do.
type proposal struct {
	*message
	call *action.Call
	note string
}

// ruling is what the guard made of a proposal.
type ruling struct {
	request *message
	finish  func(action.Outcome)
	refusal error
}

func (r *relay) read(m *message) (p proposal, err error) {
	p.message = m
	switch m.method {
	case methodCall:
		name := m.params.text("name")
		p.note = fmt.Sprintf("a call to the tool %.100q of the MCP server %s", name, r.screen.server)
		if p.call, err = r.screen.read(name, m.params["arguments"]); m.params == nil || name == "" {
			err = fmt.Errorf("%s names no tool", m.method)
		}
	case "resources/read", "resources/subscribe":
		p.note = "a resource of the MCP server " + r.screen.server
		p.call, err = toolcall.ToServer(r.screen.origin, "resource", encode(object{"uri": m.params["uri"]}), r.screen.dir, r.screen.environ)
	default:
		return p, nil
	}
	if key := m.params.miscased("name", "arguments", "uri"); key != "" {
		err = fmt.Errorf("the key %q is in the wrong case", key)
	}
	return p, err
}

// hold has a request judged. It returns once that is done, which keeps requests in
// order, or once it would hold up the others: a person is asked, or a lookup is slow.
func (r *relay) hold(e *exchange, p proposal) {
	aside := make(chan struct{})
	stepAside := sync.OnceFunc(func() { close(aside) })
	go func() {
		defer stepAside()
		next, err := r.judge(e, p, stepAside)
		switch ruled := next.outcome; {
		case err != nil:
			r.refuse(e, err)
		case next.question != nil:
			r.settle(e, success(e.id, object{
				"resultType": encode("input_required"), "requestState": encode(next.state),
				"inputRequests": encode(sdk.InputRequestMap{questionKey: next.question}),
			}))
		case ruled.refusal != nil:
			r.refuse(e, ruled.refusal)
		case r.dispatch(e, ruled.finish):
			r.toServer(resent(ruled.request, p.message))
		default:
			ruled.finish(action.Outcome{Status: action.Failed})
		}
	}()
	closesWithin(aside, grace)
}

func (r *relay) judge(e *exchange, p proposal, waits func()) (step[ruling], error) {
	if state := p.params.text("requestState"); r.rounds.owns(state) {
		var answer *sdk.ElicitResult
		if json.Unmarshal(p.params.child("inputResponses")[questionKey], &answer) != nil {
			answer = nil
		}
		return r.rounds.resume(e.ctx, state, answer)
	}
	meta := p.params.child("_meta")
	r.mu.Lock()
	forms := r.forms
	r.mu.Unlock()
	return r.rounds.begin(e.ctx, r.life, func(ctx context.Context, inRounds elicitor) ruling {
		from := caller{note: p.note, waits: waits}
		if stateless := meta.text(sdk.MetaKeyProtocolVersion) >= statelessVersion; !stateless && forms {
			from.elicit = r.elicit
		} else if stateless && p.method != "resources/subscribe" && formsIn(meta[sdk.MetaKeyClientCapabilities]) {
			from.elicit = inRounds
		}
		finish, err := r.screen.admit(from.into(ctx), p.call)
		return ruling{p.message, finish, err}
	}), nil
}

// resent returns the request that was judged, in the envelope of the one that brought the answer.
func resent(judged, latest *message) json.RawMessage {
	if judged == latest {
		return judged.raw
	}
	fields, params := maps.Clone(judged.object), maps.Clone(judged.params)
	if latest.params.has("_meta") {
		params["_meta"] = latest.params["_meta"]
	}
	fields["id"], fields["params"] = latest.id(), encode(params)
	return encode(fields)
}

func formsIn(capabilities json.RawMessage) bool {
	var client sdk.ClientCapabilities
	return json.Unmarshal(objectOf(capabilities)["elicitation"], &client.Elicitation) == nil && hasForms(&client)
}

// refuse answers a tool call with a result, which the model sees, and anything else with an error.
func (r *relay) refuse(e *exchange, why error) {
	text := r.refusalText(why)
	if e.method != methodCall {
		r.settle(e, failure(e.id, jsonrpc.CodeInvalidParams, text))
		return
	}
	result := objectOf(encode(&sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: true}))
	result["resultType"] = encode("complete")
	r.settle(e, success(e.id, result))
}

// elicit sends the client a request of herma's own, under an id that the server cannot guess.
func (r *relay) elicit(ctx context.Context, question *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	id, answers := r.rounds.prefix+rand.Text(), make(chan *message, 1)
	r.mu.Lock()
	r.questions[id] = answers
	r.mu.Unlock()
	r.toClient(envelope(object{"id": encode(id), "method": encode("elicitation/create"), "params": encode(question)}))
	select {
	case m := <-answers:
		if m.has("error") {
			return nil, fmt.Errorf("the client could not ask: %.200s", m.child("error").text("message"))
		}
		var result sdk.ElicitResult
		return &result, json.Unmarshal(m.object["result"], &result)
	case <-ctx.Done():
		r.mu.Lock()
		delete(r.questions, id)
		r.mu.Unlock()
		r.toClient(cancellation(encode(id), "the question is no longer open"))
		return nil, ctx.Err()
	}
}
