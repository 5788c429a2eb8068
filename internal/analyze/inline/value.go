package inline

import (
	"strconv"

	"github.com/herma-guard/herma/internal/analyze/word"
)

type valueKind uint8

const (
	vNone     valueKind = iota
	vText               // partly known text; with a name, an object of that class
	vNumber             // Text is the number as it was written
	vSymbol             // a module, builtin or method, by its full name
	vList               // box.items
	vDict               // box.fields, and their keys in box.items
	vChoice             // any one of box.items, none of which is a choice
	vFunction           // box.function
)

// Origins that never leave this package.
const (
	anchored word.Origin = 1 << 6 // a path relative to where the program started
	lost     word.Origin = 1 << 7 // known, but too costly to follow
)

const (
	longestName = 80 // longer names are in no table
	longestKey  = 512
	mostChoices = 256 // how many combinations of values are followed
)

// value is what is known of the result of an expression.
type value struct {
	word.Word
	name string
	box  *box
	kind valueKind
}

// box is the part of a value that its copies share.
type box struct {
	items    []value
	fields   map[string]value
	origin   word.Origin // of everything that it holds
	partial  bool        // there may be other items
	shuffled bool        // which item is where is not known
	function *function
	self     *value   // the receiver of a method
	file     *written // where writes go
}

func text(w word.Word) value             { return value{kind: vText, Word: w} }
func known(s string) value               { return text(literal(s)) }
func unknown(origin word.Origin) value   { return text(word.Unknown(origin &^ anchored)) }
func symbol(name string) value           { return value{kind: vSymbol, name: name} }
func object(class string, v value) value { return value{kind: vText, name: class, Word: v.word()} }

func list(items ...value) value {
	b := &box{items: items}
	for _, item := range items {
		b.origin |= item.origin()
	}
	return value{kind: vList, box: b}
}

// someOf is a list of any number of things like item.
func someOf(item value) value {
	v := list(item)
	v.box.partial = true
	return v
}

func dict() value { return value{kind: vDict, box: &box{fields: map[string]value{}}} }

func (b *box) add(item value) {
	b.items = append(b.items, item)
	b.origin |= item.origin()
}

func (b *box) set(key string, v value) {
	if _, ok := b.fields[key]; !ok {
		b.items = append(b.items, known(key))
	}
	b.fields[key] = v
	b.origin |= v.origin()
}

func (v value) origin() word.Origin {
	if v.box != nil {
		return v.Origin | v.box.origin
	}
	return v.Origin
}

func (v value) word() word.Word {
	if v.kind == vText || v.kind == vNumber {
		return v.Word
	}
	return word.Unknown(v.origin() &^ anchored)
}

// literal returns text that is wholly known, and short enough to be a name or a key.
func (v value) literal() (string, bool) {
	w := v.word()
	if len(w.Text) > longestKey {
		return word.Some, false
	}
	return w.Text, word.IsLiteral(w.Text)
}

// key is text cut to the length of a key.
func (v value) key() string { return v.Text[:min(len(v.Text), longestKey)] }

func (v value) integer() (int, bool) {
	if len(v.Text) > 20 {
		return 0, false
	}
	n, err := strconv.ParseInt(v.word().Text, 0, 32)
	return int(n), err == nil
}

// isSet reports whether an option is, or may be, switched on.
func (v value) isSet() bool {
	return v.kind != vNone && v.Text != "0" && (v.kind != vSymbol || v.name != "False" && v.name != "false")
}

func (v value) isCallable() bool { return v.kind == vFunction || v.kind == vSymbol }

func (v value) alternatives() []value {
	switch v.kind {
	case vChoice:
		return v.box.items
	case vNone:
		return nil
	}
	return []value{v}
}

// either is a value that may be any of the given ones.
func (m *machine) either(values ...value) value {
	if len(values) == 1 || len(values) == 2 && values[0].kind == vNone {
		return values[len(values)-1]
	}
	all, seen := &box{}, map[value]bool{}
	for _, v := range values {
		options := v.alternatives()
		if len(options) > 1 && !m.afford(2*len(options)) {
			return unknown(lost | originOf(values))
		}
		for _, option := range options {
			if len(option.Text) > longestKey {
				all.add(option)
			} else if !seen[option] {
				seen[option] = true
				all.add(option)
			}
		}
	}
	switch len(all.items) {
	case 0:
		return value{}
	case 1:
		return all.items[0]
	}
	return value{kind: vChoice, box: all}
}

func originOf(values []value) (origin word.Origin) {
	for _, v := range values {
		origin |= v.origin()
	}
	return origin
}

// combine calls f with each combination of the choices among values.
func (m *machine) combine(values []value, f func([]value) value) value {
	count, widest := 1, 1
	for _, v := range values {
		if v.kind == vChoice {
			count, widest = min(count*len(v.box.items), MaxSize), max(widest, len(v.box.items))
		}
	}
	if count == 1 {
		return f(values)
	}
	follow := count <= max(mostChoices, widest) && m.afford(8*count*len(values))
	if !follow {
		count = 1
	}
	results := make([]value, count)
	for n := range results {
		picked, rest := append([]value(nil), values...), n
		for i, v := range values {
			if v.kind == vChoice && follow {
				picked[i], rest = v.box.items[rest%len(v.box.items)], rest/len(v.box.items)
			} else if v.kind == vChoice {
				picked[i] = unknown(lost | v.origin())
			}
		}
		results[n] = f(picked)
	}
	return m.either(results...)
}

// afford pays for optional work, with at most a part of what is left above the reserve.
func (m *machine) afford(cost int) bool {
	return cost <= max(0, m.out.budget-m.reserve)/4 && m.out.spend(cost)
}

// join concatenates values as text.
func (m *machine) join(values []value, separator string) value {
	return m.combine(values, func(values []value) value {
		words, size := make([]word.Word, len(values)), 0
		for i, v := range values {
			words[i] = v.word()
			size += len(words[i].Text) + len(separator)
		}
		if !m.afford(size) {
			return unknown(lost | originOf(values))
		}
		whole := word.Join(words, separator)
		if len(whole.Text) > 1 && isUnknown(whole.Text) {
			whole.Text = whole.Text[:1]
		}
		return text(whole)
	})
}

// elements returns what a loop over v sees, and whether that is exactly it.
func (m *machine) elements(v value) (items []value, exact bool) {
	switch v.kind {
	case vList, vDict:
		if !m.afford(len(v.box.items)) {
			return []value{unknown(lost | v.origin())}, false
		}
		return v.box.items[:len(v.box.items):len(v.box.items)], !v.box.partial
	case vChoice:
		for _, option := range v.box.items {
			inner, _ := m.elements(option)
			items = append(items, inner...)
		}
		return items, false
	}
	if v.name == "env" && m.dialect.syntax == Python { // its names
		return []value{unknown(v.origin() &^ word.Secrets)}, false
	}
	if v.name == "file" && !isUnknown(v.Text) {
		return m.elements(m.lines(v))
	}
	return []value{unknown(v.origin())}, false
}

// flatten puts the items of lists in their place, and leaves out options and blocks.
func (m *machine) flatten(values []value) []value {
	var flat []value
	for _, v := range values {
		switch v.kind {
		case vList:
			items, _ := m.elements(v)
			flat = append(flat, items...)
		case vDict, vFunction, vNone:
		default:
			flat = append(flat, v)
		}
	}
	return flat
}
