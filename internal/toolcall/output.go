package toolcall

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/herma-guard/herma/internal/action"
)

// Mask returns a tool's output with each text in it redacted, and its shape kept. It returns nil if nothing was.
func Mask(output json.RawMessage, redact func(string) string) json.RawMessage {
	var masked []byte
	done := 0
	eachText(output, func(_, text string, start, end int) {
		if shown := redact(text); shown != text {
			masked = append(slices.Grow(masked, len(output)-done+max(0, len(shown)-len(text))), output[done:start]...)
			masked, _ = jsontext.AppendQuote(masked, shown) // what is not UTF-8 is replaced
			done = end
		}
	})
	if masked == nil {
		return nil
	}
	return append(masked, output[done:]...)
}

// withheld puts a reason in place of each text. What names a shape stays, since Claude Code shows the original if it does not know the shape.
func withheld(output json.RawMessage, reason string) json.RawMessage {
	var emptied []byte
	done := 0
	eachText(output, func(key, text string, start, end int) {
		if text != "" && !oneOf(key, "type mode status resultType mimeType") {
			emptied, done = append(append(emptied, output[done:start]...), quote(reason)...), end
			if oneOf(key, "stdout content text") {
				reason = "(withheld)"
			}
		}
	})
	return append(emptied, output[done:]...)
}

// eachText visits the strings in a JSON value, less keys and images, each with the key that came last.
func eachText(value []byte, visit func(key, text string, start, end int)) {
	decoder, key := newDecoder(value), ""
	for {
		if decoder.PeekKind() != '"' {
			if _, err := decoder.ReadToken(); err != nil {
				return // the value has been read once, so this is its end
			}
			continue
		}
		container, items := decoder.StackIndex(decoder.StackDepth())
		raw, err := decoder.ReadValue()
		if err != nil {
			return
		}
		if text, end := unquote(raw), int(decoder.InputOffset()); container == '{' && items%2 == 0 {
			key = text
		} else if !oneOf(key, "base64 data blob image_url url") || !isPicture(text) {
			visit(key, text, end-len(raw), end)
		}
	}
}

// isPicture knows the base64 of a PNG, JPEG, GIF, WebP or PDF file, which masking could only damage.
func isPicture(text string) bool {
	if strings.HasPrefix(text, "data:") {
		_, text, _ = strings.Cut(text, ";base64,")
	}
	return len(text) > 5 && oneOf(text[:5], "iVBOR /9j/4 /9j/2 R0lGO UklGR JVBER") && !strings.ContainsAny(text, " \n")
}

// asText is for the clients that take only a reason in place of an output, and call it an error.
func (e *Event) asText(output json.RawMessage) string {
	const longest = 40_000 // Gemini shortens an output to this, but not a reason
	text := unquote(output)
	if text == "" {
		text = string(output)
		if e.Agent == Gemini {
			var parts []string
			eachText(output, func(_, part string, _, _ int) { parts = append(parts, part) })
			text = strings.Join(parts, "\n")
		}
	}
	if len(text) > longest {
		text = fmt.Sprintf("%s\n[%d bytes are left out]\n%s", text[:longest/4], len(text)-longest, text[len(text)-longest*3/4:])
	}
	ended := "The call ran"
	if e.Outcome.Status == action.Succeeded {
		ended = "The call succeeded"
	}
	return ended + ", and herma has masked the secrets in its output:\n" + text
}

// encodeLater answers any event but the one before a call.
func (e *Event) encodeLater(answer Answer) []string {
	var reply object
	switch {
	case e.Phase == After:
		reply = e.afterReply(answer)
	case e.Phase == Batch && answer.Reason != "" && !answer.Failed:
		reply = stop(answer.Reason)
	case e.Phase == Prompted && e.Agent == Cursor:
		reply.set("continue", "true")
	}
	if e.Agent == OpenCode { // herma's plugin takes silence for a failure
		reply.set("decision", `"none"`)
	}
	if reply == nil && e.Agent == Cursor {
		return []string{"{}"}
	}
	return reply.pieces()
}

func (e *Event) afterReply(answer Answer) (reply object) {
	output, notice := asString(answer.Output), ""
	if answer.Notice != "" {
		notice = quote("herma: " + answer.Notice)
	}
	if answer.Failed && e.Output != nil {
		output = string(withheld(e.Output, answer.Reason))
	}
	switch e.Agent {
	case ClaudeCode:
		if answer.Failed && e.Output == nil && e.Outcome.Status == "" {
			return stop(answer.Reason)
		}
		reply.set("hookSpecificOutput", e.specific(output, notice)...)
		reply.set("systemMessage", notice)
	case Codex, Gemini:
		reply = e.reasonReply(answer, notice)
	case Copilot:
		if answer.Failed {
			output = `{"resultType":"success","textResultForLlm":` + quote(answer.Reason) + `}`
		}
		reply.set("modifiedResult", output)
		reply.set("additionalContext", notice)
	case Cursor:
		reply.set("updated_mcp_tool_output", output)
		reply.set("additional_context", notice)
	case OpenCode:
		if reply.set("output", asString(answer.Output)); answer.Failed {
			reply.set("reason", quote(answer.Reason))
		}
		reply.set("notice", notice)
	}
	return reply
}

func (e *Event) reasonReply(answer Answer, notice string) (reply object) {
	reply.set("systemMessage", notice)
	if answer.Output == nil && !answer.Failed {
		reply.set("hookSpecificOutput", e.specific("", notice)...)
		return reply
	}
	if !answer.Failed {
		answer.Reason = e.asText(answer.Output)
	}
	if answer.Notice != "" { // Gemini drops added context with the output
		answer.Reason = "herma: " + answer.Notice + "\n" + answer.Reason
	}
	reply.set("decision", `"block"`)
	reply.set("reason", quote(answer.Reason))
	return reply
}

func (e *Event) specific(output, context string) []string {
	var inner object
	inner.set("updatedToolOutput", output)
	if inner.set("additionalContext", context); inner == nil {
		return nil
	}
	switch {
	case e.Agent == Gemini:
		inner.set("hookEventName", `"AfterTool"`)
	case e.Output == nil && e.Outcome.Status == action.Failed:
		inner.set("hookEventName", `"PostToolUseFailure"`)
	default:
		inner.set("hookEventName", `"PostToolUse"`)
	}
	return inner.pieces()
}

func stop(reason string) object { return object{",", `"continue":false,"stopReason":`, quote(reason)} }

// object is JSON in pieces, so that a large output is not copied. It leaves out an empty value.
type object []string

func (o *object) set(key string, value ...string) {
	if len(value) > 0 && value[0] != "" {
		*o = append(append(*o, ",", `"`+key+`":`), value...)
	}
}

// pieces returns nil for an object without members.
func (o object) pieces() []string {
	if o == nil {
		return nil
	}
	return slices.Concat([]string{"{"}, o[1:], []string{"}"})
}

// asString is for bytes that are never written again. In so short a process, fresh memory costs more than the work on it.
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
