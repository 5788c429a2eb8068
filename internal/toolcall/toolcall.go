// Package toolcall speaks other agents' dialects. It turns a hook's input or an MCP tool's
// arguments into a call, and a decision into that client's answer. It has no rules of its own.
package toolcall

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
)

// Agent is a client whose hooks herma speaks.
type Agent string

// The agents.
const (
	ClaudeCode Agent = "claude-code"
	Codex      Agent = "codex"
	Gemini     Agent = "gemini"
	Cursor     Agent = "cursor"
	Copilot    Agent = "copilot"
	OpenCode   Agent = "opencode"
	Hermes     Agent = "hermes"
)

// Agents lists them all.
func Agents() []Agent { return []Agent{ClaudeCode, Codex, Gemini, Cursor, Copilot, OpenCode, Hermes} }

// Named returns the agent with a name.
func Named(name string) (Agent, error) {
	if slices.Contains(Agents(), Agent(name)) {
		return Agent(name), nil
	}
	var names []string
	for _, agent := range Agents() {
		names = append(names, string(agent))
	}
	return "", fmt.Errorf("%q is not an agent that herma knows: use one of %s", name, strings.Join(names, ", "))
}

// Event is what a client has sent to its hook.
type Event struct {
	Agent   Agent // whose dialect it is in, which is not always whose hook was run
	Phase   Phase
	Session gate.Session
	action.Call
	// Asks says that the client has a prompt, and enforces a hook's "ask" on this call.
	Asks bool
	// AsksAside says that only the person reads the question, even if nobody answers it.
	AsksAside bool
	// Showing is set if the client may show this call to the hook once more, in
	// another form. That second time it is the same, and Again is set.
	Showing string
	Again   bool

	// Paired says that the client is known to run the hook both before and after a call.
	Paired bool

	Outcome action.Outcome  // After a call
	Output  json.RawMessage // what the model is about to get of it, if the hook may replace that
	Prompt  string
	Results []Result // of a Batch
	Script  string   // a file of this hook's own, which the shell of a session that has Started runs before each command

	Payload []byte // as the client sent it
}

// Answer is what a client is told. The zero value refuses.
type Answer struct {
	// Verdict is Allow when herma has no objection, which leaves the client's own checks in place.
	Verdict action.Verdict `json:"verdict"`
	Reason  string         `json:"reason,omitempty"` // for the model, or with Ask for the person
	Remedy  string         `json:"remedy,omitempty"` // with Ask, how to stop being asked: never for the model
	Notice  string         `json:"notice,omitempty"` // for the person
	// Failed says that the event could not be handled, so the call is refused or its output withheld.
	Failed bool `json:"failed,omitempty"`
	// Output replaces the event's.
	Output json.RawMessage `json:"output,omitempty"`
}

// Failure is the answer to an event that could not be handled.
func (e *Event) Failure(err error) Answer {
	cause := display.Clip(display.Visible(display.Plain(err.Error())), 2000)
	if e.Phase != Before {
		return Answer{Failed: true, Reason: "WITHHELD by herma. The call ran, but its output could not be checked for secrets: " + cause + ". Tell the user."}
	}
	return Answer{Failed: true, Reason: "BLOCKED by herma. The call could not be checked: " + cause + ". If the call is not at fault, tell the user."}
}

// MaxInput is how many bytes a client may send.
const MaxInput = 16 << 20

// Hook is the run of a hook that an event is sent to.
type Hook struct {
	Agent   Agent
	Environ []string
	// Masks is set by entries that were installed for both before and after a call.
	Masks bool
}

// Parse reads what an agent sent. After an error the event still says whom to answer, and at which phase.
func (h Hook) Parse(payload []byte) (*Event, error) {
	r := &reader{Event: Event{Agent: h.Agent, Payload: payload, Paired: h.Masks}, environ: h.Environ}
	r.Session = gate.Session{Via: string(h.Agent), AskPrivate: true, InHook: true}
	if len(payload) > MaxInput {
		r.fail("the hook's input is over %d MiB", MaxInput>>20)
	}
	event := r.object("the hook's input", payload)
	if h.Agent == ClaudeCode && event.has("cursor_version") { // Cursor runs Claude Code's hooks too
		r.Agent = Cursor
	}
	r.Phase = r.phaseOf(event)
	switch {
	case r.err != nil:
	case r.Agent == Cursor:
		r.cursor(event)
	case r.Agent == ClaudeCode:
		r.claudeCode(event)
	case r.Agent == Codex:
		r.codex(event)
	case r.Agent == Gemini:
		r.gemini(event)
	case r.Agent == Copilot:
		r.copilot(event)
	case r.Agent == OpenCode:
		r.openCode(event)
	case r.Agent == Hermes:
		r.hermes(event)
	default:
		_, r.err = Named(string(r.Agent))
	}
	r.Lingers = r.Lingers || r.Phase == Before && !r.Paired // so that the session's next call closes its step
	return &r.Event, r.err
}
