package inline

import (
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

func (m *machine) operators(n *node) value {
	run := []value{m.eval(n.kids[0])} // texts that wait to be concatenated at once
	settle := func() value {
		if len(run) == 1 {
			return run[0]
		}
		return m.join(run, "")
	}
	for _, kid := range n.kids[1:] {
		var result value
		switch kid.op {
		case "and", "&&":
			result = m.perhaps(func() value { return m.eval(kid) })
		case "or", "||", "??":
			result = m.either(settle(), m.perhaps(func() value { return m.eval(kid) }))
		default:
			right := m.eval(kid)
			if kid.op == "." || kid.op == "+" && run[0].kind == vText && right.kind != vList {
				run = append(run, right)
				continue
			}
			m.pos = int(n.pos)
			result = m.combine([]value{settle(), right}, func(v []value) value { return m.operate(v[0], kid.op, v[1]) })
		}
		run = append(run[:0], result)
	}
	return settle()
}

func (m *machine) operate(left value, op string, right value) value {
	switch {
	case op == "+" && (left.kind == vList || right.kind == vList):
		first, exact := m.elements(left)
		second, alsoExact := m.elements(right)
		sum := list(append(first, second...)...)
		sum.box.partial = !exact || !alsoExact
		return sum
	case op == "+" && (left.kind != vNumber || right.kind != vNumber):
		return m.join([]value{left, right}, "")
	case op == "/" && (left.name == m.dialect.pathClass || right.name == m.dialect.pathClass) && m.dialect.pathClass != "":
		return object(m.dialect.pathClass, m.joinPath([]value{left, right}, true))
	case op == "%" && left.kind == vText && right.kind == vDict:
		return m.printf(left, nil, right)
	case op == "%" && left.kind == vText:
		return m.printf(left, m.flatten([]value{right}), value{})
	case op == "<<" && left.kind == vList:
		left.box.add(right)
		return left
	case op == "<<" && left.name == "file":
		writeTo(m, call{args: []value{left, right}})
		return left
	case op == "|" && listed(" os.O_RDONLY os.O_WRONLY os.O_RDWR ", right.name):
		return right
	case op == "|" && left.name == "os.O_RDONLY" && right.name != "os.O_TRUNC":
		return left
	case op == "|getline":
		return m.shell(left.word())
	}
	return unknown((left.origin() | right.origin()) &^ word.Secrets) // a comparison tells little of a secret
}

func (m *machine) index(v, key value) value {
	if v.kind == vChoice || key.kind == vChoice {
		return m.combine([]value{v, key}, func(pair []value) value { return m.index(pair[0], pair[1]) })
	}
	name, exact := key.literal()
	switch i, isNumber := key.integer(); {
	case v.kind == vList && isNumber && !v.box.partial && !v.box.shuffled:
		if i < 0 {
			i += len(v.box.items)
		}
		if i < 0 || i >= len(v.box.items) {
			return unknown(v.origin())
		}
		return v.box.items[i]
	case v.kind == vList:
		items, _ := m.elements(v)
		return m.orUnknown(m.either(items...))
	case exact && (v.kind == vDict || v.kind == vSymbol || v.name != "" && !isNumber):
		return m.member(v, name)
	case v.kind == vDict:
		return m.orUnknown(m.either(m.fieldValues(v)...))
	case v.kind == vText && m.dialect.builtins[v.name+".*"].property:
		return m.member(v, word.Hole)
	}
	return unknown(v.origin())
}

func (m *machine) orUnknown(v value) value {
	if v.kind == vNone {
		return unknown(0)
	}
	return v
}

func (m *machine) fieldValues(v value) []value {
	keys, _ := m.elements(v)
	values := make([]value, len(keys))
	for i, key := range keys {
		values[i] = v.box.fields[key.Text]
	}
	return values
}

func (m *machine) slice(v value, from int) value {
	if v.kind != vList {
		return unknown(v.origin())
	}
	items, exact := m.elements(v)
	if !exact || from < 0 || v.box.shuffled {
		return someOf(m.either(items...))
	}
	return list(append([]value(nil), items[min(from, len(items)):]...)...)
}

func (m *machine) subscript(v value, n *node) value {
	keys := m.evalAll(n.kids)
	switch {
	case len(keys) == 0:
		return unknown(v.origin())
	case v.kind == vSymbol && m.dialect.builtins[v.name+".[]"].run != nil:
		return m.invoke(symbol(v.name+".[]"), call{args: keys})
	case n.text != ":":
		return m.index(v, keys[0])
	case len(keys) == 3 && keys[2].Text == "-1" && v.kind == vText:
		return decoder(reversed)(m, call{args: []value{v}})
	}
	from, ok := keys[0].integer()
	if open := n.kids[1]; !ok || open.kind != nOpaque {
		from = -1
	}
	return m.slice(v, from)
}

func itoa(n int) string { return strconv.Itoa(n) }

func (m *machine) lines(v value) value {
	return m.split(v.word(), func(s string) []string { return strings.Split(strings.TrimSuffix(s, "\n"), "\n") })
}
