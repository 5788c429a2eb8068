package config

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"
)

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// inline writes a value on one line, in a form that is valid anywhere.
func inline(n *node) string {
	var parts []string
	switch {
	case n.isNull():
		return "null"
	case n.isList():
		for _, item := range n.children {
			parts = append(parts, inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case n.isMap():
		for _, entry := range n.children {
			parts = append(parts, inlineEntry(entry))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case !utf8.ValidString(n.text):
		return "!!binary " + base64.StdEncoding.EncodeToString([]byte(n.text))
	case n.kind == literalKind:
		return "!!str " + strconv.Quote(n.text)
	case n.kind == plainKind && isBare(n.text):
		return n.text
	}
	// Each escape that Go makes for valid UTF-8 means the same in YAML.
	return strconv.Quote(n.text)
}

func inlineEntry(entry *node) string { return keyText(entry.key) + ": " + inline(entry) }

// isBare reports whether text that was given unquoted can stay so.
func isBare(text string) bool {
	return text != "-" && strings.Trim(text, letters+"0123456789_-+./") == ""
}

func keyText(key string) string {
	_, isBoolean := plain(key).boolean()
	if key == "" || !isBare(key) || !strings.Contains(letters, key[:1]) || isBoolean || strings.EqualFold(key, "null") {
		return strconv.Quote(key)
	}
	return key
}

// block writes a list or mapping that is not empty, one entry a line.
func block(n *node, step string) (lines []string) {
	for _, child := range n.children {
		switch {
		case n.isList() && len(child.children) > 0:
			nested := indent(block(child, step), "  ")
			nested[0] = "-" + nested[0][1:]
			lines = append(lines, nested...)
		case n.isList():
			lines = append(lines, "- "+inline(child))
		case len(child.children) > 0:
			lines = append(lines, keyText(child.key)+":")
			lines = append(lines, indent(block(child, step), step)...)
		default:
			lines = append(lines, inlineEntry(child))
		}
	}
	return lines
}

func indent(lines []string, by string) []string {
	for i := range lines {
		lines[i] = by + lines[i]
	}
	return lines
}
