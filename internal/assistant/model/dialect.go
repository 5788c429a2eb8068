package model

import (
	"errors"
	"slices"
	"strings"
)

// dialect is the choices on which servers disagree. A model's name does not tell them, but a server's complaint does.
type dialect struct {
	temperature      bool
	completionTokens bool // max_completion_tokens in place of max_tokens
	reasoning        reasoning
}

// reasoning is what becomes of reasoning_content in a conversation that another model may have begun.
type reasoning int

const (
	asGiven reasoning = iota
	always
	never
)

// complaint is a server's refusal of a request's form.
type complaint struct {
	error
	text string // the whole answer, in lower case
}

// yieldTo changes what a server has complained of, each choice once at most, and reports whether it did.
func (d *dialect) yieldTo(err error) bool {
	c, ok := errors.AsType[*complaint](err)
	switch {
	case !ok:
		return false
	case d.reasoning == asGiven && strings.Contains(c.text, "reasoning_content"):
		if d.reasoning = never; hasAny(c.text, "passed back", "missing") {
			d.reasoning = always
		}
	case d.temperature && strings.Contains(c.text, "temperature"):
		d.temperature = false
	case !d.completionTokens && strings.Contains(c.text, "max_completion_tokens"):
		d.completionTokens = true
	default:
		return false
	}
	return true
}

func (d *dialect) messages(all []Message) []Message {
	all = slices.Clone(all)
	for i, m := range all {
		if d.reasoning == never {
			all[i].Reasoning = nil
		} else if d.reasoning == always && m.Role == Assistant && (m.Reasoning == nil || *m.Reasoning == "") {
			all[i].Reasoning = new(" ") // Kimi takes an empty one for none
		}
	}
	return all
}

// saysTooLong takes a server's error in lower case.
func saysTooLong(text string) bool {
	return strings.Contains(text, "context") && hasAny(text, "length", "size", "window") ||
		strings.Contains(text, "exceed") && hasAny(text, "input token count", "model token limit") ||
		hasAny(text, "prompt is too long", "maximum prompt length")
}

func hasAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
