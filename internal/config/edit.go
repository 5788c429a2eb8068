package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// slot is a key and its value in the text.
type slot struct {
	parent, key, value *yaml.Node
}

// find follows path as far as it is written out in the text. It returns the
// last slot reached, and how many parts of path led there.
func (d *document) find(path []string) (s slot, depth int) {
	s.value = d.syntax
	for ; depth < len(path) && s.value != nil && s.value.Kind == yaml.MappingNode; depth++ {
		entries := s.value.Content
		i := 0
		for i < len(entries) && entries[i].Value != path[depth] {
			i += 2
		}
		if i == len(entries) {
			break
		}
		s = slot{s.value, entries[i], entries[i+1]}
	}
	return s, depth
}

// set returns the text with value at the dotted key.
func (d *document) set(key string, value *node) (string, error) {
	path := strings.Split(key, ".")
	want := d.root.with(path, value)
	s, depth := d.find(path)
	here := want
	for _, part := range path[:depth] {
		here = here.child(part)
	}
	switch {
	case depth < len(path) && s.value != nil && s.value.Kind == yaml.MappingNode:
		added := mapping(here.child(path[depth]))
		return d.verified(key, want, d.addLast(s.value, added), d.addFirst(s.value, added))
	case depth > 0:
		return d.verified(key, want, d.replaceValue(s, here))
	}
	text := d.text
	if s.value != nil && !isBlank(s.value) {
		text = d.splice(d.start(s.value), d.end(s.value), "") // a lone null
	}
	return d.verified(key, want, withLine(text, strings.Join(block(want, d.step()), d.newline)))
}

// extend returns the text with items added to the list at key, which holds have.
func (d *document) extend(key string, have, items []*node) (string, error) {
	path := strings.Split(key, ".")
	whole := list(slices.Concat(have, items)...)
	s, depth := d.find(path)
	if depth < len(path) || s.value.Kind != yaml.SequenceNode {
		return d.set(key, whole)
	}
	return d.verified(key, d.root.with(path, whole), d.addLast(s.value, list(items...)), d.replaceValue(s, whole))
}

// remove returns the text without item i of the list at key, which holds have.
func (d *document) remove(key string, have []*node, i int) (string, error) {
	path := strings.Split(key, ".")
	rest := list(slices.Delete(slices.Clone(have), i, i+1)...)
	s, depth := d.find(path)
	if depth < len(path) || s.value.Kind != yaml.SequenceNode || len(have) == 1 && isBlock(s.value) {
		return d.set(key, rest)
	}
	return d.verified(key, d.root.with(path, rest), d.withoutItem(s.value, i))
}

// prune is remove, except that the last item takes its key along, and the sections that hold nothing else.
func (d *document) prune(key string, have []*node, i int) (string, error) {
	path := strings.Split(key, ".")
	s, depth := d.find(path)
	if len(have) > 1 || depth < len(path) {
		return d.remove(key, have, i)
	}
	for len(path) > 1 && len(s.parent.Content) == 2 {
		path = path[:len(path)-1]
		s, _ = d.find(path)
	}
	return d.verified(key, d.root.with(path, nil), d.withoutItem(s.parent, slices.Index(s.parent.Content, s.key)))
}

// verified returns the first of the texts that reads back as want.
func (d *document) verified(key string, want *node, texts ...string) (string, error) {
	for _, text := range texts {
		if _, got, err := parseSettings(d.path, text); err == nil && got.equal(want) {
			return text, nil
		}
	}
	at := position{file: d.path}
	if s, depth := d.find(strings.Split(key, ".")); depth > 0 {
		at.line = s.key.Line
	}
	return "", at.errorf("%s cannot be changed without changing other settings, which may share it through an anchor; edit the file by hand", key)
}

func (d *document) splice(from, to int, with string) string {
	return d.text[:from] + with + d.text[max(from, to):]
}

func (d *document) blockText(n *node, indentation string) string {
	return strings.Join(indent(block(n, d.step()), indentation), d.newline)
}

// addLast puts the children of added at the end of a list or mapping.
func (d *document) addLast(y *yaml.Node, added *node) string {
	at := d.lastChildEnd(y)
	if isBlock(y) {
		at = lineEnd(d.text, at)
		if y == d.syntax && d.skip(at, "") == len(d.text) {
			return withLine(d.text, d.blockText(added, d.indentation(y))) // below the closing comments
		}
		return d.splice(at, at, d.newline+d.blockText(added, d.indentation(y)))
	}
	text := inline(added)
	text = text[1 : len(text)-1]
	if len(y.Content) > 0 {
		text = ", " + text
	}
	return d.splice(at, at, text)
}

// addFirst is for a mapping whose last value would change if a line followed
// it, as a block scalar can.
func (d *document) addFirst(y *yaml.Node, added *node) string {
	at := d.content(y)
	if isFlow(y) {
		return d.splice(at+1, at+1, inlineEntry(added.children[0])+", ")
	}
	at = d.lineStart(at)
	return d.splice(at, at, d.blockText(added, d.indentation(y))+d.newline)
}

func (d *document) replaceValue(s slot, value *node) string {
	if !isBlank(s.value) && !isBlock(s.value) {
		text := inline(value)
		if s.value.Anchor != "" {
			text = "&" + s.value.Anchor + " " + text
		}
		return d.splice(d.start(s.value), d.end(s.value), text)
	}
	// Nothing is on the key's line but, perhaps, an anchor and a comment.
	head := min(d.skip(d.end(s.key), "")+len(":"), len(d.text))
	if s.value.Anchor != "" || s.value.Style&yaml.TaggedStyle != 0 {
		head = d.afterProperties(s.value)
	}
	from, to := lineEnd(d.text, head), lineEnd(d.text, head)
	indentation := d.indentation(s.parent) + d.step()
	if isBlock(s.value) {
		from, to = d.endOfLineAbove(d.content(s.value)), lineEnd(d.text, d.end(s.value))
		if value.isList() == (s.value.Kind == yaml.SequenceNode) {
			indentation = d.indentation(s.value)
		}
	}
	if len(value.children) > 0 && isBlock(s.parent) {
		return d.splice(from, to, d.newline+d.blockText(value, indentation))
	}
	return d.text[:head] + " " + inline(value) + d.splice(max(from, head), to, "")[head:]
}

func (d *document) endOfLineAbove(at int) int {
	above := strings.TrimSuffix(d.text[:d.lineStart(at)], "\n")
	return len(strings.TrimSuffix(above, "\r"))
}

// withoutItem removes y.Content[i], and its value if it is a key.
func (d *document) withoutItem(y *yaml.Node, i int) string {
	from, to := d.start(y.Content[i]), d.end(y.Content[i])
	if y.Kind == yaml.MappingNode {
		to = d.end(y.Content[i+1])
	}
	if isBlock(y) {
		first := d.content(y)
		if i > 0 {
			first = d.skip(d.end(y.Content[i-1]), "")
		}
		if d.lineStart(first) == 0 {
			return d.text[nextLine(d.text, to):]
		}
		return d.splice(d.endOfLineAbove(first), lineEnd(d.text, to), "")
	}
	if comma := d.skip(to, ""); d.byteAt(comma) == ',' {
		return d.splice(from, skipSpaces(d.text, comma+1), "")
	}
	if i > 0 {
		if previous := d.end(y.Content[i-1]); lineEnd(d.text, previous) >= from {
			from = previous
		}
	}
	return d.splice(from, to, "")
}
