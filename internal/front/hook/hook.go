// Package hook speaks the hook protocols of other agents. It turns a client's
// tool call into actions for the gate, and a decision into that client's
// answer. It has no rules of its own, and is lean enough for herma-hook.
package hook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/tools/gate"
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

// Call is one use of a tool, in the gate's terms.
type Call struct {
	Agent   Agent // whose dialect it is in, which is not always whose hook was run
	Session gate.Session
	Actions []gate.Action // none for a tool that touches nothing
	// Asks says that the client has a prompt, and enforces a hook's "ask" on this call.
	Asks bool
	// ID is set if the client may show this call to the hook once more, in
	// another form. That second showing has the same ID, and Again set.
	ID    string
	Again bool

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

// Parse reads what an agent sent to its hook. The environment is the hook's own.
func Parse(agent Agent, payload []byte, environ []string) (*Call, error) {
	r := &reader{Call: Call{Agent: agent, Payload: payload}, environ: environ}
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
	return &r.Call, nil
}
