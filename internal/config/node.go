package config

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

type kind byte

const (
	nullKind    kind = iota
	plainKind        // an unquoted scalar, which may be a boolean or a number
	quotedKind       // a string
	literalKind      // a string in which ${...} is not expanded
	listKind
	mapKind
)

// node is a YAML value with its aliases and merge keys resolved. A nil node is
// an absent value. Nodes are never changed once built.
type node struct {
	position
	kind     kind
	key      string // its name in the mapping that holds it
	text     string
	children []*node
}

func plain(text string) *node        { return &node{kind: plainKind, text: text} }
func quoted(text string) *node       { return &node{kind: quotedKind, text: text} }
func list(items ...*node) *node      { return &node{kind: listKind, children: items} }
func mapping(entries ...*node) *node { return &node{kind: mapKind, children: entries} }

// literal is a string that loads back as it is.
func literal(text string) *node {
	if strings.Contains(text, "${") {
		return &node{kind: literalKind, text: text}
	}
	return quoted(text)
}

func (n *node) isNull() bool   { return n == nil || n.kind == nullKind }
func (n *node) isList() bool   { return n != nil && n.kind == listKind }
func (n *node) isMap() bool    { return n != nil && n.kind == mapKind }
func (n *node) isScalar() bool { return !n.isNull() && !n.isList() && !n.isMap() }

func (n *node) named(key string) *node {
	copied := *n
	copied.key = key
	return &copied
}

func (n *node) child(key string) *node {
	if n.isMap() {
		for _, child := range n.children {
			if child.key == key {
				return child
			}
		}
	}
	return nil
}

// at follows a dotted key.
func (n *node) at(key string) *node {
	for part := range strings.SplitSeq(key, ".") {
		n = n.child(part)
	}
	return n
}

// with returns n with value at path, making mappings on the way. A nil value removes the key.
func (n *node) with(path []string, value *node) *node {
	if len(path) == 0 {
		return value
	}
	var entries []*node
	if n.isMap() {
		entries = slices.Clone(n.children)
	}
	old := n.child(path[0])
	if len(path) == 1 && value == nil {
		return mapping(slices.DeleteFunc(entries, func(entry *node) bool { return entry == old })...)
	}
	entry := old.with(path[1:], value).named(path[0])
	if old == nil {
		return mapping(append(entries, entry)...)
	}
	entries[slices.Index(entries, old)] = entry
	return mapping(entries...)
}

// overlay merges top over n: mappings key by key, anything else whole.
func (n *node) overlay(top *node) *node {
	if top.isNull() && n != nil {
		return n
	}
	if !n.isMap() || !top.isMap() {
		return top
	}
	merged := *n
	merged.children = slices.Clone(n.children)
	places := n.places()
	for _, entry := range top.children {
		if i, ok := places[entry.key]; ok {
			merged.children[i] = n.children[i].overlay(entry)
		} else {
			merged.children = append(merged.children, entry)
		}
	}
	return &merged
}

func (n *node) places() map[string]int {
	places := make(map[string]int, len(n.children))
	for i, child := range n.children {
		places[child.key] = i
	}
	return places
}

// equal compares values, whatever their quoting, position and order of keys.
func (n *node) equal(other *node) bool {
	switch {
	case n.isScalar():
		return other.isScalar() && n.text == other.text
	case n.isList():
		return other.isList() && slices.EqualFunc(n.children, other.children, (*node).equal)
	case n.isMap():
		if !other.isMap() || len(n.children) != len(other.children) {
			return false
		}
		places := other.places()
		return !slices.ContainsFunc(n.children, func(child *node) bool {
			i, ok := places[child.key]
			return !ok || !child.equal(other.children[i])
		})
	}
	return other.isNull()
}

func (n *node) hasReference() bool {
	return n.kind != literalKind && strings.Contains(n.text, "${") || slices.ContainsFunc(n.children, (*node).hasReference)
}

// expanded returns n with ${VAR} replaced in its strings.
func (n *node) expanded(env Env, budget *int) (*node, *Error) {
	if !n.hasReference() {
		return n, nil
	}
	out := *n
	if n.isScalar() {
		text, ok := substitute(n.text, budget, env.configReference)
		if !ok {
			return nil, n.errorf("its ${...} references expand to more than 4 MiB")
		}
		out.kind, out.text = quotedKind, text
	}
	out.children = make([]*node, len(n.children))
	for i, child := range n.children {
		var err *Error
		if out.children[i], err = child.expanded(env, budget); err != nil {
			return nil, err
		}
	}
	return &out, nil
}

// word is a scalar as it is compared with a fixed choice.
func (n *node) word() string { return strings.ToLower(strings.TrimSpace(n.text)) }

// boolean reads YAML 1.1's words, quoted or not, and 0 and 1.
func (n *node) boolean() (value, ok bool) {
	switch n.word() {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

// number reads a finite number, quoted or not. Only unquoted ones have YAML
// 1.1's other bases.
func (n *node) number() (float64, bool) {
	if n.kind == plainKind {
		if whole, err := strconv.ParseInt(n.text, 0, 64); err == nil {
			return float64(whole), true
		}
	}
	value, err := strconv.ParseFloat(n.word(), 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

// describe names a value in a message.
func (n *node) describe() string {
	const longest = 60
	switch {
	case n.isNull():
		return "an empty value"
	case n.isList():
		return "a list"
	case n.isMap():
		return "a mapping"
	case len(n.text) > longest:
		return strconv.Quote(strings.ToValidUTF8(n.text[:longest], "")) + "..."
	}
	return strconv.Quote(n.text)
}
