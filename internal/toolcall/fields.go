package toolcall

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// fields is a JSON object. Unlike a struct it matches keys exactly, as the
// clients do: otherwise a model could send "Command" to hide its "command".
type fields map[string]json.RawMessage

func (f fields) has(key string) bool { return len(f[key]) > 0 && string(f[key]) != "null" }

// flag reads a boolean, which some clients accept as a string too.
func (f fields) flag(key string) bool { return string(f[key]) == "true" || string(f[key]) == `"true"` }

// reader builds a call. It keeps the first fault, after which its results do not matter.
type reader struct {
	Event
	environ []string
	beside  map[string]any // the arguments that the one being read stands in
	dir     string         // where the tool works
	err     error
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *reader) object(name string, value []byte) (members fields) {
	switch value = bytes.Trim(bytes.TrimPrefix(value, []byte("\uFEFF")), " \t\r\n"); {
	case len(value) == 0:
		r.fail("%s is empty", name)
	case value[0] != '{':
		r.fail("%s is not a JSON object", name)
	default:
		members = fields{}
		if err := members.split(value); err != nil {
			r.fail("%s is not valid JSON: %w", name, err)
		}
	}
	return members
}

// newDecoder is several times as fast as encoding/json on a tool's output, and as lenient.
func newDecoder(value []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// split adds an object's members. After an error it has those before it, and the name of the one at fault.
func (f fields) split(object []byte) error {
	decoder := newDecoder(object)
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' {
		var token jsontext.Token
		if token, err = decoder.ReadToken(); err == nil {
			name := token.String()
			var value jsontext.Value
			value, err = decoder.ReadValue()
			f[name] = object[int(decoder.InputOffset())-len(value) : decoder.InputOffset()]
		}
	}
	if err == nil && len(bytes.TrimSpace(object[decoder.InputOffset():])) > 1 {
		return errors.New("more follows the object")
	}
	return err
}

// inner reads an object that only informs. Anything else has no members.
func (f fields) inner(key string) fields {
	members := fields{}
	if f.has(key) && f[key][0] == '{' {
		_ = members.split(f[key]) // it has been read once
	}
	return members
}

// objects reads a list of them that only informs.
func (f fields) objects(key string) (all []fields) {
	decoder := newDecoder(f[key])
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '[' {
		return nil
	}
	for decoder.PeekKind() == '{' {
		value, _ := decoder.ReadValue() // it has been read once
		all = append(all, fields{"": bytes.Clone(value)}.inner(""))
	}
	return all
}

// told reads a string that only informs. Anything else is "".
func (f fields) told(key string) string { return unquote(f[key]) }

func unquote(value []byte) string {
	if len(value) == 0 || value[0] != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(value)), value) // what is not UTF-8 is replaced
	return asString(text)
}

// arguments reads a tool's arguments: an object, or a string that holds one.
func (r *reader) arguments(f fields, key string) fields {
	if !f.has(key) {
		return nil
	}
	if r.Arguments = f[key]; f[key][0] == '"' {
		r.Arguments = []byte(r.text(f, key))
	}
	return r.object(key, r.Arguments)
}

// text reads a string that may be absent.
func (r *reader) text(f fields, key string) string {
	if f.has(key) && f[key][0] != '"' {
		r.fail("%s is not a string", key)
	}
	return f.told(key)
}

// need reads a string that must be there.
func (r *reader) need(f fields, key string) string {
	if !f.has(key) {
		r.missing(key)
	}
	return r.text(f, key)
}

// needAny reads a string that has had several names. Where more than one is
// given they must agree, since there is no telling which the client will use.
func (r *reader) needAny(f fields, keys ...string) string {
	var text, found string
	for _, key := range keys {
		if !f.has(key) {
			continue
		}
		value := r.text(f, key)
		if found != "" && value != text {
			r.fail("%s and %s disagree", found, key)
		}
		text, found = value, key
	}
	if found == "" {
		r.missing(keys[0])
	}
	return text
}

func (r *reader) missing(key string) {
	if r.Tool == "" {
		r.fail("the hook's input has no %s", key)
	}
	r.fail("the call to %s has no %s", r.Tool, key)
}

// texts reads a list of strings, or a lone one.
func (r *reader) texts(f fields, key string) []string {
	var list []string
	switch {
	case !f.has(key):
	case f[key][0] == '"':
		list = []string{r.text(f, key)}
	case json.Unmarshal(f[key], &list) != nil:
		r.fail("%s is not a list of strings", key)
	}
	return list
}

// String writes the object back, for an edit whose form is not known.
func (f fields) String() string {
	text, _ := json.Marshal(f) // it came from valid JSON
	return string(text)
}
