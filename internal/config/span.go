package config

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// document is a config.yaml being edited. The parser says only where a value
// starts, so the methods in this file work out where it ends.
type document struct {
	path    string
	text    string
	newline string
	syntax  *yaml.Node // nil if the text holds no value
	root    *node
	lines   []int // where each line starts, as the parser counts lines
}

func parseDocument(path, text string) (*document, error) {
	syntax, root, err := parseSettings(path, text)
	if err != nil {
		return nil, err
	}
	d := &document{path: path, text: text, newline: newlineOf(text), syntax: syntax, root: root, lines: []int{0}}
	for i, r := range text {
		if strings.ContainsRune("\n\r\u0085\u2028\u2029", r) && !strings.HasPrefix(text[i:], "\r\n") {
			d.lines = append(d.lines, i+utf8.RuneLen(r))
		}
	}
	return d, nil
}

func isFlow(y *yaml.Node) bool { return y.Style&yaml.FlowStyle != 0 }

func isBlock(y *yaml.Node) bool {
	return (y.Kind == yaml.MappingNode || y.Kind == yaml.SequenceNode) && !isFlow(y)
}

// byteAt is 0 past the end.
func (d *document) byteAt(at int) byte {
	if at >= len(d.text) {
		return 0
	}
	return d.text[at]
}

// start is where a value begins, its anchor and tag included.
func (d *document) start(y *yaml.Node) int {
	if y.Line > len(d.lines) {
		return len(d.text)
	}
	at := d.lines[y.Line-1]
	for range y.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[at:])
		at += size
	}
	return at
}

// afterProperties is where a value's anchor and tag end.
func (d *document) afterProperties(y *yaml.Node) int {
	at := d.start(y)
	for _, present := range []bool{y.Anchor != "", y.Style&yaml.TaggedStyle != 0} {
		if present {
			at = d.skip(at, "")
			for !strings.ContainsRune("\x00 \t\r\n,]}", rune(d.byteAt(at))) {
				at++
			}
		}
	}
	return at
}

// content is where a value proper begins.
func (d *document) content(y *yaml.Node) int { return d.skip(d.afterProperties(y), "") }

// skip passes over white space, comments and the given punctuation.
func (d *document) skip(at int, punctuation string) int {
	for at < len(d.text) {
		switch c := d.text[at]; {
		case c == '#':
			at = lineEnd(d.text, at)
		case isSpace(c) || strings.IndexByte(punctuation, c) >= 0:
			at++
		default:
			return at
		}
	}
	return at
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// end is the offset after a value's last byte.
func (d *document) end(y *yaml.Node) int {
	switch {
	case isBlank(y):
		return d.afterProperties(y)
	case y.Kind == yaml.AliasNode:
		return d.start(y) + len("*") + len(y.Value)
	case y.Kind == yaml.ScalarNode:
		return d.scalarEnd(y)
	case isFlow(y):
		return min(d.skip(d.lastChildEnd(y), ",:")+1, len(d.text))
	}
	return d.lastChildEnd(y)
}

func (d *document) lastChildEnd(y *yaml.Node) int {
	if len(y.Content) == 0 {
		return min(d.content(y)+1, len(d.text))
	}
	return d.end(y.Content[len(y.Content)-1])
}

func (d *document) scalarEnd(y *yaml.Node) int {
	at := d.content(y)
	switch {
	case y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return d.quotedEnd(at)
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at = lineEnd(d.text, at)
	}
	// Without escapes, the text differs from the value only in white space.
	for _, c := range []byte(y.Value) {
		if !isSpace(c) {
			for isSpace(d.byteAt(at)) {
				at++
			}
			at++
		}
	}
	return min(at, len(d.text))
}

func (d *document) quotedEnd(open int) int {
	quote := d.byteAt(open)
	for at := open + 1; at < len(d.text); at++ {
		switch c := d.text[at]; {
		case quote == '"' && c == '\\', quote == '\'' && c == quote && d.byteAt(at+1) == quote:
			at++
		case c == quote:
			return at + 1
		}
	}
	return len(d.text)
}

func (d *document) lineStart(at int) int { return strings.LastIndexAny(d.text[:at], "\r\n") + 1 }

// indentation is the spaces that reach a block's first key or dash.
func (d *document) indentation(block *yaml.Node) string {
	at := d.content(block)
	return strings.Repeat(" ", at-d.lineStart(at))
}

// step is the file's own unit of indentation.
func (d *document) step() string {
	if d.syntax != nil {
		for _, y := range d.syntax.Content {
			if y.Kind == yaml.MappingNode && isBlock(y) {
				return strings.Repeat(" ", max(1, len(d.indentation(y))-len(d.indentation(d.syntax))))
			}
		}
	}
	return "  "
}
