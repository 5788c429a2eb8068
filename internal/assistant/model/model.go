// Package model talks to any server with OpenAI's chat completions API.
//
// Of openai-go it uses the stream decoder alone. The whole client would add 19 MB and 2 ms to every start of herma.
package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/retry"
	"github.com/herma-guard/herma/internal/setting"
)

// The roles of a message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	ToolRole  = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	// Reasoning is nil unless the model gave it. DeepSeek and Kimi want it back, even if it is empty.
	Reasoning *string `json:"reasoning_content,omitempty"`
}

// ToolCall is a model's request to use a tool.
type ToolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// Tool is offered to a model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Request asks for one reply.
type Request struct {
	Messages []Message
	Tools    []Tool
	// OnText gets the reply as it comes. OnRetry says that what came so far is void.
	OnText  func(string)
	OnRetry func(cause error, wait time.Duration)

	exact bool
}

// Reply is a whole answer.
type Reply struct {
	Message
	Cut bool // it reached the limit on its length
}

// The limits.
const (
	maxAttempts = 5
	longestWait = 2 * time.Minute // that Retry-After is honoured for
	idleTimeout = 5 * time.Minute // without a byte from the server
	maxReply    = 64 << 20
)

// ErrTooLong says that the conversation does not fit the model.
var ErrTooLong = errors.New("the conversation is too long for the model")

// Complete returns the model's reply. It tries again after a rate limit, a server's error or a dropped stream.
func Complete(ctx context.Context, endpoint *setting.Endpoint, request *Request) (Reply, error) {
	policy := retry.Policy{Tries: uint(cmp.Or(endpoint.Tries, maxAttempts)), First: 250 * time.Millisecond, Longest: longestWait, Notify: request.OnRetry}
	if request.exact {
		policy.Tries = 1
	}
	form := dialect{temperature: request.exact, completionTokens: strings.HasPrefix(endpoint.BaseURL, "https://api.openai.com/")}
	reply, err := retry.Do(ctx, policy, func() (Reply, error) {
		for {
			body, err := encode(endpoint, request, form)
			if err != nil {
				return Reply{}, err
			}
			if reply, err := send(ctx, endpoint, body, request.OnText); !form.yieldTo(err) {
				return reply, err
			}
		}
	})
	if ctx.Err() != nil {
		return Reply{}, ctx.Err()
	}
	return reply, err
}

// Answer asks one question at temperature 0 if the model takes that, with no retries, as a judge needs. It returns "" for an answer that was cut short.
func Answer(ctx context.Context, endpoint *setting.Endpoint, system, question string) (string, error) {
	reply, err := Complete(ctx, endpoint, &Request{exact: true, Messages: []Message{{Role: System, Content: system}, {Role: User, Content: question}}})
	if reply.Cut {
		return "", err
	}
	return reply.Content, err
}

func encode(endpoint *setting.Endpoint, request *Request, form dialect) ([]byte, error) {
	type offered struct {
		Type     string `json:"type"`
		Function Tool   `json:"function"`
	}
	fields := map[string]json.RawMessage{"stream": json.RawMessage("true")}
	var errs [3]error
	fields["model"], errs[0] = json.Marshal(endpoint.Model)
	fields["messages"], errs[1] = json.Marshal(form.messages(request.Messages))
	if len(request.Tools) > 0 {
		var tools []offered
		for _, tool := range request.Tools {
			tools = append(tools, offered{"function", tool})
		}
		fields["tools"], errs[2] = json.Marshal(tools)
	}
	if form.temperature {
		fields["temperature"] = json.RawMessage("0")
	}
	if endpoint.MaxTokens > 0 {
		name := "max_tokens"
		if form.completionTokens {
			name = "max_completion_tokens"
		}
		fields[name] = json.RawMessage(strconv.Itoa(endpoint.MaxTokens))
	}
	maps.Copy(fields, endpoint.Extra)
	body, err := json.Marshal(fields)
	return body, errors.Join(append(errs[:], err)...)
}

func send(ctx context.Context, endpoint *setting.Endpoint, body []byte, onText func(string)) (Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := time.AfterFunc(idleTimeout, func() { cancel(errors.New("the server went silent")) })
	defer idle.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.BaseURL+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return Reply{}, fmt.Errorf("the model's address: %w", err)
	}
	request.Header.Set("Content-Type", "application/json")
	if endpoint.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+endpoint.APIKey)
	}
	for name, value := range endpoint.Headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Reply{}, &retry.Later{Cause: fmt.Errorf("cannot reach the model: %w", err)}
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Reply{}, statusError(response)
	}
	a := assembly{onText: onText}
	content := watched{io.LimitReader(response.Body, maxReply), idle}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") { // a server that does not stream
		return a.readWhole(content)
	}
	return a.readStream(content)
}

// watched puts off a timer with each read.
type watched struct {
	io.Reader
	idle *time.Timer
}

func (w watched) Read(to []byte) (int, error) {
	w.idle.Reset(idleTimeout)
	return w.Reader.Read(to)
}

func statusError(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // the status is the news
	message := strings.TrimSpace(string(text))
	var reported chunk // Gemini puts it in a list
	if json.Unmarshal(bytes.Trim(text, "[] \r\n"), &reported) == nil && reported.problem() != "" {
		message = reported.problem()
	}
	err := fmt.Errorf("the model's server answered %s: %.500s", response.Status, message)
	switch status, lower := response.StatusCode, strings.ToLower(string(text)); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%w (check the API key)", err)
	case status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500:
		return &retry.Later{Cause: err, After: retry.After(response.Header.Get("Retry-After"))}
	case status == http.StatusRequestEntityTooLarge || saysTooLong(lower):
		return fmt.Errorf("%w: %w", ErrTooLong, err)
	case status == http.StatusBadRequest || status == http.StatusUnprocessableEntity:
		return &complaint{err, lower}
	}
	return err
}
