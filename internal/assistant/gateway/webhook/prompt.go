package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const (
	maxValueBytes = 16 << 10 // of one placeholder
	pathLetters   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
)

// payload is a JSON value.
type payload []byte

func parse(body []byte, contentType string) (payload, error) {
	if json.Valid(body) {
		return bytes.TrimSpace(body), nil
	}
	form, err := url.ParseQuery(string(body))
	if err != nil || !strings.HasPrefix(contentType, "application/x-www-form-urlencoded") {
		return nil, errors.New("the body is neither JSON nor a form")
	}
	if inner := []byte(form.Get("payload")); json.Valid(inner) { // as GitHub sends forms
		return bytes.TrimSpace(inner), nil
	}
	fields := make(map[string]string, len(form))
	for name := range form {
		fields[name] = form.Get(name)
	}
	return json.Marshal(fields)
}

// at follows a dotted path, and returns nil if it leads nowhere.
func (p payload) at(path string) payload {
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		if json.Unmarshal(p, &object) == nil {
			p = payload(object[step])
		} else if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(p, &array) == nil && i >= 0 && i < len(array) {
			p = payload(array[i])
		} else {
			return nil
		}
	}
	return p
}

func (p payload) field(path string) string { return p.at(path).text() }

func (p payload) text() string {
	var text string
	if json.Unmarshal(p, &text) != nil {
		text = string(p)
	}
	if len(text) > maxValueBytes {
		return strings.ToValidUTF8(text[:maxValueBytes], "") + " [cut]"
	}
	return text
}

// prompt fills in the route's placeholders in one pass, so that a value is never read as one.
func (d delivery) prompt() string {
	if d.route.Prompt == "" {
		return fmt.Sprintf("The webhook %q received the event %q:\n\n%s", d.Route, d.Event, d.payload.text())
	}
	parts := strings.Split(d.route.Prompt, "{")
	for i := 1; i < len(parts); i++ {
		path, after, closed := strings.Cut(parts[i], "}")
		if value := d.value(path); closed && value != nil {
			parts[i] = value.text() + after
		} else {
			parts[i] = "{" + parts[i]
		}
	}
	return strings.Join(parts, "")
}

func (d delivery) value(path string) payload {
	switch {
	case path == "__raw__":
		return d.payload
	case path == "" || strings.Trim(path, pathLetters) != "":
		return nil
	}
	return d.payload.at(path)
}
