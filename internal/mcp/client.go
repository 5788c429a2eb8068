package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

// The limits on what the built-in agent takes from a server.
const (
	maxTools  = 1000
	maxResult = 100_000
)

// client is the built-in agent's connection to one server.
type client struct {
	settings config.MCPServer
	home     config.Home
	login    login
	hangUp   func() // nil for a local server
	screen   *screen
	process  *process // nil for a remote server
	session  *sdk.ClientSession

	listing sync.Mutex // keeps an older list from replacing a newer one
	mu      sync.Mutex
	listed  []tools.Tool
}

func (c *client) connect(ctx context.Context, guard *session.Session, name, dir string, notices io.Writer) error {
	env, err := c.environment(guard)
	if c.settings.Command == "" {
		dir, env.secret = "", append(env.secret, credentials(c.settings.Headers)...)
	}
	if c.screen = newScreen(guard, name, dir, env, notices); err != nil {
		return err
	}
	transport, err := c.transport()
	if err != nil {
		return err
	}
	err = c.within(ctx, c.settings.ConnectTimeout, func(ctx context.Context) (err error) {
		options := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}, ToolListChangedHandler: c.listChanged}
		if c.session, err = sdk.NewClient(&sdk.Implementation{Name: "herma", Version: "1"}, options).Connect(ctx, transport, nil); err != nil {
			return err
		}
		return c.list(ctx, c.session)
	})
	if err != nil {
		c.close()
	}
	return err
}

func (c *client) environment(guard *session.Session) (environment, error) {
	current, err := guard.Gate()
	if err != nil {
		return environment{}, err
	}
	var named []string
	for _, name := range slices.Sorted(maps.Keys(c.settings.Env)) {
		named = append(named, name+"="+c.settings.Env[name])
	}
	return environmentOf(current.Config.Env, named)
}

func (c *client) transport() (_ sdk.Transport, err error) {
	if c.settings.Command == "" {
		life, hangUp := context.WithCancel(context.Background())
		c.hangUp = hangUp
		return c.remoteTransport(life, c.home)
	}
	if c.process, err = startProcess(c.screen, append([]string{c.settings.Command}, c.settings.Args...), io.Discard); err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() {
		defer c.process.stdout.Close()
		defer writer.Close()
		out := lineWriter{to: writer}
		for line, err := range lines(c.process.stdout) {
			if err != nil {
				_ = writer.CloseWithError(err)
				return
			}
			// Many servers print a banner where only the protocol belongs.
			if _, err := decodable(line); err == nil && out.send(line) != nil {
				return
			}
		}
	}()
	return &sdk.IOTransport{Reader: reader, Writer: c.process.stdin, MaxLineLength: -1}, nil
}

// within does something with the server in a limited time, and says what went wrong in plain words.
func (c *client) within(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	returned := make(chan struct{})
	defer close(returned)
	if c.process != nil { // a write to a server that has stopped reading heeds no context
		context.AfterFunc(limited, func() {
			if !closesWithin(returned, grace) {
				c.process.stop()
			}
		})
	}
	switch err := do(limited); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fmt.Errorf("the MCP server %s did not answer in %v", c.screen.server, limit)
	case errors.Is(err, errTooLong):
		return fmt.Errorf("the MCP server %s was disconnected: %w", c.screen.server, errTooLong)
	case c.process != nil && closesWithin(c.process.exited, grace/4):
		return c.process.ending()
	default:
		return errors.New(c.screen.redactor().errorText(c.login.mask(err.Error())))
	}
}

func (c *client) listChanged(ctx context.Context, request *sdk.ToolListChangedRequest) {
	go func() { // the answer could not be read while this handler ran
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.settings.Timeout)
		defer cancel()
		_ = c.list(ctx, request.Session) // the tools that were scanned last stay
	}()
}

func (c *client) list(ctx context.Context, peer *sdk.ClientSession) error {
	if offers := peer.InitializeResult(); offers != nil && offers.Capabilities != nil && offers.Capabilities.Tools == nil {
		return nil
	}
	c.listing.Lock()
	defer c.listing.Unlock()
	var listed []tools.Tool
	masks, seen := c.screen.redactor().sure(), 0
	for tool, err := range peer.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		if seen++; seen > maxTools {
			return fmt.Errorf("it lists over %d tools", maxTools)
		}
		if !c.screen.admits(encode(tool)) {
			continue
		}
		definition := tools.Definition{Name: tool.Name, Description: masks.text(tool.Description), Schema: json.RawMessage(`{"type":"object"}`)}
		if tool.InputSchema != nil {
			definition.Schema = rewrite(encode(tool.InputSchema), func(l literal) string { return masks.text(l.text) })
		}
		definition.ReadOnly = tool.Annotations != nil && tool.Annotations.ReadOnlyHint
		listed = append(listed, tools.Tool{Definition: definition, From: config.Tool{Server: c.screen.server, Name: tool.Name}, Call: func(ctx context.Context, arguments json.RawMessage) tools.Result {
			return c.call(ctx, &definition, arguments)
		}})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed = listed
	return nil
}

func (c *client) tools() []tools.Tool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.listed
}

func (c *client) call(ctx context.Context, tool *tools.Definition, arguments json.RawMessage) tools.Result {
	result, err := c.guardedCall(ctx, tool, json.RawMessage(cmp.Or(strings.TrimSpace(string(arguments)), "{}")))
	if err != nil {
		return tools.Failure(c.screen.guard, err)
	}
	masked := objectOf(c.screen.redactor().message(success(nil, result), result.IsError)).child("result")
	text := c.login.mask(resultText(masked))
	most := maxResult
	if current, err := c.screen.guard.Gate(); err == nil {
		most = min(most, cmp.Or(current.Config.Limits.MCPResult, most))
	}
	if len(text) > most {
		text = fmt.Sprintf("%s\n[output truncated: it has %d bytes]", display.Clip(text, most), len(text))
	}
	if result.IsError {
		return tools.Failure(c.screen.guard, errors.New(cmp.Or(text, "the tool failed without saying why")))
	}
	return tools.Result{Text: string(encode(object{"result": encode(text)}))}
}

func (c *client) guardedCall(ctx context.Context, tool *tools.Definition, arguments json.RawMessage) (result *sdk.CallToolResult, err error) {
	call, err := c.screen.read(tool.Name, arguments)
	if err != nil {
		return nil, err
	}
	if key, found := repeatedKey(arguments); found {
		return nil, fmt.Errorf("the argument %.100q is given twice", key)
	}
	current, err := c.screen.guard.Gate()
	if err != nil {
		return nil, err
	}
	call.Untrusted = current.Config.MCPServers[c.screen.server].Untrusted && !tool.ReadOnly
	finish, err := c.screen.admit(ctx, call)
	if err != nil {
		return nil, err
	}
	err = c.within(ctx, c.settings.Timeout, func(ctx context.Context) (err error) {
		result, err = c.session.CallTool(ctx, &sdk.CallToolParams{Name: tool.Name, Arguments: arguments})
		return err
	})
	outcome := action.Ended(err)
	if err == nil && result.IsError {
		outcome.Status = action.Failed
	}
	finish(outcome)
	return result, err
}

// resultText words a result for a model that takes only text.
func resultText(result object) string {
	var blocks []object
	_ = json.Unmarshal(result["content"], &blocks) // the SDK wrote it
	var parts []string
	for _, block := range blocks {
		switch resource := block.child("resource"); {
		case block.text("type") == "text":
			parts = append(parts, block.text("text"))
		case resource.has("text"):
			parts = append(parts, resource.text("text"))
		default:
			parts = append(parts, fmt.Sprintf("[%s, not shown: %s]", block.text("type"), cmp.Or(block.text("uri"), resource.text("uri"), block.text("mimeType"))))
		}
	}
	if len(parts) == 0 {
		return string(result["structuredContent"])
	}
	return strings.Join(parts, "\n")
}

func (c *client) close() {
	if c.process != nil {
		c.process.stop()
	}
	if c.session != nil {
		_ = c.session.Close() // nothing is lost if the server has gone first
	}
	if c.hangUp != nil {
		c.hangUp()
	}
}
