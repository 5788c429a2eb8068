// Package toolcall speaks other agents' dialects. It turns a hook's input or an MCP tool's
// arguments into a call, and a decision into that client's answer. It has no rules of its own.
package toolcall

import (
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
	Session gate.Session
	action.Call
	// Asks says that the client has a prompt, and enforces a hook's "ask" on this call.
	Asks bool
	// Showing is set if the client may show this call to the hook once more, in
	// another form. That second time it is the same, and Again is set.
	Showing string
	Again   bool

	Payload []byte // as the client sent it
}

// Answer is what a client is told. The zero value refuses.
type Answer struct {
	// Verdict is Allow when herma has no objection, which leaves the client's own checks in place.
	Verdict action.Verdict `json:"verdict"`
	Reason  string         `json:"reason,omitempty"` // for the model, or with Ask for the person
	Notice  string         `json:"notice,omitempty"` // for the person
	// Failed says that the call is refused because it could not be judged.
	Failed bool `json:"failed,omitempty"`
}

// Failure refuses a call that could not be judged.
func Failure(err error) Answer {
	return Answer{Failed: true, Reason: "BLOCKED by herma. The call could not be checked: " +
		display.Clip(display.Visible(err.Error()), 2000) + ". If the call is not at fault, tell the user."}
}

// MaxInput is how many bytes a client may send.
const MaxInput = 16 << 20

// Parse reads what an agent sent to its hook. The environment is the hook's own.
func Parse(agent Agent, payload []byte, environ []string) (*Event, error) {
	r := &reader{Event: Event{Agent: agent, Payload: payload}, environ: environ}
	r.Session = gate.Session{Via: string(agent), AskPrivate: true, InHook: true}
	event := r.object("the hook's input", payload)
	switch {
	case r.err != nil:
	case agent == Cursor, agent == ClaudeCode && event.has("cursor_version"): // Cursor runs Claude Code's hooks too
		r.cursor(event)
	case agent == ClaudeCode:
		r.claudeCode(event)
	case agent == Codex:
		r.codex(event)
	case agent == Gemini:
		r.gemini(event)
	case agent == Copilot:
		r.copilot(event)
	case agent == OpenCode:
		r.openCode(event)
	case agent == Hermes:
		r.hermes(event)
	default:
		_, r.err = Named(string(agent))
	}
	if r.err != nil {
		return nil, r.err
	}
	return &r.Event, nil
}
