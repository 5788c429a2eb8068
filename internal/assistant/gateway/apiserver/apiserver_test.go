package apiserver_test

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sashabaranov/go-openai"

	"github.com/herma-guard/herma/internal/assistant/gateway/apiserver"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/config/configtest"
)

const (
	key   = "made-up-key"
	hello = `{"messages": [{"role": "user", "content": "hello"}]}`
)

type rig struct {
	*pt.Recorder
	t       *testing.T
	adapter platform.Adapter
	client  *openai.Client
	url     string
}

func start(t *testing.T) *rig {
	port := pt.FreePort(t)
	cfg := configtest.Load(t, "", "API_SERVER_ENABLED=true", "API_SERVER_KEY="+key, "API_SERVER_PORT="+port, "API_SERVER_CORS_ORIGINS=https://ui.test")
	a, err := apiserver.New(cfg.Platform(apiserver.Name), new(pt.Log).Options())
	pt.Must(t, err)
	settings := openai.DefaultConfig(key)
	settings.BaseURL = "http://127.0.0.1:" + port + "/v1"
	return &rig{pt.Run(t, a), t, a, openai.NewClientWithConfig(settings), settings.BaseURL}
}

func ask(text string) openai.ChatCompletionRequest {
	return openai.ChatCompletionRequest{Model: "herma", Messages: []openai.ChatCompletionMessage{{Role: "system", Content: "be brief"}, {Role: "user", Content: text}}}
}

// echo makes calls in the background, and answers them with their own text, the last first.
func (r *rig) echo(calls int, call func(i int)) (messages []platform.Message) {
	var all sync.WaitGroup
	defer all.Wait()
	for i := range calls {
		all.Go(func() { call(i) })
		messages = append(messages, r.NextMessage())
	}
	for i := calls - 1; i >= 0; i-- {
		_, err := r.adapter.Send(r.t.Context(), messages[i].Chat, messages[i].Text)
		pt.Must(r.t, err)
	}
	return messages
}

func TestNoAnswerIsCrossed(t *testing.T) {
	r := start(t)
	m := r.echo(1000, func(i int) {
		got, err := r.client.CreateChatCompletion(t.Context(), ask(strconv.Itoa(i)))
		if err != nil || got.Choices[0].Message.Content != strconv.Itoa(i) {
			t.Errorf("call %d got %+v, %v", i, got, err)
		}
	})[0]
	pt.Same(t, "message", []any{m.Authorized, m.Call.History}, []any{true, []platform.Turn{{Role: "system", Text: "be brief"}}})
	_, err := r.adapter.Send(t.Context(), m.Chat, "more")
	pt.Same(t, "a second answer is refused", errors.Is(err, platform.ErrGone), true)
}

func TestStreams(t *testing.T) {
	r := start(t)
	open := func(ctx context.Context) (*openai.ChatCompletionStream, platform.Message) {
		stream, err := r.client.CreateChatCompletionStream(ctx, ask("hello"))
		pt.Must(t, err)
		t.Cleanup(func() { _ = stream.Close() })
		return stream, r.NextMessage()
	}
	stream, m := open(t.Context())
	_, err := r.adapter.Send(t.Context(), m.Chat, "two\n\ndata: lines")
	pt.Must(t, err)
	var text string
	for chunk, err := stream.Recv(); !errors.Is(err, io.EOF); chunk, err = stream.Recv() {
		pt.Must(t, err)
		text += chunk.Choices[0].Delta.Content
	}
	pt.Same(t, "text", text, "two\n\ndata: lines")

	stream, m = open(t.Context())
	m.Call.Fail("no model is configured")
	if _, err := stream.Recv(); err == nil || !strings.Contains(err.Error(), "no model") {
		t.Errorf("got %v", err)
	}

	ctx, leave := context.WithCancel(t.Context())
	_, m = open(ctx)
	leave()
	<-m.Call.Done
}

func TestResponsesAndImages(t *testing.T) {
	r := start(t)
	post := func(body, want string) platform.Message {
		return r.echo(1, func(int) {
			if _, answer := pt.Deliver(t, r.url+"/responses", []byte(body), "Authorization", "Bearer "+key); !strings.Contains(answer, want) {
				t.Errorf("got %s, want %s", answer, want)
			}
		})[0]
	}
	post(`{"input": "hello", "stream": true}`, `"delta":"hello"`)
	m := post(`{"input": [{"role": "user", "content": [{"type": "input_text", "text": "look"}, {"type": "input_image", "image_url": "data:image/png;base64,cG5n"}]}]}`, `"text":"look"`)
	data, err := r.adapter.Download(t.Context(), nil, m.Media[0])
	pt.Same(t, "image", []any{string(data), err}, []any{"png", nil})
}

func TestRefusals(t *testing.T) {
	r := start(t)
	models, err := r.client.ListModels(t.Context())
	pt.Must(t, err)
	pt.Same(t, "model", models.Models[0].ID, "herma")
	expect := func(status int, body string, headers ...string) {
		t.Helper()
		if got, answer := pt.Deliver(t, r.url+"/chat/completions", []byte(body), append([]string{"Authorization", "Bearer " + key}, headers...)...); got != status {
			t.Errorf("%.40s %q: got %d %s, want %d", body, headers, got, answer, status)
		}
	}
	for _, authorization := range []string{"", "Bearer", "Bearer " + key + "x", key} {
		expect(401, hello, "Authorization", authorization)
	}
	for _, body := range []string{"", "{}", `{"messages": [null]}`, `{"messages": [{"role": "user", "content": 1}]}`, `{"input": "a", "previous_response_id": "r"}`} {
		expect(400, body)
	}
	expect(403, hello, "Origin", "https://other.test")
	expect(413, strings.Repeat(" ", 10<<20+1))
	r.echo(1, func(int) { expect(200, hello, "Origin", "https://ui.test", "Idempotency-Key", "1") })
	expect(409, hello, "Idempotency-Key", "1")
}

func TestKeyIsAlwaysNeeded(t *testing.T) {
	for _, environ := range [][]string{nil, {"API_SERVER_KEY=short", "API_SERVER_HOST=0.0.0.0"}} {
		_, err := apiserver.New(configtest.Load(t, "", append(environ, "API_SERVER_ENABLED=1")...).Platform(apiserver.Name), platform.Options{})
		if err == nil || !strings.Contains(err.Error(), "API_SERVER_KEY") {
			t.Errorf("got %v", err)
		}
	}
}
