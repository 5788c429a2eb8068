package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
)

// builtin is a tool before it is bound to a session.
type builtin struct {
	Definition
	// plain says that it has no actions. Any other has the guard admit its own.
	plain bool
	run   func(context.Context, *use) (json.RawMessage, error)
}

// SchemaOf describes the fields of Args. One without omitempty is required, and an enum tag lists its values.
func SchemaOf[Args any]() *jsonschema.Schema {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(err) // the types are herma's own, and a test lists every tool
	}
	schema.AdditionalProperties = nil // later Hermes builds have more arguments
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Args]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		if len(property.Types) > 0 { // some providers refuse a list of types, such as a pointer's null or string
			property.Type, property.Types = property.Types[len(property.Types)-1], nil
		}
		for value := range strings.FieldsSeq(field.Tag.Get("enum")) {
			property.Enum = append(property.Enum, value)
		}
	}
	return schema
}

// define makes a tool of a method, whose arguments and result are JSON.
func define[Args, Out any](name, description string, method func(*use, context.Context, Args) (Out, error)) builtin {
	schema := SchemaOf[Args]()
	return builtin{
		Definition: Definition{Name: name, Description: description, Schema: encode(schema)},
		run: func(ctx context.Context, u *use) (json.RawMessage, error) {
			args, err := decodeArguments[Args](u.arguments, schema.Required)
			if err != nil {
				return nil, fmt.Errorf("bad arguments for %s: %w", name, err)
			}
			out, err := method(u, ctx, args)
			return encode(out), err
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
