package inline

import (
	"maps"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// addCollections adds the methods that change a list or a dictionary in place.
func (d *dialect) addCollections() {
	d.define("sequence.", "pop", func(m *machine, c call) value { return m.take(c.arg(0), c.arg(1), -1) })
	d.define("sequence.", "shift", func(m *machine, c call) value { return m.take(c.arg(0), c.arg(1), 0) })
	d.define("sequence.", "unshift prepend", func(m *machine, c call) value { return m.insert(c.arg(0), known("0"), c.args[1:]) })
	d.define("sequence.", "insert", func(m *machine, c call) value { return m.insert(c.arg(0), c.arg(1), c.from(2).args) })
	d.define("sequence.", "splice", func(m *machine, c call) value { return m.insert(shuffle(m, c), c.arg(1), c.from(3).args) })
	d.define("sequence.", "sort remove", shuffle)
	d.define("sequence.", "reverse", func(m *machine, c call) value {
		if d.syntax == Ruby {
			return reversedCopy(m, c)
		}
		return m.reverse(c.arg(0))
	})
	d.define("mapping.", "update", merged)
}

// shuffle keeps the items of a list, and forgets where they are.
func shuffle(_ *machine, c call) value {
	if v := c.arg(0); v.kind == vList {
		v.box.shuffled = true
	}
	return c.arg(0)
}

// rearranges reports whether a change to a list's order can be followed exactly.
// If it can, the list gets items of its own, which no running loop sees.
func (m *machine) rearranges(b *box) bool {
	if m.branch != 0 || b.partial || b.shuffled || !m.afford(len(b.items)) {
		b.shuffled = true
		return false
	}
	b.items = slices.Clone(b.items)
	return true
}

// place returns where in a list an index points, counting a negative one from the end.
func (b *box) place(index value) (int, bool) {
	i, ok := index.integer()
	if i < 0 {
		i += len(b.items)
	}
	return i, ok && i >= 0 && i <= len(b.items)
}

func (m *machine) take(v, index value, usual int) value {
	if index.kind == vNone {
		index = known(itoa(usual))
	} else if m.dialect.syntax != Python { // a count, not an index
		return shuffle(m, call{args: []value{v}})
	}
	i, ok := v.box.place(index)
	if !ok || i == len(v.box.items) || !m.rearranges(v.box) {
		v.box.shuffled = true
		return m.index(v, index)
	}
	item := v.box.items[i]
	v.box.items = slices.Delete(v.box.items, i, i+1)
	return item
}

func (m *machine) insert(v, index value, items []value) value {
	i, ok := v.box.place(index)
	if !ok || !m.afford(len(v.box.items)) {
		v.box.shuffled = true
		return appended(m, call{args: append([]value{v}, items...)})
	}
	v.box.shuffled = v.box.shuffled || m.branch != 0
	v.box.items = slices.Concat(v.box.items[:i], items, v.box.items[i:])
	v.box.origin |= originOf(items)
	return v
}

func (m *machine) reverse(v value) value {
	if v.kind == vList && m.rearranges(v.box) {
		slices.Reverse(v.box.items)
	}
	return v
}

// copied returns a collection that can change without its original, and anything else as it is.
func copied(m *machine, c call) value {
	v := c.arg(0)
	if v.name == "env" && m.dialect.syntax == Python { // its names
		return unknown(v.origin() &^ word.Secrets)
	}
	if v.kind != vList && v.kind != vDict {
		return v
	}
	if !m.afford(len(v.box.items)) {
		return shuffle(m, c) // a shared list then loses no item
	}
	b := *v.box
	b.items, b.fields = slices.Clone(b.items), maps.Clone(b.fields)
	v.box = &b
	return v
}

func reversedCopy(m *machine, c call) value { return m.reverse(copied(m, c)) }
func sortedCopy(m *machine, c call) value   { return shuffle(m, call{args: []value{copied(m, c)}}) }

// merged puts the fields of the other arguments into the first.
func merged(m *machine, c call) value {
	target := c.arg(0)
	if target.kind != vDict {
		return unknown(originOf(c.args))
	}
	for _, other := range append(slices.Clip(c.args[1:]), c.named) {
		if other.kind != vDict {
			target.box.partial = target.box.partial || other.kind != vNone
			target.box.origin |= other.origin()
			continue
		}
		keys, _ := m.elements(other)
		for _, key := range keys {
			v := other.box.fields[key.Text]
			if m.branch != 0 {
				v = m.either(target.box.fields[key.Text], v)
			}
			target.box.set(key.Text, v)
		}
	}
	return target
}
