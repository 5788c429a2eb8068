package apiserver

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/display"
)

// keepAliveSeconds is short enough for proxies that close a silent stream.
const keepAliveSeconds = 15

// endpoint holds a request open until the agent has answered.
type endpoint struct {
	*Adapter
	handler platform.Handler
	dialect func(reply) dialect
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	message, stream, refusal := read(w, r)
	if refusal != nil {
		refuse(w, refusal.Status, refusal.Reason)
		return
	}
	id := message.ID
	message.From.ID = e.caller(r)
	answer := e.await(id)
	if answer == nil {
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusTooManyRequests, fmt.Sprintf("%d requests are already open", maxWaiting))
		return
	}
	defer e.finish(id, outcome{})
	// Clients retry a 409 or a 5xx unless told not to, and the agent may have acted.
	w.Header().Set("X-Should-Retry", "false")
	if key := r.Header.Get("Idempotency-Key"); key != "" && !e.seen.First(message.From.ID+" "+key) {
		refuse(w, http.StatusConflict, "a request with this Idempotency-Key was already taken")
		return
	}
	message.Call.Done = r.Context().Done()
	message.Call.Fail = func(reason string) { e.finish(id, outcome{reason, true}) }
	e.handler.Message(message)
	e.respond(&client{w: w, stream: stream}, r, answer, reply{id: id, model: e.model, created: time.Now().Unix()})
}

func read(w http.ResponseWriter, r *http.Request) (m platform.Message, stream bool, refusal *platform.Refusal) {
	body, refusal := platform.ReadBody(w, r, maxBodyBytes)
	if refusal != nil {
		return m, false, refusal
	}
	var parsed request
	if err := json.Unmarshal(body, &parsed); err != nil {
		return m, false, &platform.Refusal{Status: http.StatusBadRequest, Reason: "cannot read the body: " + display.Plain(err.Error())}
	}
	history, last, err := parsed.conversation()
	if err != nil {
		return m, false, &platform.Refusal{Status: http.StatusBadRequest, Reason: err.Error()}
	}
	id := rand.Text()
	return platform.Message{
		ID: id, Chat: platform.Chat{Platform: Name, ID: id}, From: platform.User{Name: "API client"}, Direct: true, Authorized: true,
		Text: last.text, Media: last.media, Call: &platform.Call{History: history},
	}, parsed.Stream, nil
}

func (e endpoint) respond(c *client, r *http.Request, answer <-chan outcome, out reply) {
	c.allow(time.Time{})
	for {
		c.keepAlive()
		select {
		case <-time.After(keepAliveSeconds * e.link.Options.Second):
		case <-r.Context().Done():
			c.fail(http.StatusServiceUnavailable, "the gateway is stopping")
			return
		case o := <-answer:
			if out.text = o.text; o.failed {
				c.fail(http.StatusInternalServerError, o.text)
			} else {
				c.succeed(e.dialect(out))
			}
			return
		}
	}
}

// client writes to whoever is waiting.
type client struct {
	w      http.ResponseWriter
	stream bool
}

// allow sets how long writing may take. The agent's own time must not count.
func (c *client) allow(until time.Time) { _ = http.NewResponseController(c.w).SetWriteDeadline(until) }

func (c *client) keepAlive() {
	if c.stream {
		c.w.Header().Set("Content-Type", "text/event-stream")
		c.w.Header().Set("Cache-Control", "no-cache")
		c.allow(time.Now().Add(platform.RequestTimeout))
		fmt.Fprint(c.w, "\n")                       // Some clients take a comment for the start of an error.
		_ = http.NewResponseController(c.w).Flush() // A failure ends the request's context.
	}
}

func (c *client) succeed(d dialect) {
	c.allow(time.Now().Add(platform.RequestTimeout))
	if c.stream {
		d.stream(c.w)
	} else {
		platform.WriteJSON(c.w, http.StatusOK, d.whole())
	}
}

func (c *client) fail(status int, reason string) {
	c.allow(time.Now().Add(platform.RequestTimeout))
	if c.stream {
		writeEvent(c.w, problem(status, reason))
	} else {
		refuse(c.w, status, reason)
	}
}
