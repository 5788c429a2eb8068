package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/herma-guard/herma/internal/toolcall"
)

// jsonSettings is the format of the agents that list hooks by event under "hooks".
type jsonSettings struct{ agent toolcall.Agent }

// versioned reports whether the file has to say "version": 1.
func (s jsonSettings) versioned() bool {
	return s.agent == toolcall.Cursor || s.agent == toolcall.Copilot
}

func (s jsonSettings) parse(text string) (*document, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	d, err := parseDocument(text)
	if err == nil && s.agent != toolcall.Gemini && !d.value.IsStandard() {
		return nil, errors.New("it has comments or trailing commas, so the agent may not read it")
	}
	return d, err
}

func (s jsonSettings) with(text, program string) (string, error) {
	return s.withAll(text, registrations(s.agent, program))
}

func (s jsonSettings) guardsOnly(text, program string) bool {
	return slices.ContainsFunc([]string{command(s.agent, program), guardCommand(s.agent, program)}, func(line string) bool {
		same, err := s.withAll(text, guarding(s.agent, line))
		return err == nil && same == text
	})
}

func (s jsonSettings) withAll(text string, entries []registration) (string, error) {
	d, err := s.parse(text)
	if err != nil {
		return "", err
	}
	if s.versioned() {
		d.ensure(d.root, 0, "version", "1")
	}
	events, ok := d.ensure(d.root, 0, "hooks", "{}").Value.(*hujson.Object)
	if !ok {
		return "", errors.New(`"hooks" is not an object`)
	}
	for _, wanted := range entries {
		list, ok := d.ensure(events, 1, wanted.event, "[]").Value.(*hujson.Array)
		if !ok {
			return "", fmt.Errorf("%q is not a list", "hooks."+wanted.event)
		}
		put(d, list, wanted.entry)
	}
	return d.String(), nil
}

// put makes entry the only hook of herma's in a list. The others keep their
// positions where they can, since Codex's trust goes by position.
func put(d *document, list *hujson.Array, entry handler) {
	fresh := d.fragment(jsonText(entry, strings.Repeat(d.step, 3), d.step))
	placed := false
	removeElements(list, func(element *hujson.Value) bool {
		own := element.Clone()
		if !strip(&own) {
			return strip(element)
		}
		if placed {
			return true
		}
		if placed = true; !sameJSON(*element, fresh) {
			element.Value = fresh.Value
		}
		return false
	})
	if !placed {
		d.appendElement(list, 2, fresh)
	}
}

// strip takes herma's hooks out of an entry, and reports whether they were all of it.
func strip(entry *hujson.Value) (whole bool) {
	object, ok := entry.Value.(*hujson.Object)
	if !ok {
		return false
	}
	if inner, ok := member(object, "hooks").Value.(*hujson.Array); ok {
		return removeElements(inner, strip) && len(inner.Elements) == 0
	}
	return slices.ContainsFunc([]string{"command", "bash"}, func(key string) bool {
		line, ok := member(object, key).Value.(hujson.Literal)
		return ok && isOurs(line.String())
	})
}

func (s jsonSettings) without(text string) (string, error) {
	if !strings.Contains(text, "herma") {
		return text, nil
	}
	d, err := parseDocument(text)
	if err != nil {
		return "", err
	}
	events, ok := member(d.root, "hooks").Value.(*hujson.Object)
	if !ok {
		return text, nil
	}
	emptied := removeMembers(events, func(event *hujson.ObjectMember) bool {
		list, ok := event.Value.Value.(*hujson.Array)
		return ok && removeElements(list, strip) && len(list.Elements) == 0
	})
	if !emptied || len(events.Members) > 0 {
		return d.String(), nil
	}
	removeMembers(d.root, func(m *hujson.ObjectMember) bool { return m.Value.Value == events })
	if rest := strings.Join(strings.Fields(d.String()), ""); rest == "{}" || s.versioned() && rest == `{"version":1}` {
		return "", nil
	}
	return d.String(), nil
}

func (s jsonSettings) holdsHook(text string) bool {
	rest, err := s.without(text)
	return err != nil || rest != text
}

func sameJSON(a, b hujson.Value) bool {
	decode := func(value hujson.Value) (tree any) {
		value = value.Clone()
		value.Standardize()
		_ = json.Unmarshal(value.Pack(), &tree) // it has been parsed
		return tree
	}
	return reflect.DeepEqual(decode(a), decode(b))
}
