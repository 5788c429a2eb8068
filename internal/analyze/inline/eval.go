package inline

import (
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// deepestEvaluation bounds the stack across nested calls and expressions.
const deepestEvaluation = 10 * MaxDepth

func (m *machine) eval(n *node) value {
	if m.depth >= deepestEvaluation {
		m.out.giveUp(int(n.pos), tooDeep)
	}
	if m.out.gaveUp {
		return unknown(0)
	}
	m.depth++
	v := m.evalExpression(n)
	m.depth--
	return v
}

func (m *machine) evalExpression(n *node) value {
	switch n.kind {
	case nText:
		return text(part(m.code, n.text))
	case nNumber:
		return value{kind: vNumber, Word: literal(n.text)}
	case nName:
		v := m.lookUp(n.text)
		if v.kind == vFunction && m.dialect.syntax == Ruby && v.box.function.definition.text != "block" {
			m.pos = int(n.pos)
			return m.invoke(v, call{}) // naming a method calls it
		}
		return v
	case nSymbol:
		return m.resolve(n.text)
	case nHole:
		if m.code.Origin&foreign != 0 {
			m.pos = int(n.pos)
			m.emit(Eval, word.Unknown(m.code.Origin))
		}
		return unknown(m.code.Origin)
	case nTemplate:
		return m.template(n)
	case nList, nDict:
		return m.collection(n)
	case nChain:
		return m.chain(n.kids)
	case nOperators:
		return m.operators(n)
	case nFunction:
		return m.closure(n)
	case nOpaque, nPair:
		var origin word.Origin
		for _, kid := range n.kids {
			origin |= m.eval(kid).origin()
		}
		if n.kind == nOpaque && listed(" ! not typeof ", n.text) {
			origin &^= word.Secrets
		}
		return unknown(origin)
	}
	return m.evalStatement(n)
}

func (m *machine) evalStatement(n *node) value {
	switch n.kind {
	case nAssign, nDeclare:
		if extended, ok := m.extendInPlace(n); ok {
			return extended
		}
		v := m.eval(n.kids[1])
		m.bind(n.kids[0], v, n.kind == nDeclare)
		return v
	case nOuter:
		for _, kid := range n.kids {
			outer := m.scope.outer.find(kid.text)
			if outer == nil {
				outer = m.globals.put(kid.text, &variable{value: m.lookUp(kid.text)})
			}
			m.scope.put(kid.text, outer)
		}
	case nImportAll:
		m.importAll(n.text)
	case nScope:
		m.scope = &scope{outer: m.scope}
		defer func() { m.scope = m.scope.outer }()
		return m.block(n.kids)
	case nBlock, nSpread:
		return m.block(n.kids)
	case nMaybe:
		m.eval(n.kids[0])
		if undo := m.narrow(n.kids[0]); undo != nil {
			defer undo()
		}
		if n.text == "loop" {
			return m.repeatedly(int(n.size), func() value { return m.eval(n.kids[1]) })
		}
		return m.perhaps(func() value { return m.eval(n.kids[1]) })
	case nEither:
		return m.either(m.evalAll(n.kids)...)
	case nFor:
		return m.loop(m.eval(n.kids[1]), int(n.kids[2].size), func(item value) value {
			m.bind(n.kids[0], item, true)
			return m.eval(n.kids[2])
		})
	case nClass:
		return m.class(n)
	case nReturn:
		v := m.eval(n.kids[0])
		m.returned = append(m.returned, v)
	}
	return value{}
}

// extendInPlace handles += on a list, so that optional arguments do not multiply.
func (m *machine) extendInPlace(n *node) (value, bool) {
	if n.text != "+=" {
		return value{}, false
	}
	target := m.lookUp(n.kids[0].text)
	if target.kind != vList {
		return value{}, false
	}
	return appended(m, call{args: []value{target, m.eval(n.kids[1].kids[1])}}), true
}

func (m *machine) evalAll(nodes []*node) []value {
	values := make([]value, len(nodes))
	for i, n := range nodes {
		values[i] = m.eval(n)
	}
	return values
}

func (m *machine) block(statements []*node) (last value) {
	if m.dialect.syntax != Python && m.dialect.syntax != Ruby && len(statements) > 1 {
		for _, n := range statements {
			if n.kind == nDeclare && n.kids[1].kind == nFunction {
				m.eval(n) // a function can be called above its definition
			}
		}
	}
	for _, n := range statements {
		last = m.eval(n)
		if test := skipsUnless(n); test != nil {
			if undo := m.narrow(test); undo != nil {
				defer undo()
			}
		}
	}
	return last
}

// tokenCost is what evaluating a token again takes from the budget.
const tokenCost = 8

// loop runs body for each item, or once for all of them, and lists the results.
func (m *machine) loop(collection value, size int, body func(value) value) value {
	items, exact := m.elements(collection)
	if len(items) > 1 && !m.afford(len(items)*(size+1)*tokenCost) {
		items, exact = []value{m.either(items...)}, false
	}
	results := list()
	results.box.partial = !exact
	run := func() value {
		for _, item := range items {
			results.box.add(body(item))
		}
		return results
	}
	if len(items) == 0 {
		items = []value{unknown(collection.origin())}
	} else if exact || collection.kind == vList && collection.origin()&word.Listing != 0 {
		return run()
	}
	results.box.partial = true
	return m.repeatedly(len(items)*size, run)
}

// repeatedly runs the body of a loop whose rounds are not known. If it both acts and
// changes a variable that was there before, it runs again, to act on the new value.
func (m *machine) repeatedly(size int, body func() value) value {
	sinks, carries := m.sinks, false
	result := m.perhaps(func() value {
		first := len(m.changes)
		v := body()
		carries = slices.ContainsFunc(m.changes[first:], func(c change) bool { return c.before.kind != vNone && c.before.value != c.variable.value })
		return v
	})
	if carries && m.sinks > sinks && !m.repeating && m.afford((size+1)*tokenCost) {
		m.repeating = true
		m.perhaps(body)
		m.repeating = false
	}
	return result
}

func (m *machine) template(n *node) value {
	parts := m.evalAll(n.kids)
	for i, v := range parts {
		if v.kind == vList && m.dialect.syntax != Python {
			parts[i] = m.join(m.flatten(parts[i:i+1]), " ")
		}
	}
	return m.join(parts, "")
}

func (m *machine) collection(n *node) value {
	items, named, partial := m.arguments(n.kids, n.kind == nDict)
	if n.kind == nDict && len(items) == 0 || named.kind == vDict && len(items) == 0 {
		if named.kind == vNone {
			return dict()
		}
		return named
	}
	if m.dialect.syntax == Perl {
		partial = partial || originOf(items)&word.Listing != 0
		items = m.flatten(items)
	}
	v := list(items...)
	v.box.partial = partial
	return v
}

// arguments evaluates the items of a list, a dictionary or a call.
func (m *machine) arguments(nodes []*node, keyed bool) (items []value, named value, partial bool) {
	set := func(key string, v value) {
		if named.kind == vNone {
			named = dict()
		}
		named.box.set(key, v)
	}
	for _, n := range nodes {
		if n.kind == nPair {
			key, _ := m.eval(n.kids[0]).literal()
			set(key, m.eval(n.kids[1]))
			continue
		}
		switch v := m.eval(n); {
		case keyed && m.dialect.syntax == JavaScript && n.kind == nName:
			set(n.text, v)
		case keyed && n.kind == nDeclare:
			set(n.kids[0].text, v)
		case n.kind == nSpread && v.kind == vDict:
			keys, _ := m.elements(v)
			for _, key := range keys {
				set(key.Text, v.box.fields[key.Text])
			}
		case n.kind == nSpread && keyed:
			set(word.Hole, v)
		case n.kind == nSpread:
			inner, exact := m.elements(v)
			items, partial = append(items, inner...), partial || !exact
		default:
			items = append(items, v)
		}
	}
	return items, named, partial
}
