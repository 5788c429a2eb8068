package inline

import "strings"

type variable struct {
	value
	branch int // the branch that has noted its earlier value
}

type scope struct {
	outer     *scope
	variables map[string]*variable
	function  bool
}

// change is a variable's state before a branch that may not run.
type change struct {
	variable *variable
	before   variable
}

func (s *scope) find(name string) *variable {
	for ; s != nil; s = s.outer {
		if v := s.variables[name]; v != nil {
			return v
		}
	}
	return nil
}

func (s *scope) put(name string, v *variable) *variable {
	if s.variables == nil {
		s.variables = map[string]*variable{}
	}
	s.variables[name] = v
	return v
}

// variable finds or makes the variable that an assignment changes.
func (m *machine) variable(name string, declares bool) *variable {
	s := m.scope
	for ; s.outer != nil && !declares && s.variables[name] == nil; s = s.outer {
		if s.function && m.dialect.localByDefault && name[0] != '@' {
			break
		}
	}
	if v := s.variables[name]; v != nil {
		return v
	}
	return s.put(name, &variable{})
}

func (m *machine) store(v *variable, content value) {
	if m.branch != 0 && v.branch != m.branch {
		m.changes = append(m.changes, change{v, *v})
		v.branch = m.branch
	}
	v.value = content
}

// perhaps runs code that may not run. Afterwards each variable that it set
// holds either value.
func (m *machine) perhaps(run func() value) value {
	outer, first := m.branch, len(m.changes)
	m.branches++
	m.branch = m.branches
	m.out.branches++
	result := run()
	m.out.branches--
	m.branch = outer
	changes := m.changes[first:]
	m.changes = m.changes[:first]
	for _, c := range changes {
		merged := m.either(c.before.value, c.variable.value)
		if merged.kind == vChoice && (len(merged.box.items) > mostChoices || c.before.Origin&lost != 0) {
			merged = unknown(lost | merged.origin())
		}
		*c.variable = c.before
		m.store(c.variable, merged)
	}
	return result
}

// bind gives a value to a name, a pattern, a member or an index.
func (m *machine) bind(target *node, v value, declares bool) {
	switch target.kind {
	case nName:
		if m.dialect.syntax == Perl {
			v = m.perlContext(target.text, v)
		}
		if target.text != "" {
			m.store(m.variable(target.text, declares), v)
		}
	case nAssign:
		if v.kind == vNone {
			v = m.eval(target.kids[1])
		}
		m.bind(target.kids[0], v, declares)
	case nPair: // a parameter and its type
		m.store(m.variable(target.kids[0].text, true), v)
	case nSpread, nDeclare:
		m.bind(target.kids[0], v, declares)
	case nList, nBlock, nCall:
		for i, kid := range target.kids {
			if kid.kind == nSpread {
				m.bind(kid, m.slice(v, i), declares)
			} else {
				m.bind(kid, m.index(v, value{kind: vNumber, Word: literal(itoa(i))}), declares)
			}
		}
	case nDict:
		m.bindFields(target, v, declares)
	case nChain:
		m.bindMember(target, v)
	default:
		m.eval(target)
	}
}

func (m *machine) bindFields(target *node, v value, declares bool) {
	for _, kid := range target.kids {
		switch kid.kind {
		case nPair:
			m.bind(kid.kids[1], m.member(v, kid.kids[0].text), declares)
		case nAssign:
			m.bind(kid.kids[0], m.either(m.member(v, kid.kids[0].text), m.eval(kid.kids[1])), declares)
		default:
			m.bind(kid, m.member(v, kid.text), declares)
		}
	}
}

func (m *machine) bindMember(target *node, v value) {
	last := len(target.kids) - 1
	if target.kids[last].text == "implied" {
		last--
	}
	owner, step := m.chain(target.kids[:last]), target.kids[last]
	key := known(step.text)
	if step.kind != nMember {
		key = m.block(step.kids)
	}
	name, exact := key.literal()
	switch {
	case owner.name == "env" && exact:
		if m.branch != 0 {
			v = m.either(m.member(owner, name), v)
		}
		m.environment[name] = v
	case owner.kind == vSymbol && owner.box == nil && exact && !m.dialect.knows(owner.name+"."+name):
		m.attributes[owner.name+"."+name] = m.either(m.attributes[owner.name+"."+name], v)
	case owner.kind == vDict && exact:
		if m.branch != 0 {
			v = m.either(owner.box.fields[name], v)
		}
		owner.box.set(name, v)
	case owner.kind == vList:
		m.setItem(owner.box, key, v)
	case owner.kind == vDict:
		owner.box.partial, owner.box.origin = true, owner.box.origin|v.origin()
	}
}

func (m *machine) setItem(b *box, key, v value) {
	if i, ok := key.integer(); ok && i >= 0 && i < len(b.items) {
		if m.branch != 0 {
			v = m.either(b.items[i], v)
		}
		b.items[i], b.origin = v, b.origin|v.origin()
		return
	}
	b.add(v)
	b.partial = true
}

// perlContext makes a value fit the sigil of the variable that takes it.
func (m *machine) perlContext(name string, v value) value {
	switch {
	case strings.HasPrefix(name, "@") && v.kind != vList:
		return list(v)
	case strings.HasPrefix(name, "$") && v.kind == vList && len(v.box.items) == 0:
		return unknown(0)
	}
	return v
}
