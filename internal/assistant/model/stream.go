package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/herma-guard/herma/internal/retry"
)

// chunk is one event of a stream, or a whole reply.
type chunk struct {
	Choices []struct {
		Delta        piece  `json:"delta"`
		Message      piece  `json:"message"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Error json.RawMessage `json:"error"`
}

type piece struct {
	Content   content `json:"content"`
	Reasoning *string `json:"reasoning_content"`
	ToolCalls []struct {
		ToolCall
		Index int `json:"index"`
	} `json:"tool_calls"`
}

// content is text, which may come as a list of parts. Of those, the model's thinking is no part of the reply.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	*c = content(text.String())
	return err
}

// problem returns the error that a chunk reports, as a string or as an object.
func (c *chunk) problem() string {
	var object struct {
		Message string `json:"message"`
	}
	if len(c.Error) == 0 || string(c.Error) == "null" {
		return ""
	}
	_ = json.Unmarshal(c.Error, &object) // otherwise it is shown as it came
	return cmp.Or(object.Message, string(c.Error))
}

// assembly puts a reply together.
type assembly struct {
	onText    func(string)
	text      strings.Builder
	reasoning strings.Builder
	reasoned  bool
	calls     []ToolCall
	arguments []*strings.Builder
	indexes   []int
	finish    string
}

func (a *assembly) readWhole(body io.Reader) (Reply, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return Reply{}, &retry.Later{Cause: fmt.Errorf("the model's reply broke off: %w", err)}
	}
	if err := a.add(data); err != nil {
		return Reply{}, err
	}
	return a.reply(), nil
}

func (a *assembly) readStream(body io.Reader) (Reply, error) {
	// Some servers leave out the blank line after the last event.
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(io.MultiReader(body, strings.NewReader("\n\n")))})
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if len(data) == 0 {
			continue
		}
		if string(data) == "[DONE]" {
			return a.reply(), nil
		}
		if err := a.add(data); err != nil {
			return Reply{}, err
		}
	}
	if a.finish == "" { // half a tool call must never run
		return Reply{}, &retry.Later{Cause: errors.Join(errors.New("the model's reply broke off"), events.Err())}
	}
	return a.reply(), nil
}

func (a *assembly) add(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return &retry.Later{Cause: fmt.Errorf("the model's reply broke off, or is no chat completion: %.200q", data)}
	}
	if problem := c.problem(); saysTooLong(strings.ToLower(problem)) {
		return fmt.Errorf("%w: %.500s", ErrTooLong, problem)
	} else if problem != "" {
		return &retry.Later{Cause: fmt.Errorf("the model's server reported: %.500s", problem)}
	}
	for _, choice := range c.Choices[:min(1, len(c.Choices))] {
		a.addPiece(&choice.Delta)
		a.addPiece(&choice.Message)
		a.finish = cmp.Or(choice.FinishReason, a.finish)
	}
	return nil
}

func (a *assembly) addPiece(p *piece) {
	if a.text.WriteString(string(p.Content)); p.Content != "" && a.onText != nil {
		a.onText(string(p.Content))
	}
	if p.Reasoning != nil {
		a.reasoned = true
		a.reasoning.WriteString(*p.Reasoning)
	}
	for _, part := range p.ToolCalls {
		i := len(a.calls) - 1
		for i >= 0 && a.indexes[i] != part.Index {
			i--
		}
		// Some servers give every call the index 0, and tell them apart by id or by a second name.
		if i < 0 || part.ID != "" && part.ID != a.calls[i].ID && a.calls[i].ID != "" || part.ID == "" && part.Function.Name != "" && a.arguments[i].Len() > 0 && json.Valid([]byte(a.arguments[i].String())) {
			i = len(a.calls)
			a.calls, a.indexes, a.arguments = append(a.calls, ToolCall{Type: "function"}), append(a.indexes, part.Index), append(a.arguments, &strings.Builder{})
		}
		call := &a.calls[i]
		call.ID, call.Function.Name = cmp.Or(call.ID, part.ID), cmp.Or(call.Function.Name, part.Function.Name)
		if a.arguments[i].WriteString(part.Function.Arguments); part.Extra != nil {
			call.Extra = part.Extra
		}
	}
}

func (a *assembly) reply() Reply {
	for i := range a.calls {
		call := &a.calls[i]
		call.Function.Arguments = a.arguments[i].String()
		if call.ID == "" || slices.ContainsFunc(a.calls[:i], func(earlier ToolCall) bool { return earlier.ID == call.ID }) {
			call.ID = "call_" + rand.Text()[:12]
		}
	}
	message := Message{Role: Assistant, Content: a.text.String(), ToolCalls: a.calls}
	if a.reasoned {
		message.Reasoning = new(a.reasoning.String())
	}
	return Reply{Message: message, Cut: a.finish == "length"}
}
