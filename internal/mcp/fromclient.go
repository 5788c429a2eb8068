package mcp

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// fromClient handles one line. A batch goes on whole, unless a member has to be judged or stays here.
func (r *relay) fromClient(line []byte, err error) {
	var messages []*message
	var isBatch bool
	if err == nil {
		messages, isBatch, err = parse(line)
	}
	if err != nil {
		r.toClient(failure(leadingID(line), jsonrpc.CodeParseError, "herma: "+err.Error()))
		return
	}
	var b *batch
	if isBatch {
		b = &batch{missing: 1} // so that it is not whole before all of it has been read
		defer r.reply(b, nil)
	}
	var passing []json.RawMessage
	flush := func() {
		for _, raw := range passing {
			r.toServer(raw)
		}
		passing = nil
	}
	for _, m := range messages {
		if r.admit(m, b, flush) {
			passing = append(passing, m.raw)
		}
	}
	if isBatch && len(passing) == len(messages) {
		passing = []json.RawMessage{list(passing)}
	}
	flush()
}

// admit reports whether a message goes on as it is. Before it holds one, it lets those that came earlier go.
func (r *relay) admit(m *message, b *batch, flush func()) bool {
	fault := m.fault()
	if b != nil && (fault != nil || m.isRequest()) {
		b.mu.Lock()
		b.missing++
		b.mu.Unlock()
	}
	switch {
	case fault != nil:
		r.reply(b, failure(m.id(), jsonrpc.CodeInvalidRequest, "herma: "+fault.Error()))
		return false
	case m.isResponse():
		return r.admitResponse(m)
	case !m.isRequest():
		return r.admitNotification(m)
	}
	e, err := r.open(m, b)
	if err != nil {
		r.reply(b, failure(m.id(), jsonrpc.CodeInternalError, "herma: "+err.Error()))
		return false
	}
	if m.method == methodInitialize {
		r.mu.Lock()
		r.forms = formsIn(m.params["capabilities"])
		r.mu.Unlock()
	}
	p, err := r.read(m)
	switch {
	case err != nil:
		r.refuse(e, err)
		return false
	case p.call == nil:
		return r.dispatch(e, nil)
	}
	flush()
	r.hold(e, p)
	return false
}

// admitResponse keeps the answers to herma's own questions from the server.
func (r *relay) admitResponse(m *message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := m.text("id")
	if answers := r.questions[id]; answers != nil {
		delete(r.questions, id)
		answers <- m
	}
	delete(r.asked, idKey(m.id()))
	return !r.rounds.owns(id)
}

func (r *relay) admitNotification(m *message) bool {
	if m.method == methodCancelled {
		return r.withdraw(m.params["requestId"])
	}
	// Without an id there is nobody to refuse, and a careless server might still run it.
	if slices.Contains(judgedMethods(), m.method) {
		r.screen.tellOnce(fmt.Sprintf("a %s without an id was dropped", m.method))
		return false
	}
	return true
}

// withdraw ends a request, and reports whether the server has to hear of that.
func (r *relay) withdraw(id json.RawMessage) bool {
	r.mu.Lock()
	e := r.pending[idKey(id)]
	r.mu.Unlock()
	return e == nil || !r.settle(e, nil) || e.sent // once it is settled, it cannot be sent
}
