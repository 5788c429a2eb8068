package mcp

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// object is a JSON object whose values stay as they were written. Unlike a struct, it matches keys exactly.
type object map[string]json.RawMessage

// objectOf returns nil for anything but an object.
func objectOf(raw []byte) object {
	var o object
	if json.Unmarshal(raw, &o) != nil {
		return nil
	}
	return o
}

func (o object) has(key string) bool { return len(o[key]) > 0 && string(o[key]) != "null" }

func (o object) child(key string) object { return objectOf(o[key]) }

// text returns "" for anything but a string.
func (o object) text(key string) string {
	var text string
	_ = json.Unmarshal(o[key], &text)
	return text
}

// miscased returns a key that only a reader that ignores case would take for one of the names.
func (o object) miscased(names ...string) string {
	for key := range o {
		if slices.ContainsFunc(names, func(name string) bool { return key != name && strings.EqualFold(key, name) }) {
			return key
		}
	}
	return ""
}

func encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // every value here came from JSON, or is made of strings and numbers
	return bytes.TrimSpace(out.Bytes())
}

// list joins values without touching them.
func list(values []json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, value...)
	}
	return append(out, ']')
}

// idKey is the same for two spellings of an id, since a peer may write it back in its own way.
func idKey(id json.RawMessage) string {
	if len(id) > 0 && id[0] == '"' {
		return `"` + unquote(id)
	}
	if n, err := strconv.ParseFloat(string(id), 64); err == nil && bytes.ContainsAny(id, ".eE") {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return string(id)
}

func unquote(literal []byte) string {
	if bytes.IndexByte(literal, '\\') < 0 {
		return string(literal[1 : len(literal)-1])
	}
	var text string
	_ = json.Unmarshal(literal, &text) // it comes from valid JSON
	return text
}

// literal is one string in a JSON text.
type literal struct {
	text       string
	path       []string // the keys that lead to it, with "" for a list; valid until the next literal
	isKey      bool
	owner      int // for a key: where its object starts
	start, end int
}

// literals yields the strings of valid JSON, keys included, in one pass.
func literals(raw []byte) func(yield func(literal) bool) {
	return func(yield func(literal) bool) {
		var path []string
		var opened []int
		wantKey := false
		for i := 0; i < len(raw); i++ {
			switch raw[i] {
			case '{', '[':
				path, opened, wantKey = append(path, ""), append(opened, i), raw[i] == '{'
			case '}', ']':
				path, opened, wantKey = path[:len(path)-1], opened[:len(opened)-1], false
			case ',':
				wantKey = raw[opened[len(opened)-1]] == '{'
			case '"':
				l := literal{path: path, isKey: wantKey, start: i, end: stringEnd(raw, i)}
				if l.text = unquote(raw[i:l.end]); wantKey {
					path[len(path)-1], l.owner = l.text, opened[len(opened)-1]
				}
				if i, wantKey = l.end-1, false; !yield(l) {
					return
				}
			}
		}
	}
}

func stringEnd(raw []byte, start int) int {
	i := start + 1
	for ; raw[i] != '"'; i++ {
		if raw[i] == '\\' {
			i++
		}
	}
	return i + 1
}

// rewrite changes the strings of valid JSON, and keeps every other byte.
func rewrite(raw []byte, change func(literal) string) json.RawMessage {
	var out []byte
	done := 0
	for l := range literals(raw) {
		if text := change(l); text != l.text {
			out = append(append(out, raw[done:l.start]...), encode(text)...)
			done = l.end
		}
	}
	if done == 0 {
		return raw
	}
	return append(out, raw[done:]...)
}

// repeatedKey finds a key that an object has twice. Readers disagree on which value counts.
func repeatedKey(raw []byte) (key string, found bool) {
	type place struct {
		owner int
		key   string
	}
	seen := map[place]bool{}
	for l := range literals(raw) {
		if at := (place{l.owner, l.text}); l.isKey {
			if seen[at] {
				return l.text, true
			}
			seen[at] = true
		}
	}
	return "", false
}
