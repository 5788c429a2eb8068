package inline

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// call is the arguments of a call. A method's receiver is the first of them.
type call struct {
	args  []value
	named value
}

// arg returns the argument at a position, or else under one of the names.
func (c call) arg(i int, names ...string) value {
	if i < len(c.args) {
		return c.args[i]
	}
	return c.option(names...)
}

// option looks among the named arguments and in objects of options.
func (c call) option(names ...string) value {
	for _, name := range names {
		for i := len(c.args); i >= max(0, len(c.args)-3); i-- {
			options := c.named
			if i < len(c.args) {
				options = c.args[i]
			}
			if options.kind == vDict && options.box.fields[name].kind != vNone {
				return options.box.fields[name]
			}
		}
	}
	return value{}
}

func (c call) from(i int) call { return call{c.args[min(i, len(c.args)):], c.named} }

type function struct {
	definition *node
	scope      *scope
	owner      value // the class whose method it is
	code       value // the code that defines it
	pinned     int
	runs       int
	running    bool
	acts       bool
}

func (m *machine) closure(n *node) value {
	f := &function{definition: n, scope: m.scope, owner: m.owner, code: text(m.code), pinned: m.out.pinned}
	if !n.ran {
		m.uncalled = append(m.uncalled, f)
	}
	return value{kind: vFunction, box: &box{function: f}}
}

// class makes one object that stands for a class and for all its instances.
func (m *machine) class(n *node) value {
	class, outer := dict(), m.owner
	class.name = "class"
	m.scope, m.owner = &scope{outer: m.scope, function: true}, class
	m.eval(n.kids[0])
	class.box.partial = true
	for name, v := range m.scope.variables {
		class.box.fields[name] = v.value
	}
	if m.dialect.syntax == Python {
		m.scope.variables = nil // methods do not see one another by name
	}
	m.scope, m.owner = m.scope.outer, outer
	return class
}

func (m *machine) lookUp(name string) value {
	if v := m.scope.find(name); v != nil {
		return v.value
	}
	if m.owner.kind == vDict && (name == "this" || name == "$this" || name == "self") {
		return m.owner
	}
	for _, prefix := range m.imported {
		if m.dialect.builtins[prefix+name].run != nil || m.dialect.modules[prefix+name] {
			return m.resolve(prefix + name)
		}
	}
	return m.resolve(name)
}

func (m *machine) importAll(prefix string) {
	if m.dialect.modules[strings.TrimSuffix(prefix, ".")] && !slices.Contains(m.imported, prefix) {
		m.imported = append(m.imported, prefix)
	}
}

// resolve returns what a full name stands for.
func (m *machine) resolve(name string) value {
	if len(name) > longestName {
		return unknown(0)
	}
	name = m.dialect.canonical(name)
	if v, ok := m.attributes[name]; ok {
		return v
	}
	if b := m.dialect.builtins[name]; b.property {
		return b.run(m, call{})
	}
	return symbol(name)
}

func (m *machine) member(v value, name string) value {
	switch {
	case v.kind == vChoice:
		return m.combine([]value{v}, func(one []value) value { return m.member(one[0], name) })
	case len(name) > longestName:
		return unknown(v.origin())
	case v.kind == vDict && v.box.fields[name].kind != vNone:
		return v.box.fields[name]
	case v.kind == vList && m.dialect.builtins["sequence."+name].run != nil:
		return bound("sequence."+name, v)
	case v.kind == vDict && name == "update":
		return bound("mapping.update", v)
	case v.isCallable() && listed(" call apply bind ", name) && v.name != "Reflect" && (m.dialect.syntax == JavaScript || v.kind == vFunction):
		return bound("function."+name, v)
	case v.kind == vSymbol && v.box == nil:
		if full := m.dialect.canonical(v.name + "." + name); m.dialect.knows(full) || m.dialect.builtins["."+name].run == nil {
			return m.resolve(full)
		}
	}
	for _, key := range [...]string{v.name + "." + name, v.name + ".*", "." + name} {
		switch b := m.dialect.builtins[key]; {
		case b.property:
			return b.run(m, call{args: []value{v, known(name)}})
		case b.run != nil:
			return bound(key, v)
		}
	}
	if v.origin()&word.Secrets != 0 && listed(measures, name) {
		v = unknown(v.origin() &^ word.Secrets)
	}
	return bound("?", v)
}

func bound(method string, self value) value {
	return value{kind: vSymbol, name: method, box: &box{self: &self, origin: self.origin()}}
}

func (m *machine) chain(steps []*node) value {
	var v value
	if steps[0].kind == nName && len(steps) > 1 && steps[1].kind == nCall {
		v = m.lookUp(steps[0].text)
	} else {
		v = m.eval(steps[0])
	}
	for _, step := range steps[1:] {
		m.pos = int(steps[0].pos)
		switch step.kind {
		case nMember:
			v = m.member(v, step.text)
		case nIndex:
			v = m.subscript(v, step)
		default:
			c := m.callArguments(step)
			m.pos = int(steps[0].pos)
			if step.text != "implied" || len(c.args) > 0 || !m.isConstant(v) {
				v = m.invoke(v, c)
			}
		}
	}
	return v
}

// isConstant reports whether a member that Ruby or Perl names without brackets is not a method.
func (m *machine) isConstant(v value) bool {
	return !v.isCallable() && v.kind != vChoice || v.kind == vSymbol && m.dialect.builtins[v.name].run == nil && m.dialect.modules[v.name]
}

func (m *machine) callArguments(n *node) (c call) {
	if len(n.kids) == 1 && n.kids[0].kind == nSpread && n.kids[0].kids[0].kind == nFor {
		return call{args: []value{m.eval(n.kids[0])}} // a generator
	}
	c.args, c.named, _ = m.arguments(n.kids, false)
	return c
}

func (m *machine) invoke(callee value, c call) value {
	if m.out.gaveUp || !m.out.enter(m.pos) {
		return unknown(0)
	}
	defer m.out.leave()
	switch {
	case callee.kind == vChoice:
		return m.combine([]value{callee}, func(one []value) value { return m.invoke(one[0], c) })
	case callee.kind == vFunction:
		return m.apply(callee.box.function, c)
	case callee.kind == vText && m.dialect.syntax == PHP && len(callee.Text) < longestName && !isUnknown(callee.Text):
		return m.invoke(m.lookUp(word.Lower(callee.Text)), c)
	case callee.name == "class":
		for _, name := range [...]string{"__init__", "constructor", "initialize", "__construct"} {
			if constructor := callee.box.fields[name]; constructor.kind == vFunction {
				m.invoke(constructor, c)
			}
		}
		return callee
	case callee.kind == vSymbol && callee.box != nil:
		c.args = append([]value{*callee.box.self}, c.args...)
	}
	b := m.dialect.builtins[callee.name]
	if b.run == nil || b.property || callee.kind != vSymbol {
		m.passOn(c)
		origin := callee.origin() | originOf(c.args) | c.named.origin()
		return m.callBack(c, unknown(origin&^word.Secrets|m.secretsThrough(callee, c)))
	}
	pos := m.pos
	return m.combine(c.args, func(args []value) value {
		m.pos = pos
		return b.run(m, call{args, c.named})
	})
}

// passOn follows a call such as pool.submit(shutil.rmtree, path), where an
// unknown function is handed a builtin and its arguments.
func (m *machine) passOn(c call) {
	for i := 0; i < min(3, len(c.args)-1); i++ {
		if f := c.args[i]; f.kind == vSymbol && f.box == nil && strings.Contains(f.name, ".") && m.dialect.builtins[f.name].run != nil {
			m.perhaps(func() value { return m.invoke(f, c.from(i+1)) })
			return
		}
	}
}

// callBack runs the functions among the arguments, which may be given the call's result.
func (m *machine) callBack(c call, result value) value {
	for _, arg := range c.args {
		if arg.kind == vFunction {
			m.perhaps(func() value { return m.invoke(arg, call{args: []value{result, result, result}}) })
		}
	}
	return result
}

// quietRuns is how often a function that does nothing is followed with new data.
const quietRuns = 32

func (m *machine) apply(f *function, c call) value {
	parameters, body := f.definition.kids[0], f.definition.kids[1]
	if f.running || f.runs > quietRuns && !f.acts && !slices.ContainsFunc(c.args, value.isCallable) {
		m.reentered(f, c)
		return unknown(originOf(c.args))
	}
	if f.definition.ran && !m.out.spend((int(body.size)+4*len(parameters.kids)+1)*tokenCost) {
		m.out.giveUp(m.pos, tooComplex)
	}
	caller, sinks, pinned := m.frame, m.sinks, m.out.pinned
	m.frame = frame{scope: &scope{outer: f.scope, function: f.definition.text != "block"}, owner: f.owner, code: f.code.Word}
	if pinned < 0 {
		m.out.pinned = f.pinned
	}
	f.running, f.definition.ran = true, true
	f.runs++
	m.bindParameters(parameters.kids, f.owner, c)
	if last := m.eval(body); m.dialect.syntax == Ruby || m.dialect.syntax == Perl || body.kind != nBlock && body.kind != nScope || body.text == "()" {
		m.returned = append(m.returned, last)
	}
	result := m.orUnknown(m.either(m.returned...))
	f.running, f.acts = false, f.acts || m.sinks > sinks
	m.frame, m.out.pinned = caller, pinned
	return result
}

// reentered follows a recursive call once, if it brings text of its own.
func (m *machine) reentered(f *function, c call) {
	isKnown := func(v value) bool { return v.kind == vText && !isUnknown(v.Text) }
	if f.running && !m.recursing && slices.ContainsFunc(c.args, isKnown) {
		again := *f
		again.running, m.recursing = false, true
		m.perhaps(func() value { return m.apply(&again, c) })
		m.recursing = false
	}
}

func (m *machine) bindParameters(parameters []*node, owner value, c call) {
	if m.dialect.syntax == Perl {
		m.scope.put("@_", &variable{value: list(m.flatten(c.args)...)})
	}
	if owner.kind == vDict && len(parameters) > 0 && listed(" self cls ", parameters[0].text) {
		m.bind(parameters[0], owner, true)
		parameters = parameters[1:]
	}
	for i, parameter := range parameters {
		name := parameter.text
		if parameter.kind == nAssign {
			name = parameter.kids[0].text
		}
		v := c.arg(i)
		if v.kind == vNone && c.named.kind == vDict {
			v = c.named.box.fields[name]
		}
		if parameter.kind == nSpread {
			v = list(slices.Clone(c.from(i).args)...)
		} else if parameter.kind != nAssign {
			v = m.orUnknown(v)
		}
		m.bind(parameter, v, true)
	}
}

// later calls the first argument with those from the i-th on, once the rest of the program has run.
func later(i int) handler {
	return func(m *machine, c call) value {
		run := func() value { return m.invoke(c.arg(0), c.from(i)) }
		if m.ended {
			m.perhaps(run)
			return unknown(0)
		}
		pos, pinned := m.pos, m.out.pinned
		m.timers = append(m.timers, func() value {
			m.pos, m.out.pinned = pos, pinned
			return run()
		})
		return unknown(0)
	}
}

// runUncalled reads what timers call, and the functions that nothing was seen to call.
func (m *machine) runUncalled() {
	m.ended = true
	pinned := m.out.pinned
	for _, timer := range m.timers {
		m.perhaps(timer)
	}
	m.out.pinned = pinned
	for i := 0; i < len(m.uncalled); i++ {
		if f := m.uncalled[i]; !f.definition.ran {
			m.perhaps(func() value { return m.apply(f, call{}) })
		}
	}
}
