package toolcall

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/herma-guard/herma/internal/action"
)

// Reply tells a client the answer, and returns the hook's exit status.
//
// Each gets one object with its own keys and no others, since a key that a
// client does not know can make it run the call.
func (e *Event) Reply(answer Answer, stdout, stderr io.Writer) int {
	agent := e.Agent
	if e.Phase != Before {
		return send(e.encodeLater(answer), 0, stdout, stderr)
	}
	if answer.Verdict != action.Allow {
		answer.Reason = cmp.Or(answer.Reason, "BLOCKED by herma.") // Codex ignores a denial without one
	}
	status := 0
	if answer.Failed {
		fmt.Fprintln(stderr, answer.Reason)
		if agent != Hermes && agent != Copilot { // their older releases heed only an answer with status 0
			status = 2
		}
	}
	if answer.Remedy != "" && e.AsksAside && agent == ClaudeCode {
		answer.Reason += "\n" + answer.Remedy
	} else if answer.Remedy != "" && agent != Cursor {
		fmt.Fprintln(stderr, "herma: "+answer.Remedy)
	}
	text := encode(agent, answer)
	if answer.Notice != "" && !strings.Contains(text, `"systemMessage"`) {
		fmt.Fprintln(stderr, "herma: "+answer.Notice)
	}
	return send([]string{text}, status, stdout, stderr)
}

func send(pieces []string, status int, stdout, stderr io.Writer) int {
	if len(pieces) == 0 || pieces[0] == "" {
		return status
	}
	out := bufio.NewWriter(stdout)
	for _, piece := range append(pieces, "\n") {
		_, _ = out.WriteString(piece) // Flush reports it
	}
	if err := out.Flush(); err != nil {
		fmt.Fprintln(stderr, "herma: cannot answer:", err)
		return 2
	}
	return status
}

func encode(agent Agent, answer Answer) string {
	if answer.Verdict == action.Allow {
		return noObjection(agent, answer.Notice)
	}
	decision, reason := `"deny"`, quote(answer.Reason)
	if answer.Verdict == action.Ask && (agent == ClaudeCode || agent == Cursor || agent == Copilot) {
		decision = `"ask"`
	}
	switch agent {
	case ClaudeCode, Codex:
		return `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":` + decision + `,"permissionDecisionReason":` + reason + `}}`
	case Cursor:
		return `{"permission":` + decision + `,"user_message":` + quote(strings.TrimSpace(answer.Reason+"\n"+answer.Remedy)) + `,"agent_message":` + reason + `}`
	case Copilot:
		return `{"permissionDecision":` + decision + `,"permissionDecisionReason":` + reason + `}`
	case Hermes:
		return `{"action":"block","message":` + reason + `}`
	default:
		return `{"decision":"deny","reason":` + reason + `}`
	}
}

// noObjection is silence where it can be: an "allow" would skip the client's own prompt.
func noObjection(agent Agent, notice string) string {
	switch {
	case agent == Cursor: // with failClosed it takes silence for a failure
		return `{"permission":"allow"}`
	case agent == OpenCode: // so does herma's plugin
		return `{"decision":"none"}`
	case notice != "" && (agent == ClaudeCode || agent == Codex || agent == Gemini):
		return `{"systemMessage":` + quote("herma: "+notice) + `}`
	}
	return ""
}

func quote(text string) string {
	encoded, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(text)/4+2), text) // what is not UTF-8 is replaced
	return asString(encoded)
}
