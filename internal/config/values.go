package config

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// value is a field of a Config and the way it is written.
type value interface {
	// read sets the field. After an error it holds what is safe to go on with.
	read(n *node) *Error
	// show returns the field as a user would write it.
	show() *node
}

type flag struct{ field *bool }

func (v flag) read(n *node) *Error {
	on, ok := n.boolean()
	if !ok {
		return n.errorf("expected true or false, found %s", n.describe())
	}
	*v.field = on
	return nil
}

func (v flag) show() *node { return plain(strconv.FormatBool(*v.field)) }

// either is a switch whose two positions have names.
type either struct {
	field   *bool
	off, on string
}

func (v either) read(n *node) *Error {
	if n.word() != v.off && n.word() != v.on {
		return n.errorf("expected %s or %s, found %s", v.off, v.on, n.describe())
	}
	*v.field = n.word() == v.on
	return nil
}

func (v either) show() *node {
	if *v.field {
		return quoted(v.on)
	}
	return quoted(v.off)
}

type choice[T ~string] struct {
	field *T
	words []T
}

func oneOf[T ~string](field *T, words ...T) value { return choice[T]{field, words} }

func (v choice[T]) read(n *node) *Error {
	word := T(n.word())
	if word == "false" || word == "no" {
		word = "off" // which Hermes reads as a boolean, and writes back as false
	}
	if !slices.Contains(v.words, word) {
		return n.errorf("expected one of %v, found %s", v.words, n.describe())
	}
	*v.field = word
	return nil
}

func (v choice[T]) show() *node { return quoted(string(*v.field)) }

// amount is a number between least and most, kept as a multiple of unit.
type amount[T ~int | ~int64 | ~float64] struct {
	field       *T
	unit        T
	least, most float64
}

func seconds(field *time.Duration) value {
	return amount[time.Duration]{field, time.Second, 0.001, 1e9}
}
func megabytes(field *int64) value          { return amount[int64]{field, 1 << 20, 0.001, 1e9} }
func count(field *int, least float64) value { return amount[int]{field, 1, least, 1e9} }

func (v amount[T]) read(n *node) *Error {
	number, ok := n.number()
	if !ok || number < v.least || number > v.most {
		return n.errorf("expected a number from %g to %.0f, with no unit, found %s", v.least, v.most, n.describe())
	}
	scaled := T(number * float64(v.unit))
	if v.unit == 1 && float64(scaled) != number {
		return n.errorf("expected a whole number, found %s", n.describe())
	}
	*v.field = scaled
	return nil
}

func (v amount[T]) show() *node {
	number := math.Round(float64(*v.field)/float64(v.unit)*1e4) / 1e4
	return plain(strconv.FormatFloat(number, 'f', -1, 64))
}

// cleaner checks a string and brings it into its usual form.
type cleaner func(string) (string, error)

func (clean cleaner) apply(n *node) (string, *Error) {
	switch {
	case n.isMap():
		return "", n.errorf(`expected text, found a mapping; put quotes around text that holds ": "`)
	case !n.isScalar():
		return "", n.errorf("expected text, found %s", n.describe())
	case clean == nil:
		return n.text, nil
	}
	cleaned, err := clean(n.text)
	if err != nil {
		return "", n.errorf("%v", err)
	}
	return cleaned, nil
}

// pattern refuses the quotes of a word processor, with which a rule would
// load and never match.
func pattern(s string) (string, error) {
	s = strings.TrimSpace(s)
	if strings.TrimLeft(s, "“”‘’„") != s && strings.TrimRight(s, "“”‘’") != s {
		return "", fmt.Errorf("%q is in typographic quotes; use straight ones", s)
	}
	return s, nil
}

func lowerCase(s string) (string, error) { return strings.ToLower(strings.TrimSpace(s)), nil }

func workingDir(s string) (string, error) {
	if s == "." || s == "auto" || s == "cwd" {
		return "", nil
	}
	return s, nil
}

// text is a string. An empty one leaves the default.
type text struct {
	field *string
	clean cleaner
}

func (v text) read(n *node) *Error {
	if n.isScalar() && n.word() == "" {
		return nil
	}
	s, err := v.clean.apply(n)
	if err == nil {
		*v.field = s
	}
	return err
}

func (v text) show() *node { return quoted(*v.field) }

// texts is a list of strings. With a cleaner, empty ones are left out.
type texts struct {
	field *[]string
	clean cleaner
}

func (v texts) read(n *node) *Error {
	if n = unquoteCollection(n); !n.isList() {
		return n.errorf(`expected a list, found %s; write [a, b], or each entry on a line that starts with "- "`, n.describe())
	}
	var all []string
	for _, item := range n.children {
		if v.clean != nil && item.isScalar() && item.word() == "" {
			continue
		}
		s, err := v.clean.apply(item)
		if err != nil {
			return err
		}
		all = append(all, s)
	}
	*v.field = all
	return nil
}

func (v texts) show() *node { return listOf(*v.field, quoted) }

func listOf[T any](items []T, convert func(T) *node) *node {
	n := list()
	for _, item := range items {
		n.children = append(n.children, convert(item))
	}
	return n
}

// unquoteCollection reads a list or mapping that is written inside a string,
// as it is in a variable, and as older versions of Hermes saved it.
func unquoteCollection(n *node) *node {
	if !n.isScalar() || strings.IndexAny(n.word(), "[{") != 0 {
		return n
	}
	// JSON may escape a slash, which YAML 1.1 does not know.
	_, inner, err := parseYAML(n.file, strings.NewReplacer(`\\`, `\\`, `\/`, `/`).Replace(n.text))
	if err != nil {
		return n
	}
	return inner.movedTo(n.position)
}

func (n *node) movedTo(at position) *node {
	moved := *n
	moved.position = at
	moved.children = listOf(n.children, func(child *node) *node { return child.movedTo(at) }).children
	return &moved
}

// pathList is a list written as PATH is.
type pathList struct{ texts }

func (v pathList) read(n *node) *Error {
	paths := listOf(filepath.SplitList(n.text), func(path string) *node { return quoted(strings.TrimSpace(path)) })
	if err := v.texts.read(paths.movedTo(n.position)); err != nil {
		return err
	}
	if len(*v.field) == 0 {
		return n.errorf("expected one or more folders, found %s", n.describe())
	}
	return nil
}

type textMap struct{ field *map[string]string }

func (v textMap) read(n *node) *Error {
	if n = unquoteCollection(n); !n.isMap() {
		return n.errorf(`expected a mapping of "NAME: value"`)
	}
	all := make(map[string]string, len(n.children))
	for _, entry := range n.children {
		if entry.isList() || entry.isMap() {
			return entry.errorf("expected text for %q, found %s", entry.key, entry.describe())
		}
		all[entry.key] = entry.text
	}
	*v.field = all
	return nil
}

func (v textMap) show() *node { return mappingOf(*v.field, quoted) }

type hostsByName struct{ field *map[string][]string }

func (v hostsByName) read(n *node) *Error {
	if !n.isMap() {
		return n.errorf(`expected a mapping of "VARIABLE: [host]", found %s`, n.describe())
	}
	all := make(map[string][]string, len(n.children))
	for _, entry := range n.children {
		var hosts []string
		if err := (texts{&hosts, pattern}).read(entry); err != nil {
			return err.about(entry.key)
		}
		all[entry.key] = hosts
	}
	*v.field = all
	return nil
}

func (v hostsByName) show() *node {
	return mappingOf(*v.field, func(hosts []string) *node { return listOf(hosts, quoted) })
}

func mappingOf[T any](entries map[string]T, convert func(T) *node) *node {
	n := mapping()
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		n.children = append(n.children, convert(entries[name]).named(name))
	}
	return n
}
