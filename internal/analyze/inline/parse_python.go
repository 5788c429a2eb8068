package inline

import "strings"

func (p *parser) pythonStatement() *node {
	if p.peek().is("async") && p.i+1 < len(p.tokens) {
		p.tokens[p.i+1].indent = p.next().indent
	}
	t := p.peek()
	if t.kind != tName {
		return p.simpleStatement()
	}
	switch t.text {
	case "if", "elif", "while":
		p.i++
		return p.branch(t.text, p.header(), p.suite(t))
	case "else", "except":
		p.i++
		return p.node(nMaybe, "", p.node(nOpaque, "", p.aliased()), p.suite(t))
	case "try", "finally":
		p.i++
		return p.suite(t)
	case "match", "case":
		if next := p.ahead(1); t.fresh && !next.fresh && next.spaced && (next.kind != tSign || next.among(" ( [ { ")) {
			p.i++
			return p.node(nMaybe, "", p.header(), p.suite(t))
		}
	case "for":
		p.i++
		return p.node(nFor, "", p.loopTarget(), p.header(), p.suite(t))
	case "with":
		p.i++
		return p.node(nBlock, "", p.aliased(), p.suite(t))
	case "def", "class":
		return p.pythonDefinition()
	case "import", "from":
		return p.pythonImport()
	case "global", "nonlocal":
		p.i++
		return p.node(nOuter, "", p.bareArguments().kids...)
	case "del":
		p.i++
		return p.deletion()
	case "assert", "raise", "yield":
		if p.i++; p.endsAtLine() {
			return p.nothing()
		}
	}
	return p.simpleStatement()
}

// deletion reads what follows del, and takes del list[i] for list.pop(i).
func (p *parser) deletion() *node {
	n := p.simpleStatement()
	targets := []*node{n}
	if n.kind == nList {
		targets = n.kids
	}
	for _, target := range targets {
		if last := len(target.kids) - 1; target.kind == nChain && target.kids[last].kind == nIndex {
			index := target.kids[last].kids
			if target.kids[last].text == ":" {
				index = []*node{p.node(nOpaque, "", index...)}
			}
			target.kids = append(target.kids[:last:last], p.node(nMember, "pop"), p.node(nCall, "", index...))
		}
	}
	return n
}

func (p *parser) header() *node {
	return p.nested(":", func() *node { return p.assignment(true) })
}

func (p *parser) loopTarget() *node {
	target := p.nested("in", func() *node { return p.tuple(true) })
	p.accept("in")
	return target
}

// aliased reads the "value as name" clauses of with and except.
func (p *parser) aliased() *node {
	block := p.node(nBlock, "")
	for p.more() && !p.peek().is(":") && !p.endsAtLine() {
		if !p.accept(",") {
			block.kids = append(block.kids, p.advancing(func() *node { return p.item(nList) }))
		}
	}
	return block
}

// suite reads the statements that belong to the keyword head.
func (p *parser) suite(head token) *node {
	return p.nested("", func() *node {
		block := p.node(nBlock, "")
		for p.more() && (!p.peek().fresh || p.peek().indent > head.indent) {
			if !p.accept(":") && !p.accept(";") {
				block.kids = append(block.kids, p.advancing(p.statement))
			}
		}
		return block
	})
}

func (p *parser) pythonDefinition() *node {
	head, name := p.next(), p.next().text
	parameters := p.node(nList, "")
	if p.accept("(") {
		parameters = p.parameters(")")
	}
	if head.text == "class" {
		return p.define(name, p.node(nClass, "", p.suite(head)))
	}
	if p.accept("->") {
		p.conditional()
	}
	return p.define(name, p.node(nFunction, "", parameters, p.suite(head)))
}

// parameters reads names with their defaults, and leaves out their types.
func (p *parser) parameters(closer string) *node {
	list := p.node(nList, "")
	for p.more() && !p.accept(closer) && (p.syntax != Python || !p.endsAtLine()) {
		if p.accept(",") || p.syntax == PHP && p.peek().kind == tName && p.peek().text[0] != '$' && p.accept(p.peek().text) {
			continue
		}
		n := p.advancing(func() *node { return p.nested(closer, p.unary) })
		if p.accept("?"); closer != ":" && p.accept(":") {
			if kind := p.nested(closer, p.conditional); p.syntax == Ruby {
				n = p.node(nAssign, "", n, kind)
			}
		}
		if p.accept("=") {
			n = p.node(nAssign, "", n, p.nested(closer, p.expression))
		}
		list.kids = append(list.kids, n)
	}
	return list
}

func (p *parser) lambda() *node {
	p.i++
	return p.node(nFunction, "", p.parameters(":"), p.expression())
}

func (p *parser) comprehension(element *node) *node {
	return p.nested("if", func() *node {
		switch p.accept("async"); {
		case p.accept("for"):
			return p.node(nFor, "", p.loopTarget(), p.expression(), p.clauses(element))
		case p.accept("if"):
			return p.node(nMaybe, "", p.expression(), p.clauses(element))
		}
		return element
	})
}

func (p *parser) clauses(element *node) *node {
	size := element.size
	n := p.comprehension(element)
	n.size += size
	return n
}

func (p *parser) pythonImport() *node {
	block, prefix := p.node(nBlock, ""), ""
	if p.accept("from") {
		prefix = p.dotted() + "."
	}
	p.accept("import")
	p.accept("(")
	for more := !p.endsAtLine(); more; more = p.accept(",") {
		if p.accept("*") {
			return p.node(nImportAll, prefix)
		}
		module := p.dotted()
		name, _, _ := strings.Cut(module, ".")
		if p.accept("as") {
			name = p.next().text
		} else {
			module = name
		}
		if len(prefix) < longestName {
			block.kids = append(block.kids, p.node(nAssign, "", p.node(nName, name), p.node(nSymbol, prefix+module)))
		}
	}
	p.accept(")")
	return block
}

func (p *parser) dotted() string {
	var name strings.Builder
	for dot := true; !p.endsAtLine() && (p.peek().among(" . ... ") || dot && p.peek().kind == tName && !p.peek().is("import")); {
		dot = p.peek().kind == tSign
		name.WriteString(p.next().text)
	}
	return name.String()
}
