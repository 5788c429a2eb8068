package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// JSON reads a file that a person or a Python program has saved. It takes a byte order mark, an empty file,
// a number written as 30.0 or "30", a switch as "true" or 1, and an id as a number.
func JSON[T any](data []byte, into *T) error {
	text, err := Decode(data)
	if err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	data = []byte(text)
	err = json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return json.Unmarshal(respell(data, reflect.TypeFor[T]()), into)
	}
	return err
}

// respell writes the scalars in a valid value as their types want them, where that loses nothing.
func respell(value json.RawMessage, t reflect.Type) json.RawMessage {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return value
	}
	bare := strings.Trim(string(value), "\" \t\r\n")
	number, notNumber := strconv.ParseFloat(bare, 64)
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return respell(value, t.Elem())
	case kind == reflect.String && notNumber == nil && value[0] != '"':
		return encoded(bare, value)
	case (kind == reflect.Int || kind == reflect.Int64 || kind == reflect.Float64) && notNumber == nil:
		return encoded(number, value)
	case kind == reflect.Bool:
		if on, err := strconv.ParseBool(bare); err == nil {
			return encoded(on, value)
		}
	case kind == reflect.Slice && json.Unmarshal(value, &list) == nil:
		for i := range list {
			list[i] = respell(list[i], t.Elem())
		}
		return encoded(list, value)
	case kind == reflect.Struct && json.Unmarshal(value, &object) == nil:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			for key := range object {
				if key == name || name == "" && strings.EqualFold(key, field.Name) {
					object[key] = respell(object[key], field.Type)
				}
			}
		}
		return encoded(object, value)
	}
	return value
}

func encoded[T any](value T, otherwise json.RawMessage) json.RawMessage {
	if data, err := json.Marshal(value); err == nil {
		return data
	}
	return otherwise
}
