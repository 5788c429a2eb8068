package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/session"
)

// Definition describes a tool to a model.
type Definition struct {
	Name        string
	Description string
	Schema      json.RawMessage // of its arguments
	ReadOnly    bool
}

// Result is what a tool call gives back.
type Result struct {
	Text    string          // JSON for the model, redacted
	Err     error           // why the call failed, if it did; Text says so too
	Refusal *action.Refusal // set if it failed because it was not allowed
}

// Tool is a tool that is ready to be called: a guarded one, or one that a way in adds.
type Tool struct {
	Definition
	From config.Tool // of an MCP server's
	Call func(ctx context.Context, arguments json.RawMessage) Result
}

func encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // results hold only strings, numbers and lists
	return bytes.TrimSpace(out.Bytes())
}

// failure has the shape of Hermes' own.
type failure struct {
	Output   string `json:"output"`
	ExitCode int    `json:"exit_code"`
	Error    string `json:"error"`
	Status   string `json:"status"`
}

// Failure words an error as a tool's result.
func Failure(s *session.Session, err error) Result {
	result, reply := Result{Err: err}, failure{ExitCode: -1, Error: display.Plain(s.Redact(err.Error())), Status: "error"}
	if errors.As(err, &result.Refusal) {
		reply.Status = "blocked"
	}
	result.Text = string(encode(reply))
	return result
}

// Tools returns the guarded tools, bound to this session.
func (t *Toolbox) Tools() []Tool {
	var all []Tool
	for _, b := range builtins() {
		all = append(all, t.bind(b))
	}
	return all
}

// Call runs one of the guarded tools for herma itself, whether or not a model is offered it.
func (t *Toolbox) Call(ctx context.Context, name string, arguments json.RawMessage) Result {
	i := slices.IndexFunc(builtins(), func(b builtin) bool { return b.Name == name })
	if i < 0 {
		return Failure(t.Session, fmt.Errorf("there is no tool named %q", name))
	}
	return t.bind(builtins()[i]).Call(ctx, arguments)
}

// Plain puts a tool behind the guard whose arguments hold no command, path or URL.
func (t *Toolbox) Plain(definition Definition, run func(arguments json.RawMessage) (json.RawMessage, error)) Tool {
	return t.bind(builtin{Definition: definition, plain: true, run: func(_ context.Context, u *use) (json.RawMessage, error) { return run(u.arguments) }})
}

func (t *Toolbox) bind(b builtin) Tool {
	return Tool{Definition: b.Definition, Call: func(ctx context.Context, arguments json.RawMessage) Result {
		u := &use{Toolbox: t, tool: b.Name, arguments: arguments}
		var out json.RawMessage
		var err error
		if b.plain {
			err = u.admit(ctx, t.Session)
		}
		if err == nil {
			out, err = b.run(ctx, u)
		}
		if u.finish(ctx, action.Ended(err)); err != nil {
			return Failure(t.Session, err)
		}
		return Result{Text: string(out)}
	}}
}

// use is one use of a tool.
type use struct {
	*Toolbox
	tool      string
	arguments json.RawMessage
	lingers   bool
	unmasked  bool        // the output goes to the caller as it is
	admitted  *guard.Case // until its outcome is recorded
}

// admit has the guard decide on the use, as these actions in that session.
func (u *use) admit(ctx context.Context, where *session.Session, actions ...action.Action) error {
	c, err := where.Admit(ctx, &action.Call{Tool: u.tool, Arguments: u.arguments, Actions: actions, Lingers: u.lingers, Masked: !u.unmasked, OwnKeysWithheld: true})
	if err == nil {
		u.admitted = c
	}
	return err
}

func (u *use) finish(ctx context.Context, outcome action.Outcome) {
	if u.admitted != nil {
		u.Finish(ctx, u.admitted, outcome)
		u.admitted = nil
	}
}
