// Package modeltest is a scripted model on loopback. It speaks the streaming
// wire format of OpenAI's chat completions, in awkwardly small pieces.
package modeltest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/model"
)

// Step is one reply.
type Step struct {
	Text  string
	Calls []Call

	Status     int // answer with this error instead
	RetryAfter string
	Drop       bool // close the stream before its end
	Hang       bool // say nothing until the client leaves
}

// Call is a use of a tool.
type Call struct{ Name, Arguments string }

// Run is the step in which the model asks to run a command.
func Run(command string) Step {
	arguments, _ := json.Marshal(map[string]string{"command": command}) // a string always encodes
	return Step{Calls: []Call{{"terminal", string(arguments)}}}
}

// Request is what the server was sent.
type Request struct {
	Model    string          `json:"model"`
	Messages []model.Message `json:"messages"`
	Tools    []struct {
		Function model.Tool `json:"function"`
	} `json:"tools"`
	Header http.Header `json:"-"`
}

// Last returns the latest message.
func (r *Request) Last() model.Message { return r.Messages[len(r.Messages)-1] }

// Server is a running model.
type Server struct {
	URL string // for model.base_url

	mu       sync.Mutex
	requests []Request
}

// Script starts a model that gives these replies in order, and then "done".
func Script(t testing.TB, steps ...Step) *Server {
	var mu sync.Mutex
	return Serve(t, func(*Request) Step {
		mu.Lock()
		defer mu.Unlock()
		if len(steps) == 0 {
			return Step{Text: "done"}
		}
		step := steps[0]
		steps = steps[1:]
		return step
	})
}

// Serve starts a model that works out each reply. It ends with the test.
func Serve(t testing.TB, respond func(*Request) Step) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := Request{Header: r.Header}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || r.URL.Path != "/v1/chat/completions" || !wellFormed(request.Messages) {
			http.Error(w, `{"error":{"message":"the request is malformed"}}`, http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		respond(&request).write(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// wellFormed holds a client to the API's rule that each tool call is answered, once and at once.
func wellFormed(messages []model.Message) bool {
	var open []model.ToolCall
	for _, m := range messages {
		if (m.Role == model.ToolRole) != (len(open) > 0) || m.Role == model.ToolRole && open[0].ID != m.ToolCallID ||
			slices.ContainsFunc(m.ToolCalls, func(call model.ToolCall) bool { return !json.Valid([]byte(call.Function.Arguments)) }) {
			return false
		}
		open = slices.Concat(open[min(1, len(open)):], m.ToolCalls)
	}
	return len(messages) > 0 && len(open) == 0
}

// Config is the part of config.yaml that names this model.
func (s *Server) Config() string { return "model: {default: scripted, base_url: '" + s.URL + "'}\n" }

// Requests returns what has been sent so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (step Step) write(w http.ResponseWriter, r *http.Request) {
	if step.Hang {
		<-r.Context().Done()
		return
	}
	if step.Status != 0 {
		w.Header().Set("Retry-After", step.RetryAfter)
		http.Error(w, fmt.Sprintf(`{"error":{"message":%s}}`, quote(step.Text)), step.Status)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(delta, finish string) {
		event := `data: {"choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finish + "}]}\n\n"
		for _, half := range []string{event[:len(event)/2], event[len(event)/2:]} {
			fmt.Fprint(w, half)
			_ = http.NewResponseController(w).Flush() // a client that has left shows in the test
		}
	}
	fmt.Fprint(w, ": keep-alive\n\n")
	for _, part := range pieces(step.Text) {
		send(`{"content":`+quote(part)+`}`, "null")
	}
	for i, call := range step.Calls {
		send(fmt.Sprintf(`{"content":null,"tool_calls":[{"index":%d,"id":"call_%d","type":"function","function":{"name":%q,"arguments":""}}]}`, i, i, call.Name), "null")
		for _, part := range pieces(call.Arguments) {
			send(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, quote(part)), "null")
		}
	}
	if !step.Drop {
		send("{}", `"stop"`)
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func pieces(text string) []string {
	var parts []string
	runes := []rune(text)
	for part := range slices.Chunk(runes, max(5, len(runes)/20)) {
		parts = append(parts, string(part))
	}
	return parts
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
