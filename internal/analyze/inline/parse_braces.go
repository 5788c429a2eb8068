package inline

// bracedStatement reads a statement of JavaScript, Perl, PHP or awk.
func (p *parser) bracedStatement() *node {
	t := p.peek()
	switch {
	case t.is("{"):
		return p.braces()
	case t.kind != tName:
	case t.among(" if unless elsif elseif while until switch catch "):
		p.i++
		return p.branch(t.text, p.condition(), p.body())
	case t.is("else"):
		if p.i++; p.peek().is("if") {
			return p.nothing()
		}
		return p.maybe(p.body())
	case t.among(" for foreach "):
		return p.loop()
	case t.among(" try finally do BEGIN END ") && p.ahead(1).is("{"):
		p.i++
		return p.braces()
	case p.syntax == PHP && t.is("echo"):
		p.i++
		return p.callOf(t.text, t.pos, p.bareArguments().kids...)
	case t.among(" export default async throw echo static public private protected "):
		p.i++
		return p.nothing()
	case p.syntax == JavaScript && t.among(" const let var using "):
		return p.declarations()
	case p.syntax == JavaScript && t.is("import") && !p.ahead(1).among(" ( . "):
		return p.moduleImport()
	case p.syntax == Awk && t.among(" print printf "):
		return p.awkPrint()
	}
	n := p.simpleStatement()
	switch {
	case p.syntax == Perl:
		return p.modified(n)
	case p.syntax == Awk && p.peek().is("{") && !p.peek().fresh:
		return p.node(nMaybe, "", n, p.braces())
	}
	return n
}

func (p *parser) braces() *node {
	p.accept("{")
	block := p.statements(nScope, " } ")
	p.accept("}")
	return block
}

func (p *parser) body() *node {
	n := p.nested("", p.statement)
	p.accept(";")
	return n
}

func (p *parser) condition() *node {
	if !p.accept("(") {
		return p.nothing()
	}
	list := p.items(nOpaque, ")")
	if len(list.kids) == 1 {
		return list.kids[0]
	}
	return list
}

func (p *parser) loop() *node {
	p.i++
	p.accept("await")
	if p.syntax == Perl {
		target := p.node(nName, "$_")
		if p.accept("my"); p.peek().kind == tName {
			target.text = p.next().text
		}
		p.accept("(")
		return p.node(nFor, "", target, p.items(nList, ")"), p.body())
	}
	p.accept("(")
	if p.peek().among(" const let var ") {
		p.i++
	}
	first := p.nested("in", p.expression)
	switch {
	case p.accept("of"):
		return p.node(nFor, "", first, p.node(nBlock, "", p.items(nBlock, ")")), p.body())
	case p.accept("in"):
		return p.node(nFor, "", first, p.items(nOpaque, ")"), p.body())
	case p.accept("as"):
		target := p.expression()
		if p.accept("=>") {
			target = p.expression()
		}
		p.accept(")")
		return p.node(nFor, "", target, first, p.body())
	}
	rest := p.items(nOpaque, ")")
	if first.kind == nAssign { // a counter, whose first value says little
		rest.kids = append(rest.kids, p.node(nAssign, "", first.kids[0], p.nothing()))
	}
	return p.node(nBlock, "", first, rest, p.branch("while", p.nothing(), p.body()))
}

func (p *parser) declarations() *node {
	kind := nDeclare
	if p.next().is("var") {
		kind = nAssign
	}
	block := p.node(nBlock, "")
	for more := true; more; more = p.accept(",") {
		target, source := p.nested("", p.primary), p.node(nSymbol, "undefined")
		if p.accept(":") {
			p.skipType(" = ; ")
		}
		if p.accept("=") {
			source = p.expression()
		}
		block.kids = append(block.kids, p.node(kind, "", target, source))
	}
	return block
}

func (p *parser) skipType(closers string) {
	for p.more() && !p.peek().fresh && !p.peek().among(closers) {
		p.i++
	}
}

// moduleImport turns an import into declarations that read what require returns.
func (p *parser) moduleImport() *node {
	pos := p.next().pos
	var targets []*node
	for p.more() && p.peek().kind != tText && !p.peek().among(" ; = ") {
		if t := p.next(); t.is("{") {
			targets = append(targets, p.importedNames())
		} else if t.kind == tName && !t.among(" as from type ") {
			targets = append(targets, p.node(nName, t.text))
		}
	}
	p.accept("=")
	source := p.nested("", func() *node {
		if p.peek().kind == tText {
			return p.callOf("require", pos, p.template())
		}
		return p.expression()
	})
	module := p.node(nName, "the module")
	block := p.node(nBlock, "", p.node(nDeclare, "", module, source))
	for _, target := range targets {
		block.kids = append(block.kids, p.node(nDeclare, "", target, module))
	}
	return block
}

func (p *parser) importedNames() *node {
	names := p.node(nDict, "")
	for p.more() && !p.accept("}") {
		if t := p.next(); t.kind == tName {
			alias := t.text
			if p.accept("as") {
				alias = p.next().text
			}
			names.kids = append(names.kids, p.node(nPair, "", p.node(nText, t.text), p.node(nName, alias)))
		}
	}
	return names
}

func (p *parser) function() *node {
	p.i++
	p.accept("*")
	name, parameters := "", p.node(nList, "")
	if p.peek().kind == tName {
		name = p.next().text
	}
	if p.peek().is("<") {
		p.skipType(" ( ")
	}
	if p.accept("(") {
		parameters = p.parameters(")")
	}
	p.skipType(" { => ; ")
	p.accept("=>")
	if name == "" {
		return p.arrow(parameters)
	}
	return p.define(name, p.arrow(parameters))
}

func (p *parser) class() *node {
	p.i++
	name := p.peek().text
	p.skipType(" { ; ")
	if !p.peek().is("{") {
		return p.nothing()
	}
	body := p.braces()
	body.kind = nBlock
	return p.define(name, p.node(nClass, "", body))
}

// awkPrint reads print or printf, which can write to a file or a command.
func (p *parser) awkPrint() *node {
	head := p.next()
	args := p.nested(">", func() *node {
		if p.endsAtLine() {
			return p.nothing()
		}
		if head.is("printf") && p.accept("(") {
			return p.items(nCall, ")")
		}
		return p.bareArguments()
	})
	text := p.callOf(head.text, head.pos, args.kids...)
	if !p.peek().among(" > >> | |& ") {
		return text
	}
	return p.callOf(p.next().text, head.pos, p.operators(sumLevel), text)
}
