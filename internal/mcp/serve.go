package mcp

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/tools"
)

// Stdio is a client's end of a connection.
type Stdio struct {
	In  io.Reader
	Out io.Writer // gets nothing but the protocol
}

// Serve offers the guarded tools until the client leaves or ctx ends. The
// options' approver answers for a client that cannot ask its user.
func Serve(ctx context.Context, options tools.Options, version string, client Stdio) error {
	options.Approver = throughClient(options.Options)
	options.Session.Scope = config.Scope{Platform: config.PlatformMCP}
	guard := tools.New(options)
	life, cancel := context.WithCancel(ctx)
	s := &server{guard: guard, life: life, rounds: newRounds[tools.Result]()}
	offer := sdk.NewServer(&sdk.Implementation{Name: "herma", Version: version},
		&sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}})
	for _, tool := range guard.Tools() {
		offer.AddTool(&sdk.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: tool.ReadOnly},
		}, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return s.call(ctx, tool, request), nil
		})
	}
	offer.AddReceivingMiddleware(s.listOffered)
	err := offer.Run(life, newDoor(client, cancel))
	if life.Err() != nil {
		err = nil
	}
	cancel()
	s.running.Lock() // for good: no tool starts after this
	return errors.Join(err, guard.Close())
}

type server struct {
	guard   *tools.Toolbox
	life    context.Context
	rounds  *rounds[tools.Result]
	running sync.RWMutex // held for reading by each call
}

// listOffered hides the tools that are off. The SDK still knows them, so that a call to one reaches the guard.
func (s *server) listOffered(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*sdk.ListToolsResult); ok && list != nil {
			offered := s.guard.Offered(s.guard.Tools())
			list.Tools = slices.DeleteFunc(list.Tools, func(listed *sdk.Tool) bool {
				return !slices.ContainsFunc(offered, func(tool tools.Tool) bool { return tool.Name == listed.Name })
			})
		}
		return result, err
	}
}

func (s *server) call(ctx context.Context, tool tools.Tool, request *sdk.CallToolRequest) *sdk.CallToolResult {
	params, forms := request.Params, hasForms(request.ClientCapabilities())
	var next step[tools.Result]
	if params.RequestState != "" {
		answer, _ := params.InputResponses[questionKey].(*sdk.ElicitResult)
		var err error
		if next, err = s.rounds.resume(ctx, params.RequestState, answer); err != nil {
			next.outcome = tools.Failure(s.guard.Session, err)
		}
	} else {
		next = s.rounds.begin(ctx, s.life, func(ctx context.Context, elicit elicitor) tools.Result {
			if !s.running.TryRLock() {
				return tools.Failure(s.guard.Session, context.Canceled)
			}
			defer s.running.RUnlock()
			if !forms {
				elicit = nil
			} else if request.ProtocolVersion() < statelessVersion {
				elicit = request.Session.Elicit
			}
			return s.guard.Use(caller{elicit: elicit}.into(ctx), []tools.Tool{tool}, tool.Name, params.Arguments)
		})
	}
	if next.question != nil {
		return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{questionKey: next.question}, RequestState: next.state}
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: next.outcome.Text}}, IsError: next.outcome.Err != nil}
}

// lastCall is how long requests may still take once the client has closed its output.
const lastCall = 5 * time.Second

// door stands before the SDK, which would hang up at a bad line, and drop what is unanswered when the input ends.
type door struct {
	out        lineWriter
	unanswered atomic.Int64
}

func newDoor(client Stdio, leave func()) sdk.Transport {
	d := &door{out: lineWriter{to: client.Out}}
	reader, writer := io.Pipe()
	go func() {
		d.admit(client.In, &lineWriter{to: writer})
		for end := time.Now().Add(lastCall); d.unanswered.Load() > 0 && time.Now().Before(end); {
			time.Sleep(10 * time.Millisecond)
		}
		leave()
		_ = writer.Close()
	}()
	return &sdk.IOTransport{Reader: reader, Writer: d, MaxLineLength: -1}
}

func (d *door) admit(from io.Reader, to *lineWriter) {
	for line, err := range lines(from) {
		var messages []*message
		if err == nil {
			messages, err = decodable(line)
		}
		if err != nil {
			code := int64(jsonrpc.CodeInvalidRequest)
			if messages == nil {
				code = jsonrpc.CodeParseError
			}
			_ = d.out.send(failure(leadingID(line), code, "herma: "+err.Error())) // the SDK's next write fails too
			continue
		}
		for _, m := range messages {
			if m.isRequest() {
				d.unanswered.Add(1)
			}
		}
		if to.send(line) != nil {
			return
		}
	}
}

// Write takes one line from the SDK.
func (d *door) Write(line []byte) (int, error) {
	n, err := d.out.Write(line)
	messages, _, _ := parse(line)
	for _, m := range messages {
		if m.isResponse() {
			d.unanswered.Add(-1)
		}
	}
	return n, err
}

func (*door) Close() error { return nil }
