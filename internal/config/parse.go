package config

import (
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Aliases let a small file stand for a huge one, so the result is limited too.
const (
	maxDepth = 64
	maxNodes = 200_000
)

// parseConfig reads a config.yaml into a mapping.
func parseConfig(f file) (*node, error) {
	text, err := f.text()
	if err != nil {
		return nil, err
	}
	_, root, err := parseSettings(f.path, text)
	return root, err
}

// parseSettings returns the syntax, nil for an empty text, and its mapping.
func parseSettings(path, text string) (*yaml.Node, *node, error) {
	syntax, root, err := parseYAML(path, text)
	switch {
	case err != nil:
		return nil, nil, err
	case root.isNull():
		return syntax, mapping(), nil
	case !root.isMap():
		return nil, nil, root.errorf(`expected settings in the form "key: value", with a space after the colon`)
	}
	return syntax, root, nil
}

func parseYAML(path, text string) (*yaml.Node, *node, error) {
	if text == "" {
		return nil, nil, nil
	}
	if !utf8.ValidString(text) {
		at := position{path, 1 + countLines(text[:strings.IndexRune(text, utf8.RuneError)])}
		return nil, nil, at.errorf("the text is not UTF-8; save the file as UTF-8")
	}
	documents, err := decodeDocuments(text)
	if err != nil {
		return nil, nil, syntaxError(path, text, err)
	}
	if len(documents) == 0 {
		return nil, nil, nil
	}
	for _, extra := range documents[1:] {
		if !isBlank(extra) {
			return nil, nil, position{path, extra.Line}.errorf(`a second YAML document starts here; remove the "---" above it`)
		}
	}
	b := builder{path: path}
	root, err := b.build(documents[0], 0)
	return documents[0], root, err
}

func decodeDocuments(text string) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document.Content...)
	}
}

// isBlank reports whether nothing at all is written for the value.
func isBlank(y *yaml.Node) bool {
	return y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0
}

// builder turns the parser's syntax tree into nodes.
type builder struct {
	path         string
	nodes, bytes int
}

func (b *builder) build(y *yaml.Node, depth int) (*node, error) {
	n := &node{position: position{b.path, y.Line}}
	b.nodes, b.bytes = b.nodes+1, b.bytes+len(y.Value)
	switch {
	case depth > maxDepth:
		return nil, n.errorf("nested more than %d levels deep, or an alias refers to itself", maxDepth)
	case b.nodes > maxNodes || b.bytes > maxExpandedBytes:
		return nil, n.errorf("more than %d values or 4 MiB once aliases are expanded", maxNodes)
	case y.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(y.Tag, "!!"):
		return nil, n.errorf("unknown YAML tag %q; put quotes around a value that starts with !", y.Tag)
	}
	switch y.Kind {
	case yaml.AliasNode:
		return b.build(y.Alias, depth+1)
	case yaml.MappingNode:
		return n, b.fillMap(n, y, depth)
	case yaml.SequenceNode:
		return n, b.fillList(n, y, depth)
	}
	return n, fillScalar(n, y)
}

func fillScalar(n *node, y *yaml.Node) error {
	n.kind, n.text = quotedKind, y.Value
	switch {
	case y.Tag == "!!null":
		n.kind, n.text = nullKind, ""
	case y.Tag == "!!binary":
		data, err := base64.StdEncoding.DecodeString(y.Value)
		if err != nil {
			return n.errorf("a !!binary value is not base64")
		}
		n.kind, n.text = literalKind, string(data)
	case y.Tag == "!!str" && y.Style&yaml.TaggedStyle != 0:
		n.kind = literalKind
	case y.Style&^yaml.TaggedStyle == 0:
		n.kind = plainKind
	}
	return nil
}

func (b *builder) fillList(n *node, y *yaml.Node, depth int) error {
	n.kind = listKind
	for _, item := range y.Content {
		child, err := b.build(item, depth+1)
		if err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	return nil
}

func (b *builder) fillMap(n *node, y *yaml.Node, depth int) error {
	n.kind = mapKind
	lines := make(map[string]int, len(y.Content)/2)
	var merges []*node
	for i := 0; i < len(y.Content); i += 2 {
		entry, err := b.buildEntry(y.Content[i], y.Content[i+1], depth+1)
		if err != nil {
			return err
		}
		if first, seen := lines[entry.key]; seen {
			return entry.errorf("the key %q is already set on line %d; join the two", entry.key, first)
		}
		lines[entry.key] = entry.line
		switch {
		case y.Content[i].Tag != "!!merge":
			n.children = append(n.children, entry)
		case entry.isList():
			merges = entry.children
		default:
			merges = []*node{entry}
		}
	}
	return inherit(n, merges, lines)
}

func (b *builder) buildEntry(key, value *yaml.Node, depth int) (*node, error) {
	name, err := b.build(key, depth)
	if err != nil {
		return nil, err
	}
	if name.isList() || name.isMap() {
		return nil, name.errorf("a key must be text; put quotes around a value that starts with { or [")
	}
	// Pasted from a web page, such a key looks indented and is not.
	if r, _ := utf8.DecodeRuneInString(name.text); r > unicode.MaxASCII && unicode.In(r, unicode.Zs, unicode.Cf) {
		return nil, name.errorf("the line starts with the invisible character %U; indent with ordinary spaces", r)
	}
	entry, err := b.build(value, depth)
	if err != nil {
		return nil, err
	}
	entry.key, entry.line = name.text, key.Line
	return entry, nil
}

// inherit adds the entries of a merge key (<<) that n does not set itself.
func inherit(n *node, merges []*node, lines map[string]int) error {
	for _, merge := range merges {
		if !merge.isMap() {
			return merge.errorf("<< must be followed by a mapping or a list of mappings")
		}
		for _, entry := range merge.children {
			if _, set := lines[entry.key]; !set {
				lines[entry.key] = entry.line
				n.children = append(n.children, entry)
			}
		}
	}
	return nil
}
