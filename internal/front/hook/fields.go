package hook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// fields is a JSON object. Unlike a struct it matches keys exactly, as the
// clients do: otherwise a model could send "Command" to hide its "command".
type fields map[string]json.RawMessage

func (f fields) has(key string) bool { return len(f[key]) > 0 && string(f[key]) != "null" }

// flag reads a boolean, which some clients accept as a string too.
func (f fields) flag(key string) bool { return string(f[key]) == "true" || string(f[key]) == `"true"` }

// reader builds a call. It keeps the first fault, after which its results do not matter.
type reader struct {
	Call
	environ []string
	tool    string
	input   string         // the arguments of a tool that is not known
	beside  map[string]any // those among them that the one being read stands in
	dir     string         // where the tool works
	err     error
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *reader) object(name string, value []byte) fields {
	switch value = bytes.Trim(bytes.TrimPrefix(value, []byte("\uFEFF")), " \t\r\n"); {
	case len(value) == 0:
		r.fail("%s is empty", name)
	case value[0] != '{':
		r.fail("%s is not a JSON object", name)
	case !json.Valid(value):
		r.fail("%s is not valid JSON: %w", name, json.Unmarshal(value, new(fields)))
	default:
		return split(value)
	}
	return nil
}

// arguments reads a tool's arguments: an object, or a string that holds one.
func (r *reader) arguments(f fields, key string) fields {
	switch {
	case !f.has(key):
		return nil
	case f[key][0] == '"':
		return r.object(key, []byte(r.text(f, key)))
	}
	return r.object(key, f[key])
}

// text reads a string that may be absent.
func (r *reader) text(f fields, key string) string {
	if !f.has(key) {
		return ""
	}
	if f[key][0] != '"' {
		r.fail("%s is not a string", key)
		return ""
	}
	return unquote(f[key])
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
	if r.tool == "" {
		r.fail("the hook's input has no %s", key)
	}
	r.fail("the call to %s has no %s", r.tool, key)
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

// split cuts a valid JSON object into its members. The last of two with one
// name counts. It spares each call the start-up cost of decoding by reflection.
func split(object []byte) fields {
	members := fields{}
	depth, start, colon := 0, 1, 0
	for i := 0; i < len(object); i++ {
		switch c := object[i]; {
		case c == '"':
			for i++; object[i] != '"'; i++ {
				if object[i] == '\\' {
					i++
				}
			}
		case c == ':' && depth == 1:
			colon = i
		case (c == ',' || c == '}') && depth == 1 && colon > start:
			members[unquote(bytes.TrimSpace(object[start:colon]))] = bytes.TrimSpace(object[colon+1 : i])
			start = i + 1
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return members
}

// unquote reads a valid JSON string.
func unquote(value []byte) string {
	if !bytes.ContainsRune(value, '\\') && utf8.Valid(value) {
		return string(value[1 : len(value)-1])
	}
	var text string
	_ = json.Unmarshal(value, &text) // it is valid
	return text
}
