package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Definition describes a tool to a model.
type Definition struct {
	Name        string
	Description string
	Schema      json.RawMessage // of its arguments
	ReadOnly    bool

	call func(context.Context, *Guard, json.RawMessage) (json.RawMessage, error)
}

// Result is what a tool call gives back.
type Result struct {
	Text    string   // JSON for the model, redacted
	Err     error    // why the call failed, if it did; Text says so too
	Refusal *Refusal // set if it failed because it was not allowed
}

// Tool is a tool that is ready to be called: a guarded one, or one that a way in adds.
type Tool struct {
	Definition
	Call func(ctx context.Context, arguments json.RawMessage) Result
}

// Tools returns the guarded tools, bound to this session.
func (g *Guard) Tools() []Tool {
	var all []Tool
	for _, d := range Definitions() {
		all = append(all, Tool{d, func(ctx context.Context, arguments json.RawMessage) Result { return g.Call(ctx, d.Name, arguments) }})
	}
	return all
}

// parameter is one argument of a tool. A name that ends in * is required.
type parameter struct{ name, kind, description string }

// define makes a tool of a method, whose arguments and result are JSON.
func define[Args, Out any](name, description string, method func(*Guard, context.Context, Args) (Out, error), parameters ...parameter) Definition {
	var properties, required []string
	for _, p := range parameters {
		key, needed := strings.CutSuffix(p.name, "*")
		kind := fmt.Sprintf(`"type":%q`, p.kind)
		if p.kind == "array" {
			kind += `,"items":{"type":"string"}`
		} else if choices := strings.Split(p.kind, "|"); len(choices) > 1 {
			kind = `"type":"string","enum":["` + strings.Join(choices, `","`) + `"]`
		}
		properties = append(properties, fmt.Sprintf(`%q:{%s,"description":%q}`, key, kind, p.description))
		if needed {
			required = append(required, key)
		}
	}
	requiredJSON, _ := json.Marshal(append([]string{}, required...))
	return Definition{
		Name: name, Description: description,
		Schema: json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") + `},"required":` + string(requiredJSON) + `}`),
		call: func(ctx context.Context, g *Guard, raw json.RawMessage) (json.RawMessage, error) {
			args, err := decodeArguments[Args](raw, required)
			if err != nil {
				return nil, fmt.Errorf("bad arguments for %s: %w", name, err)
			}
			out, err := method(g, ctx, args)
			if err != nil {
				return nil, err
			}
			return encode(out), nil
		},
	}
}

func decodeArguments[Args any](raw json.RawMessage, required []string) (args Args, err error) {
	if len(bytes.TrimSpace(raw)) == 0 {
		raw = json.RawMessage("{}")
	}
	if !utf8.Valid(raw) {
		return args, errors.New("they are not valid UTF-8")
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(raw, &given); err != nil {
		return args, fmt.Errorf("they are not a JSON object: %w", err)
	}
	for _, name := range required {
		if value, ok := given[name]; !ok || string(value) == "null" {
			return args, fmt.Errorf("%q is required", name)
		}
	}
	for {
		var mismatch *json.UnmarshalTypeError
		if err = json.Unmarshal(raw, &args); !errors.As(err, &mismatch) {
			return args, err
		}
		// Small models quote numbers and truth values.
		var text string
		isQuoted := json.Unmarshal(given[mismatch.Field], &text) == nil
		if _, err := strconv.Atoi(text); !isQuoted || err != nil && text != "true" && text != "false" || !json.Valid([]byte(text)) {
			return args, fmt.Errorf("%q has to be of type %s, not %s", mismatch.Field, mismatch.Type.Kind(), mismatch.Value)
		}
		given[mismatch.Field] = json.RawMessage(text)
		raw = encode(given)
	}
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

// Call runs one of the guarded tools.
func (g *Guard) Call(ctx context.Context, name string, arguments json.RawMessage) Result {
	if name == "process_manage" { // its name in later Hermes builds
		name = "process"
	}
	all := Definitions()
	i := slices.IndexFunc(all, func(d Definition) bool { return d.Name == name })
	if i < 0 {
		return g.Failure(fmt.Errorf("there is no tool named %q", name))
	}
	out, err := all[i].call(ctx, g, arguments)
	if err != nil {
		return g.Failure(err)
	}
	return Result{Text: string(out)}
}

// Failure words an error as a tool's result.
func (g *Guard) Failure(err error) Result {
	result, reply := Result{Err: err}, failure{ExitCode: -1, Error: g.Redact(err.Error()), Status: "error"}
	if errors.As(err, &result.Refusal) {
		reply.Status = "blocked"
	}
	result.Text = string(encode(reply))
	return result
}
