package install

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/herma-guard/herma/internal/front/hook"
)

const hermesEvent = "pre_tool_call"

// hermesConfig is Hermes' config.yaml. Only the lines of its hooks section are written anew.
type hermesConfig struct{}

type hermesHook struct {
	Command    string `yaml:"command"`
	Matcher    string `yaml:"matcher,omitempty"`
	Timeout    int    `yaml:"timeout"`
	FailClosed bool   `yaml:"fail_closed"`
}

func (hermesConfig) with(text, program string) (string, error) {
	wanted := hermesHook{Command: command(hook.Hermes, program), Timeout: timeoutSeconds, FailClosed: true}
	return editHooks(text, func(list *yaml.Node) (bool, error) {
		if slices.ContainsFunc(list.Content, func(item *yaml.Node) bool {
			var have hermesHook
			return item.Decode(&have) == nil && have == wanted
		}) {
			return false, nil
		}
		entry := new(yaml.Node)
		list.Content = append(slices.DeleteFunc(list.Content, isOurItem), entry)
		return true, entry.Encode(wanted)
	})
}

func (hermesConfig) without(text string) (string, error) {
	if !strings.Contains(text, "herma") {
		return text, nil
	}
	return editHooks(text, func(list *yaml.Node) (bool, error) {
		had := len(list.Content)
		list.Content = slices.DeleteFunc(list.Content, isOurItem)
		return len(list.Content) < had, nil
	})
}

func (c hermesConfig) holdsHook(text string) bool {
	rest, err := c.without(text)
	return err != nil || rest != text
}

func isOurItem(item *yaml.Node) bool {
	var entry struct{ Command string }
	return item.Decode(&entry) == nil && isOurs(entry.Command)
}

// editHooks lets edit change the list of hooks, and checks that no other setting has changed with it.
func editHooks(text string, edit func(list *yaml.Node) (changed bool, err error)) (string, error) {
	var file yaml.Node
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		return "", fmt.Errorf("it is not valid YAML: %w", err)
	}
	root := &yaml.Node{Kind: yaml.MappingNode}
	if len(file.Content) > 0 && file.Content[0].Tag != "!!null" {
		root = file.Content[0]
	}
	if root.Kind != yaml.MappingNode {
		return "", errors.New("it is not a mapping of settings")
	}
	lines := slices.Collect(strings.Lines(text))
	from, to := hooksLines(root, lines)
	events := child(root, "hooks", yaml.MappingNode)
	list := child(events, hermesEvent, yaml.SequenceNode)
	if events.Kind != yaml.MappingNode || list.Kind != yaml.SequenceNode {
		return "", errors.New("hooks." + hermesEvent + " is not a plain list")
	}
	if changed, err := edit(list); !changed || err != nil {
		return text, err
	}
	dropIfEmpty(events, hermesEvent)
	dropIfEmpty(root, "hooks")
	if root.Style == yaml.FlowStyle {
		return encodeYAML(root, text), nil
	}
	head := strings.Join(lines[:from], "")
	if head != "" && !strings.HasSuffix(head, "\n") {
		head += "\n"
	}
	after := head + hooksSection(root, text) + strings.Join(lines[to:], "")
	var want, got map[string]any
	if root.Decode(&want) != nil || yaml.Unmarshal([]byte(after), &got) != nil || len(want)+len(got) > 0 && !reflect.DeepEqual(want, got) {
		return "", errors.New("its hooks cannot be changed without changing other settings; edit it by hand")
	}
	return after, nil
}

func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// child returns a key's value, which becomes a block of some kind if it is missing or empty.
func child(mapping *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	i := keyIndex(mapping, key)
	if i < 0 {
		i = len(mapping.Content)
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{Kind: kind})
	}
	value := mapping.Content[i+1]
	if value.Tag == "!!null" || value.Kind == kind && len(value.Content) == 0 {
		mapping.Content[i].LineComment += value.LineComment
		*value = yaml.Node{Kind: kind}
	}
	return value
}

func dropIfEmpty(mapping *yaml.Node, key string) {
	if i := keyIndex(mapping, key); len(mapping.Content[i+1].Content) == 0 {
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
	}
}

// hooksLines returns the lines that the hooks section takes up, or the place for one.
func hooksLines(root *yaml.Node, lines []string) (from, to int) {
	i := keyIndex(root, "hooks")
	if i < 0 {
		return len(lines), len(lines)
	}
	from, to = min(root.Content[i].Line-1, len(lines)), len(lines)
	if i+2 < len(root.Content) {
		to = max(from, min(to, root.Content[i+2].Line-1))
	}
	for to > from+1 && (strings.TrimSpace(lines[to-1]) == "" || strings.HasPrefix(strings.TrimSpace(lines[to-1]), "#")) {
		to--
	}
	return from, to
}

// hooksSection writes the section without the comments above and below it, whose lines stay in the file.
func hooksSection(root *yaml.Node, like string) string {
	i := keyIndex(root, "hooks")
	if i < 0 {
		return ""
	}
	key := *root.Content[i]
	key.HeadComment = ""
	section := encodeYAML(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{&key, root.Content[i+1]}}, like)
	lines := slices.Collect(strings.Lines(section))
	for last := ""; ; lines = lines[:len(lines)-1] {
		if last = strings.TrimSpace(lines[len(lines)-1]); last != "" && last[0] != '#' {
			return strings.Join(lines, "")
		}
	}
}

func encodeYAML(node *yaml.Node, like string) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if strings.Contains(strings.ReplaceAll(like, "\r", ""), "  "+hermesEvent+":\n  - ") { // as Hermes writes lists
		encoder.CompactSeqIndent()
	}
	_ = encoder.Encode(node) // it has been parsed, and the result is checked
	if strings.Contains(like, "\r\n") {
		return strings.ReplaceAll(text.String(), "\n", "\r\n")
	}
	return text.String()
}
