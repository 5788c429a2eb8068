package inline

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// addCommon adds the builtins that syntax needs, and the methods that most languages share.
func (d *dialect) addCommon() {
	d.define("", backticks, shellText)
	d.define("", pattern, opaque)
	d.define("", wordList, func(m *machine, c call) value { return m.split(c.arg(0).word(), strings.Fields) })
	d.property("", "None null nil undefined undef", func(*machine, call) value { return value{} })
	d.define("function.", "call", func(m *machine, c call) value {
		if d.syntax == JavaScript {
			return m.invoke(c.arg(0), c.from(2))
		}
		return m.invoke(c.arg(0), c.from(1))
	})
	d.define("function.", "apply", func(m *machine, c call) value { return m.invoke(c.arg(0), call{args: m.flatten(c.from(2).args)}) })
	d.define("function.", "bind", withArguments)
	d.define("function.", "bound", func(m *machine, c call) value {
		given := c.arg(0).box.items
		return m.invoke(given[0], call{slices.Concat(given[1:], c.args[1:]), c.named})
	})
	d.addCollections()
	d.define(".", "lower toLowerCase downcase", func(m *machine, c call) value { return m.rewrite(c.arg(0), word.Lower) })
	d.define(".", "read readline decode encode toString to_s text as_posix freeze", plainText)
	d.define(".", "__enter__ sort reverse uniq to_a keys", same)
	d.define(".", "copy dup", copied)
	d.define(".", "strip rstrip lstrip trim chomp", trimmed)
	d.define(".", "splitlines readlines lines", func(m *machine, c call) value { return m.lines(c.arg(0)) })
	d.define(".", "split", splitText)
	d.define(".", "replace replaceAll gsub", replaced)
	d.define(".", "append push extend add", appended)
	d.define(".", "join", joined)
	d.define(".", "get fetch", fetched)
	d.define(".", "values", func(m *machine, c call) value { return m.entries(c.arg(0), false) })
	d.define(".", "items", func(m *machine, c call) value { return m.entries(c.arg(0), true) })
	d.define(".", "forEach map flatMap each each_line each_with_index collect", mapped)
	d.define("file.", "write writelines puts print end", writeTo)
	d.define("file.", "truncate", truncateOpen)
	d.define("env.", "get fetch", getenv(1))
	d.define("env.", "copy toObject to_h", same)
	d.define("env.", "items values", plainText)
	d.define("env.", "keys has_key include? key? hasOwnProperty", opaque)
	d.property("env.", "*", getenv(1))
}

func same(_ *machine, c call) value      { return c.arg(0) }
func plainText(_ *machine, c call) value { return text(c.arg(0).word()) }
func opaque(*machine, call) value        { return unknown(0) }

// withArguments is JavaScript's bind. Whoever is given the result may call it.
func withArguments(m *machine, c call) value {
	if len(c.args) < 3 {
		return c.arg(0)
	}
	m.perhaps(func() value { return m.invoke(c.arg(0), c.from(2)) })
	return bound("function.bound", list(append([]value{c.arg(0)}, c.args[2:]...)...))
}

func constant(v value) handler { return func(*machine, call) value { return v } }

// as makes the result of a handler an object of a class.
func as(class string, h handler) handler {
	return func(m *machine, c call) value {
		return m.combine([]value{h(m, c)}, func(one []value) value { return object(class, one[0]) })
	}
}

// afterFirst leaves out the first argument.
func afterFirst(h handler) handler {
	return func(m *machine, c call) value { return h(m, c.from(1)) }
}

// rewrite applies f to text, if the budget allows.
func (m *machine) rewrite(v value, f func(string) string) value {
	w := v.word()
	if !m.afford(len(w.Text)) {
		return unknown(lost | w.Origin)
	}
	return text(w.With(f(w.Text)))
}

func trimmed(m *machine, c call) value {
	if len(c.args) > 1 {
		return plainText(m, c)
	}
	return m.rewrite(c.arg(0), strings.TrimSpace)
}

func (m *machine) split(w word.Word, cut func(string) []string) value {
	if isUnknown(w.Text) {
		return someOf(unknown(w.Origin))
	}
	if !m.afford(4 * len(w.Text)) {
		return someOf(unknown(lost | w.Origin))
	}
	parts := list()
	for _, piece := range cut(w.Text) {
		parts.box.add(text(w.With(piece)))
	}
	return parts
}

func splitText(m *machine, c call) value {
	if len(c.args) == 1 {
		return m.split(c.arg(0).word(), strings.Fields)
	}
	separator, ok := c.arg(1).literal()
	if !ok || separator == "" {
		return someOf(unknown(c.arg(0).origin()))
	}
	return m.split(c.arg(0).word(), func(s string) []string { return strings.Split(s, separator) })
}

func replaced(m *machine, c call) value {
	subject, with := c.arg(0).word(), c.arg(2).word()
	old := c.arg(1).word().Text
	if isUnknown(subject.Text) || old == "" || m.afford(len(old)) && !word.IsLiteral(old) {
		return m.callBack(c, unknown(originOf(c.args)))
	}
	if !m.afford(len(subject.Text)) || !m.afford(strings.Count(subject.Text, old)*len(with.Text)) {
		return unknown(lost | originOf(c.args))
	}
	return text(word.Word{Text: strings.ReplaceAll(subject.Text, old, with.Text), Origin: subject.Origin | with.Origin})
}

func appended(m *machine, c call) value {
	if target := c.arg(0); target.kind == vList {
		for _, item := range m.flatten(c.args[1:]) {
			target.box.add(item)
		}
	}
	return c.arg(0)
}

// joined is both separator.join(list) and list.join(separator).
func joined(m *machine, c call) value {
	collection, separator := c.arg(0), c.arg(1)
	if collection.kind != vList && (separator.kind == vList || m.dialect.syntax == Python) {
		collection, separator = separator, collection
	}
	items, _ := m.elements(collection)
	if separator.kind == vNone {
		return m.join(items, "")
	}
	return m.join(items, separator.word().Text)
}

func fetched(m *machine, c call) value {
	if key, ok := c.arg(1).literal(); ok && c.arg(0).kind == vDict && c.arg(0).box.fields[key].kind != vNone {
		return c.arg(0).box.fields[key]
	}
	return m.callBack(c, m.either(unknown(c.arg(0).origin()), c.arg(2)))
}

func (m *machine) entries(v value, withKeys bool) value {
	if v.kind != vDict || v.box.partial {
		return unknown(v.origin())
	}
	values := m.fieldValues(v)
	for i := 0; withKeys && i < len(values); i++ {
		values[i] = list(v.box.items[i], values[i])
	}
	return list(values...)
}

func mapped(m *machine, c call) value {
	return m.loop(c.arg(0), 1, func(item value) value { return m.invoke(c.arg(1), call{args: []value{item}}) })
}

// swapped exchanges the first two arguments.
func swapped(h handler) handler {
	return func(m *machine, c call) value {
		return h(m, call{append([]value{c.arg(1), c.arg(0)}, c.from(2).args...), c.named})
	}
}

func sprintf(m *machine, c call) value { return m.printf(c.arg(0), m.flatten(c.from(1).args), value{}) }

// printf fills in %s and its like.
func (m *machine) printf(format value, args []value, named value) value {
	return m.fillIn(format, '%', func(rest string) (value, int) {
		v, end := value{}, 0
		if strings.HasPrefix(rest, "(") {
			end = nameEnd(rest, 1)
			v = call{named: named}.option(rest[1:end])
		} else if len(args) > 0 {
			v, args = args[0], args[1:]
		}
		for end < len(rest) && !isLetter(rest[end]) {
			end++
		}
		return v, min(end+1, len(rest))
	})
}

// braceFormat is Python's str.format.
func braceFormat(m *machine, c call) value {
	next := 0
	format := m.rewrite(c.arg(0), func(s string) string { return strings.ReplaceAll(s, "}}", "}") })
	return m.fillIn(format, '{', func(rest string) (value, int) {
		field, end := rest[:nameEnd(rest, 0)], after(rest, 0, "}")
		i, numbered := known(field).integer()
		switch c1 := byteAt(rest, len(field)); {
		case c1 == '.' || c1 == '[':
			return unknown(originOf(c.args)), end
		case field == "":
			next++
			return c.arg(next), end
		case numbered:
			return c.arg(i + 1), end
		}
		return c.option(field), end
	})
}

// fillIn replaces each field that starts with sign. field returns its value and its length.
func (m *machine) fillIn(format value, sign byte, field func(rest string) (value, int)) value {
	w := format.word()
	if !m.afford(2 * len(w.Text)) {
		return unknown(lost | w.Origin)
	}
	var parts []value
	for rest := w.Text; rest != ""; {
		i := strings.IndexByte(rest, sign)
		switch {
		case i < 0:
			parts, rest = append(parts, text(w.With(rest))), ""
		case byteAt(rest, i+1) == sign:
			parts, rest = append(parts, text(w.With(rest[:i+1]))), rest[i+2:]
		default:
			v, size := field(rest[i+1:])
			parts, rest = append(parts, text(w.With(rest[:i])), v), rest[i+1+size:]
		}
	}
	return m.join(parts, "")
}
