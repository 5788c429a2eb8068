package toolcall

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/herma-guard/herma/internal/action"
)

// Phase is the point in a session at which a client runs its hook.
type Phase uint8

// The phases.
const (
	Before   Phase = iota // a call; so is all that is not understood, which then refuses
	After                 // a call, however it ended
	Batch                 // the model is about to get the results of its calls
	Started               // the session has
	Prompted              // the user has asked for something
	TurnOver              // the model has answered
	Other                 // nothing that herma follows
)

// Result is what a Batch adds to what is known of a call.
type Result struct {
	Ref      string
	NeverRan bool
	Unmasked json.RawMessage // output that no event may have let herma replace
}

// phaseOf also reads an event that is cut short.
func (r *reader) phaseOf(event fields) Phase {
	name := event.told("hook_event_name")
	if r.Agent == Copilot && name == "" { // it names no event
		for _, sign := range [][2]string{{"toolResult", "PostToolUse"}, {"error", "PostToolUse"}, {"toolName", ""}, {"prompt", "UserPromptSubmit"}, {"stopReason", "Stop"}} {
			if _, has := event[sign[0]]; has {
				name = sign[1]
				break
			}
		}
	}
	switch strings.ToLower(name) {
	case "posttooluse", "posttoolusefailure", "aftertool", "post_tool_call":
		return After
	case "posttoolbatch":
		return Batch
	case "sessionstart":
		return Started
	case "userpromptsubmit", "beforeagent", "beforesubmitprompt", "pre_llm_call":
		return Prompted
	case "stop", "afteragent", "on_session_end": // Hermes ends a session with each turn
		return TurnOver
	}
	return Before
}

// recall reads a call that has already run, so that a fault in it no longer matters.
func (r *reader) recall(read func()) {
	earlier := r.err
	read()
	r.err = earlier
}

// refer names the call by the client's id for it or, with none, by what it is.
func (r *reader) refer(id string) {
	if r.Ref = id; id == "" && r.Tool != "" {
		r.Ref = digest(r.Tool, r.Arguments)
	}
}

func digest(tool string, arguments []byte) string {
	canonical := jsontext.Value(bytes.Clone(arguments))
	_ = canonical.Canonicalize() // else the text has to do
	sum := sha256.Sum256(append([]byte(tool+"\x00"), canonical...))
	return hex.EncodeToString(sum[:12])
}

// took notes for how many milliseconds the call ran.
func (r *reader) took(number []byte) {
	if milliseconds, err := strconv.ParseFloat(string(number), 64); err == nil && milliseconds >= 0 {
		r.Outcome.Started = time.Now().Add(-time.Duration(milliseconds * float64(time.Millisecond)))
	}
}

// exited takes the exit code that a text starts with, and reports whether there is one.
func (r *reader) exited(text string) bool {
	code, err := strconv.Atoi(text[:len(text)-len(strings.TrimLeft(text, "0123456789"))])
	if err == nil {
		exit := action.Exited(code)
		r.Outcome.Status, r.Outcome.ExitCode = exit.Status, exit.ExitCode
	}
	return err == nil
}

// exitedAfter takes the exit code that a client has put at the end of a command's output.
func (r *reader) exitedAfter(output []byte, lead string) bool {
	const longestEnd = 200
	end := string(output[max(0, len(output)-longestEnd):])
	i := strings.LastIndex(end, lead)
	return i >= 0 && r.exited(end[i+len(lead):])
}
