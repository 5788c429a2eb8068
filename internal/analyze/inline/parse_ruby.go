package inline

// rubyKeyword reads a construct that runs up to "end", or returns nil.
func (p *parser) rubyKeyword() *node {
	t := p.peek()
	if !t.among(" if unless while until case begin for def class module ") {
		return nil
	}
	p.i++
	switch t.text {
	case "begin":
		return p.rubyBody()
	case "for":
		return p.node(nFor, "", p.loopTarget(), p.rubyHeader(), p.rubyBody())
	case "def":
		return p.rubyMethod()
	case "class", "module":
		name := p.peek().text
		p.skipType(" ; ")
		return p.define(name, p.node(nClass, "", p.rubyBody()))
	}
	return p.rubyClauses(p.branch(t.text, p.rubyHeader(), p.rubyClause()))
}

func (p *parser) rubyHeader() *node {
	if p.endsAtLine() {
		return p.nothing()
	}
	n := p.nested("do", func() *node { return p.assignment(true) })
	_ = p.accept("do") || p.accept("then")
	return n
}

func (p *parser) rubyClause() *node {
	return p.statements(nBlock, " end else elsif when rescue ensure ")
}

func (p *parser) rubyBody() *node { return p.rubyClauses(p.rubyClause()) }

func (p *parser) rubyClauses(first *node) *node {
	start := p.i
	all := p.node(nEither, "", first)
	for p.more() && p.peek().among(" else elsif when rescue ensure ") {
		switch p.next().text {
		case "ensure":
			all.kids = append(all.kids, p.rubyClause())
		case "else":
			all.kids = append(all.kids, p.maybe(p.rubyClause()))
		default:
			all.kids = append(all.kids, p.node(nMaybe, "", p.rubyHeader(), p.rubyClause()))
		}
	}
	p.accept("end")
	all.size = first.size + int32(p.i-start)
	return all
}

func (p *parser) rubyMethod() *node {
	name, parameters := p.next().text, p.node(nList, "")
	if p.accept(".") {
		name = p.next().text
	}
	if p.accept("(") {
		parameters = p.parameters(")")
	} else if p.peek().kind == tName && !p.endsAtLine() {
		parameters = p.bareArguments()
	}
	if p.accept("=") {
		return p.define(name, p.node(nFunction, "", parameters, p.expression()))
	}
	return p.define(name, p.node(nFunction, "", parameters, p.rubyBody()))
}

func (p *parser) startsRubyBlock() bool {
	return !p.endsAtLine() && (p.peek().is("{") || p.peek().is("do") && p.stop != "do")
}

// withBlock adds the block that follows a Ruby call as its last argument.
func (p *parser) withBlock(call *node) *node {
	if p.syntax == Ruby && p.startsRubyBlock() {
		call.kids = append(call.kids, p.rubyBlock(p.node(nList, "", p.node(nName, "it"))))
	}
	return call
}

func (p *parser) rubyBlock(parameters *node) *node {
	open := p.next()
	if p.accept("|") {
		parameters = p.parameters("|")
	}
	if open.is("{") {
		body := p.statements(nBlock, " } ")
		p.accept("}")
		return p.node(nFunction, "block", parameters, body)
	}
	return p.node(nFunction, "block", parameters, p.rubyBody())
}
