// Package loop is the model loop: it sends a conversation to a model, and the
// model's tool calls to the guard. It knows nothing about approval.
package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/tools"
)

// Agent is one conversation. It takes one turn at a time.
type Agent struct {
	guard   *tools.Toolbox
	options Options
	history
	system string
}

// Options make an Agent.
type Options struct {
	Guard *tools.Toolbox
	// Tools returns those that the way in adds to the guarded ones, such as MCP servers'. It may be nil.
	Tools func() []tools.Tool
	// Stored keeps the conversation under the session's id, and goes on with it if it is there.
	Stored bool
	// Earlier is what was said before, for a conversation that the client keeps.
	Earlier []model.Message
	// Model, if set, chooses the model in place of the settings.
	Model func(*config.Config) (setting.Endpoint, error)
}

// New returns an agent. It needs no model until its first turn.
func New(options Options) (*Agent, error) {
	if options.Model == nil {
		options.Model = (*config.Config).Model
	}
	a := &Agent{guard: options.Guard, options: options}
	for _, message := range options.Earlier {
		a.messages = append(a.messages, model.Message{Role: message.Role, Content: a.guard.Redact(message.Content)})
	}
	if !options.Stored {
		return a, nil
	}
	current, err := a.guard.Gate()
	if err != nil {
		return nil, err
	}
	return a, a.open(current)
}

// Events tell a way in how a turn is going. Any of them may be nil.
type Events struct {
	Text   func(piece string) // not redacted: it is the model's own, and cut anywhere
	Call   func(name, arguments string)
	Result func(name string, result tools.Result)
	// Retry says that the text of this step so far is void.
	Retry func(cause error, wait time.Duration)
}

// Outcome is how a turn ended.
type Outcome struct {
	Text string // the last reply, redacted
	// Notes are herma's own words to the person: why the turn stopped early, and which writes did not happen.
	Notes []string
}

// String is the reply with the notes under it.
func (o Outcome) String() string {
	return strings.TrimSpace(o.Text + "\n\n" + strings.Join(o.Notes, "\n"))
}

// turn is one message of the user's, being answered.
type turn struct {
	*Agent
	events   Events
	config   *config.Config
	endpoint setting.Endpoint
	tools    []tools.Tool
	searches int
	progress *progress // nil where loops are not stopped
	writes   writeLog
	outcome  Outcome
}

var errOverBudget = errors.New("the turn has used up its time")

// Turn answers a message. When ctx ends, so does the command that is running,
// and the conversation stays valid. The outcome has its notes even with an error.
func (a *Agent) Turn(ctx context.Context, input string, events Events) (Outcome, error) {
	current, err := a.guard.Gate()
	if err != nil {
		return Outcome{}, err
	}
	t := &turn{Agent: a, events: events, config: current.Config, tools: a.guard.Tools()}
	if err := t.config.CheckAgent(current.Session.Scope.Platform, current.Paths.Project); err != nil {
		return Outcome{}, err
	}
	if limits := &t.config.Limits; limits.StopsLoops(current.Session.Scope.Platform) {
		t.progress = newProgress(limits)
	}
	if t.endpoint, err = a.options.Model(t.config); err != nil {
		return Outcome{}, err
	}
	if a.options.Tools != nil {
		t.tools = append(t.tools, a.options.Tools()...)
	}
	if limit := t.config.Limits.TurnTime; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, errOverBudget)
		defer cancel()
	}
	if a.system == "" {
		if a.system, err = systemPrompt(ctx, a.guard, current); err != nil {
			return Outcome{}, err
		}
	}
	a.guard.BeginTurn(ctx, input)
	a.add(model.Message{Role: model.User, Content: a.guard.Redact(input)})
	if err = t.loop(ctx); err != nil && errors.Is(context.Cause(ctx), errOverBudget) {
		err = nil
		t.note(fmt.Sprintf("Stopped after %v (agent.run_budget_seconds).", t.config.Limits.TurnTime))
	} else if err != nil && ctx.Err() == nil {
		err = errors.New(display.Plain(a.guard.Redact(err.Error())))
	}
	if report := t.writes.report(); report != "" && t.config.Agent.ReportWrites {
		t.note(a.guard.Redact(report))
	}
	if unsaved := a.takeFault(); unsaved != nil {
		t.note("The conversation could not be saved: " + unsaved.Error())
	}
	return t.outcome, err
}

func (t *turn) note(text string) { t.outcome.Notes = append(t.outcome.Notes, text) }

func (t *turn) loop(ctx context.Context) error {
	for range t.config.Agent.MaxSteps {
		reply, err := t.complete(ctx)
		if err != nil {
			return err
		}
		t.outcome.Text = t.guard.Redact(reply.Content)
		if reply.Content != "" || len(reply.ToolCalls) > 0 {
			t.add(withValidArguments(reply.Message))
		}
		if len(reply.ToolCalls) == 0 {
			if reply.Cut {
				t.note("The reply was cut off at the model's limit.")
			} else if strings.TrimSpace(reply.Content) == "" {
				t.note("The model gave no reply.")
			}
			return nil
		}
		if stop := t.callAll(ctx, reply.ToolCalls); stop || ctx.Err() != nil {
			return ctx.Err()
		}
	}
	t.note(fmt.Sprintf("Stopped after %d steps (agent.max_turns). Send another message to go on.", t.config.Agent.MaxSteps))
	return nil
}

// complete asks the model, with less of the history if the server says that it does not fit.
func (t *turn) complete(ctx context.Context) (model.Reply, error) {
	request := &model.Request{OnText: t.events.Text, OnRetry: t.events.Retry}
	room := roomFor(&t.endpoint) - len(t.system)
	for _, tool := range t.guard.Offered(t.tools) {
		request.Tools = append(request.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema})
		room -= len(tool.Description) + len(tool.Schema)
	}
	for tries := 1; ; tries++ {
		kept := trim(t.messages, room)
		request.Messages = append([]model.Message{{Role: model.System, Content: t.system}}, kept...)
		reply, err := model.Complete(ctx, &t.endpoint, request)
		if !errors.Is(err, model.ErrTooLong) || tries == 4 {
			return reply, err
		}
		room = size(kept) / 2
	}
}

// withValidArguments keeps a malformed call from making the server refuse every later request.
func withValidArguments(message model.Message) model.Message {
	message.ToolCalls = slices.Clone(message.ToolCalls)
	for i := range message.ToolCalls {
		if function := &message.ToolCalls[i].Function; !json.Valid([]byte(function.Arguments)) {
			function.Arguments = "{}"
		}
	}
	return message
}

// callAll answers every call, in order, and reports whether the turn has to end.
func (t *turn) callAll(ctx context.Context, calls []model.ToolCall) (stop bool) {
	for _, call := range calls {
		result := tools.Failure(t.guard.Session, errors.New("not run, since the turn was stopped"))
		if !stop && ctx.Err() == nil {
			result = t.call(ctx, call.Function.Name, call.Function.Arguments)
		}
		t.writes.note(call.Function.Name, call.Function.Arguments, result.Err)
		t.add(model.Message{Role: model.ToolRole, ToolCallID: call.ID, Content: result.Text})
		if !stop && t.progress != nil && ctx.Err() == nil {
			if why := t.progress.stuck(plainName(call.Function.Name), call.Function.Arguments, &result); why != "" {
				stop = true
				t.note("Stopped: " + why + " (tool_loop_guardrails).")
			}
		}
		if result.Refusal != nil && result.Refusal.Stop {
			stop = true
			t.note("Stopped: the model kept trying things that were refused." + lastRefused(result.Refusal, t.guard))
		}
	}
	return stop
}

func lastRefused(refusal *action.Refusal, guard *tools.Toolbox) string {
	if len(refusal.Findings) == 0 {
		return ""
	}
	return " The last: " + display.Visible(guard.Redact(refusal.Findings[0].Detail))
}

func (t *turn) call(ctx context.Context, name, arguments string) tools.Result {
	if t.events.Call != nil {
		t.events.Call(name, t.guard.Redact(arguments))
	}
	var result tools.Result
	if name == "web_search" {
		t.searches++
	}
	if most := t.config.Limits.Searches; name == "web_search" && most > 0 && t.searches > most {
		result = t.guard.Withhold(ctx, name, json.RawMessage(arguments), fmt.Sprintf("this turn has had its %d searches", most))
	} else {
		result = t.guard.Use(ctx, t.tools, plainName(name), json.RawMessage(arguments))
	}
	if t.events.Result != nil {
		t.events.Result(name, result)
	}
	return result
}

// plainName maps the names that later Hermes builds use, and so do their skills.
func plainName(name string) string {
	if name == "process_manage" || name == "cronjob_manage" {
		return strings.TrimSuffix(name, "_manage")
	}
	return name
}
