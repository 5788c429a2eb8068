package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/store/conversations"
)

// history is the messages of a conversation, and their copy on disk.
type history struct {
	messages []model.Message
	store    *conversations.Store // nil if it is not kept
	info     conversations.Info
	saved    bool // the file holds messages, so a new one can be appended
	fault    error

	gate      *gate.Gate // with a store
	passwords secrets.Passwords
}

func (h *history) open(current *gate.Gate) error {
	if current.Session.ID == "" {
		return errors.New("a conversation needs a session id to be stored under")
	}
	h.gate = current
	h.store = &conversations.Store{Home: current.Config.Home.Dir}
	h.info = conversations.Info{ID: current.Session.ID, Via: current.Session.Via, Dir: current.Session.Dir}
	info, lines, err := h.store.Load(h.info.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	h.info.Title = info.Title
	for _, line := range lines {
		var message model.Message
		err = cmp.Or(err, json.Unmarshal(line, &message))
		h.messages = append(h.messages, message)
	}
	h.messages = mend(h.messages)
	return err
}

// mend answers the calls that a crash left open, and drops answers to none.
func mend(messages []model.Message) []model.Message {
	var mended []model.Message
	var open []model.ToolCall
	closeAll := func() {
		for _, call := range open {
			mended = append(mended, model.Message{Role: model.ToolRole, ToolCallID: call.ID,
				Content: `{"status":"error","error":"herma ended before this call had a result; it may or may not have run"}`})
		}
	}
	for _, m := range messages {
		if m.Role != model.ToolRole {
			closeAll()
			mended, open = append(mended, m), m.ToolCalls
		} else if len(open) > 0 && open[0].ID == m.ToolCallID {
			mended, open = append(mended, m), open[1:]
		}
	}
	closeAll()
	return mended
}

func (h *history) add(message model.Message) {
	h.messages = append(h.messages, message)
	if h.info.Title == "" && h.store != nil {
		h.info.Title = display.Clip(strings.Join(strings.Fields(h.gate.ShownText(message.Content)), " "), 80)
	}
	if h.store != nil && (!h.saved || h.store.Append(h.info.ID, h.encode(message)) != nil) {
		h.fault = cmp.Or(h.fault, h.save())
	}
}

func (h *history) save() error {
	if h.store == nil {
		return nil
	}
	if h.saved = false; len(h.messages) == 0 {
		return h.store.Delete(h.info.ID)
	}
	lines := make([]json.RawMessage, len(h.messages))
	for i := range h.messages {
		lines[i] = h.encode(h.messages[i])
	}
	err := h.store.Save(h.info, lines)
	h.saved = err == nil
	return err
}

func (h *history) takeFault() (fault error) {
	fault, h.fault = h.fault, nil
	return fault
}

// Messages returns the conversation so far.
func (a *Agent) Messages() []model.Message { return slices.Clone(a.messages) }

// Clear forgets the conversation, on disk too. The context files are read again at the next turn.
func (a *Agent) Clear() error {
	a.messages, a.system, a.info.Title = nil, "", ""
	return a.save()
}

// Undo takes back the user's last message and all that followed, and returns that message. It changes no file.
func (a *Agent) Undo() (string, error) {
	for i, message := range slices.Backward(a.messages) {
		if message.Role == model.User {
			a.messages = a.messages[:i]
			return message.Content, a.save()
		}
	}
	return "", errors.New("there is nothing to take back")
}

// roomFor returns how many bytes of text fit a model, with a quarter left for its reply.
func roomFor(endpoint *setting.Endpoint) int {
	const usualTokens, bytesPerToken = 128_000, 3
	return cmp.Or(endpoint.ContextLength, usualTokens) * 3 / 4 * bytesPerToken
}

func size(messages []model.Message) int {
	const framing = 16
	total := 0
	for _, m := range messages {
		total += framing + len(m.Content)
		if m.Reasoning != nil {
			total += len(*m.Reasoning)
		}
		for _, call := range m.ToolCalls {
			total += framing + len(call.Function.Arguments)
		}
	}
	return total
}

// trim returns the messages that fit: whole turns go first, oldest first, then
// the oldest steps of the current one, and last the ends of its long results.
func trim(messages []model.Message, room int) []model.Message {
	total, start := size(messages), 0
	for i := 1; i < len(messages) && total > room; i++ {
		if messages[i].Role == model.User {
			total, start = total-size(messages[start:i]), i
		}
	}
	question, steps := messages[start], messages[start+1:]
	for i := 1; i < len(steps) && total > room; i++ {
		if steps[i].Role == model.Assistant {
			total, steps, i = total-size(steps[:i]), steps[i:], 0
		}
	}
	kept := append([]model.Message{question}, steps...)
	for i := range kept {
		if share := max(1000, room/len(kept)); total > room && kept[i].Role == model.ToolRole && len(kept[i].Content) > share {
			kept[i].Content = display.Clip(kept[i].Content, share) + " [truncated to fit the model]"
		}
	}
	return kept
}
