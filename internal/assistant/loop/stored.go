package loop

import (
	"encoding/json"
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/secrets"
)

// encode returns a message as it is stored. The model needs the passwords that it is to use, but the file does not.
func (h *history) encode(message model.Message) json.RawMessage {
	message.ToolCalls = slices.Clone(message.ToolCalls)
	for i := range message.ToolCalls {
		function := &message.ToolCalls[i].Function
		var terminal struct{ Command string }
		if json.Unmarshal([]byte(function.Arguments), &terminal) == nil && terminal.Command != "" {
			h.note(h.gate.Passwords(action.Command(terminal.Command)))
		}
		var found secrets.Passwords
		found.InJSON(function.Arguments)
		h.note(found)
		function.Arguments = secrets.MaskJSON(function.Arguments, h.mask)
	}
	if message.Role == model.ToolRole && json.Valid([]byte(message.Content)) {
		message.Content = secrets.MaskJSON(message.Content, h.passwords.Mask) // it has been redacted
	} else {
		var found secrets.Passwords
		found.InText(message.Content)
		h.note(found)
		message.Content = h.mask(message.Content)
	}
	line, _ := json.Marshal(message) // strings, and JSON that has been parsed
	return line
}

// note remembers the latest passwords, which a later message may repeat.
func (h *history) note(found secrets.Passwords) {
	const remembered = 64
	h.passwords = slices.Concat(h.passwords[max(0, len(h.passwords)-remembered):], found)
}

func (h *history) mask(text string) string {
	return h.gate.Secrets().In(secrets.Source).Redact(h.passwords.Mask(text))
}
