package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/herma-guard/herma/internal/action"
)

// maxPending is how many of a client's requests may be unanswered at once.
const maxPending = 4096

// exchange is a client's request that has no response yet.
type exchange struct {
	id       json.RawMessage
	method   string
	progress string // the key of its progress token
	batch    *batch // nil if it came alone
	ctx      context.Context
	cancel   func()

	// These need the relay's lock.
	sent   bool
	timer  *time.Timer
	finish func(action.Outcome)
}

// batch gathers the responses to requests that came in one list.
type batch struct {
	mu        sync.Mutex
	missing   int
	responses []json.RawMessage
}

// reply sends a response, or holds it until its batch is whole. A cancelled request's is nil.
func (r *relay) reply(b *batch, response json.RawMessage) {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if response != nil {
			b.responses = append(b.responses, response)
		}
		if b.missing--; b.missing > 0 || len(b.responses) == 0 {
			return
		}
		response = list(b.responses)
	}
	if response != nil {
		r.toClient(response)
	}
}

// open starts an exchange, or says why there can be none.
func (r *relay) open(m *message, b *batch) (*exchange, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.ended != nil:
		return nil, r.ended
	case r.pending[idKey(m.id())] != nil:
		return nil, fmt.Errorf("the id %.100s is in use by a request that has no response yet", m.id())
	case len(r.pending) >= maxPending:
		return nil, fmt.Errorf("%d requests have no response yet", maxPending)
	}
	e := &exchange{id: m.id(), method: m.method, progress: idKey(m.params.child("_meta")["progressToken"]), batch: b}
	e.ctx, e.cancel = context.WithCancel(r.life)
	r.pending[idKey(e.id)] = e
	return e, nil
}

// dispatch starts the clock for a request that goes to the server. It returns false if the exchange is over.
func (r *relay) dispatch(e *exchange, finish func(action.Outcome)) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending[idKey(e.id)] != e {
		return false
	}
	// These two wait by design.
	if e.sent, e.finish = true, finish; r.timeout > 0 && e.method != "subscriptions/listen" && e.method != "tasks/result" {
		e.timer = time.AfterFunc(r.timeout, func() { r.expire(e) })
	}
	return true
}

// settle ends an exchange. Of two that race, one wins.
func (r *relay) settle(e *exchange, response json.RawMessage) (won bool) {
	r.mu.Lock()
	if won = r.pending[idKey(e.id)] == e; won {
		delete(r.pending, idKey(e.id))
		if e.timer != nil {
			e.timer.Stop()
		}
	}
	finish := e.finish
	r.mu.Unlock()
	if !won {
		return false
	}
	if e.cancel(); finish != nil {
		finish(outcomeOf(response))
	}
	r.reply(e.batch, response)
	return true
}

// sentRequest returns the request that the server has under an id, or nil.
func (r *relay) sentRequest(id json.RawMessage) *exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.pending[idKey(id)]; e != nil && e.sent {
		return e
	}
	return nil
}

func (r *relay) expire(e *exchange) {
	r.mu.Lock()
	waitsForClient := len(r.asked) > 0 && r.pending[idKey(e.id)] == e
	if waitsForClient {
		e.timer.Reset(r.timeout)
	}
	r.mu.Unlock()
	text := fmt.Sprintf("the MCP server %s did not answer %s in %v", r.screen.server, e.method, r.timeout)
	if !waitsForClient && r.settle(e, failure(e.id, jsonrpc.CodeInternalError, "herma: "+text)) {
		r.screen.tell(text)
		if e.method != methodInitialize { // which may not be cancelled
			r.toServer(cancellation(e.id, "timed out"))
		}
	}
}

// extend gives more time to the request that has made progress.
func (r *relay) extend(token json.RawMessage) {
	key := idKey(token)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.pending {
		if e.timer != nil && key != "" && e.progress == key {
			e.timer.Reset(r.timeout)
		}
	}
}

// failAll answers every request, and every later one, with why the server is gone.
func (r *relay) failAll(why error) (failed int) {
	r.mu.Lock()
	r.ended = why
	all := slices.Collect(maps.Values(r.pending))
	r.mu.Unlock()
	for _, e := range all {
		r.settle(e, failure(e.id, jsonrpc.CodeInternalError, "herma: "+why.Error()))
	}
	return len(all)
}

// outcomeOf reads a response, which is nil if the request was cancelled.
func outcomeOf(response json.RawMessage) action.Outcome {
	if m := objectOf(response); !m.has("result") || string(m.child("result")["isError"]) == "true" {
		return action.Outcome{Status: action.Failed}
	}
	return action.Outcome{Status: action.Succeeded}
}
