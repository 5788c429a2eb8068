package inline

import "strings"

func (p *parser) primary() *node {
	t := p.peek()
	var n *node
	switch t.kind {
	case tText, tTemplate:
		n = p.text()
	case tNumber:
		n = p.node(nNumber, p.next().text)
	case tHole:
		p.i++
		n = p.node(nHole, "")
	case tName:
		n = p.named()
	default:
		n = p.bracketed()
	}
	n.pos = t.pos
	return n
}

// text reads a string, and in Python the strings that adjoin it.
func (p *parser) text() *node {
	n := p.template()
	adjoins := func() bool {
		return p.syntax == Python && !p.endsAtLine() && (p.peek().kind == tText || p.peek().kind == tTemplate)
	}
	if adjoins() {
		for n = p.node(nTemplate, "", n); adjoins(); {
			n.kids = append(n.kids, p.template())
		}
	}
	return n
}

func (p *parser) template() *node {
	open := p.next()
	if open.kind == tText {
		return p.node(nText, open.text)
	}
	n := p.node(nTemplate, "")
	for p.more() && p.peek().kind != tClose {
		if t := p.next(); t.kind == tText {
			n.kids = append(n.kids, p.node(nText, t.text))
		} else if t.is("(") {
			n.kids = append(n.kids, p.filling())
		}
	}
	p.i++
	if open.text != "" {
		return p.callOf(open.text, open.pos, n)
	}
	return n
}

// filling reads the code in a string. In Python the value comes before any !r or format.
func (p *parser) filling() *node {
	block := p.statements(nBlock, " ) ")
	p.accept(")")
	if last := len(block.kids) - 1; p.syntax == Python && last > 0 {
		block.kids[0], block.kids[last] = block.kids[last], block.kids[0]
	}
	return block
}

func (p *parser) bracketed() *node {
	switch {
	case p.accept("("):
		return p.group()
	case p.accept("["):
		return p.items(nList, "]")
	case p.accept("{"):
		return p.items(nDict, "}")
	case p.syntax == Ruby && p.accept("->"):
		parameters := p.node(nList, "")
		if p.accept("(") {
			parameters = p.items(nList, ")")
		}
		return p.rubyBlock(parameters)
	}
	return p.nothing()
}

func (p *parser) group() *node {
	list := p.items(nList, ")")
	switch {
	case p.syntax == JavaScript && p.accept("=>"):
		return p.arrow(list)
	case len(list.kids) == 0 || list.kids[0].kind == nSpread:
		return list
	case p.syntax == JavaScript, len(list.kids) == 1 && !p.ahead(-2).is(","):
		list.kind, list.text = nBlock, "()"
	}
	return list
}

func (p *parser) arrow(parameters *node) *node {
	if p.peek().is("{") {
		return p.node(nFunction, "", parameters, p.braces())
	}
	return p.node(nFunction, "", parameters, p.expression())
}

// items reads what is between brackets, the first of which has been taken.
func (p *parser) items(kind nodeKind, closer string) *node {
	outer := p.stop
	p.stop = ""
	list := p.node(kind, "")
	for p.more() && !p.accept(closer) && !p.peek().among(" ) ] } ") && p.peek().kind != tClose {
		if !p.accept(",") {
			list.kids = append(list.kids, p.advancing(func() *node { return p.item(kind) }))
		}
	}
	p.stop = outer
	return list
}

func (p *parser) item(within nodeKind) *node {
	start := p.i
	var n *node
	switch t, sign := p.peek(), p.ahead(1); {
	case t.kind == tName && p.isKey(within, t, sign):
		p.i += 2
		return p.node(nPair, "", p.node(nText, t.text), p.expression())
	case p.syntax == Python || p.syntax == Ruby || within == nCall:
		n = p.expression()
	default:
		n = p.assignment(true)
	}
	if within == nDict && p.accept(":") || p.syntax != JavaScript && p.accept("=>") {
		n = p.node(nPair, "", n, p.expression())
	}
	if p.syntax == Python && p.accept("as") {
		return p.node(nAssign, "", p.expression(), n)
	}
	if p.syntax == Python && p.peek().among(" for async ") {
		n.size = int32(p.i - start)
		return p.node(nSpread, "", p.comprehension(n))
	}
	return n
}

func (p *parser) isKey(within nodeKind, name, sign token) bool {
	switch p.syntax {
	case Python:
		return within == nCall && sign.is("=")
	case Perl:
		return sign.is("=>") && name.text[0] != '$'
	default:
		return sign.is(":")
	}
}

func (p *parser) named() *node {
	if n := p.keyword(); n != nil {
		return n
	}
	t := p.next()
	name := p.node(nName, t.text)
	name.pos = t.pos
	switch next := p.peek(); {
	case p.syntax == JavaScript && p.accept("=>"):
		return p.arrow(p.node(nList, "", name))
	case p.syntax == Perl && t.text[0] == '$' && !next.spaced && next.is("["):
		name.text = "@" + t.text[1:]
	case p.syntax == Perl && t.text[0] == '$' && !next.spaced && next.is("{"):
		name.text = "%" + t.text[1:]
	case p.syntax == Perl && next.is("(") && isLetter(t.text[0]):
	case p.takesBareArguments(t):
		return p.node(nChain, "", name, p.bareArguments())
	case p.syntax == Ruby && p.startsRubyBlock():
		return p.node(nChain, "", name, p.withBlock(p.node(nCall, "")))
	case p.syntax == Perl && t.among(" unlink rmdir shift "):
		return p.node(nChain, "", name, p.node(nCall, ""))
	}
	return name
}

// keyword reads an expression that starts with a reserved word, or returns nil.
func (p *parser) keyword() *node {
	switch t := p.peek(); {
	case p.syntax == Python && t.is("lambda"):
		return p.lambda()
	case p.syntax == Python:
		return nil
	case p.syntax == Ruby:
		return p.rubyKeyword()
	case t.is("function"), t.is("sub") && p.syntax == Perl, t.is("fn") && p.syntax == PHP:
		return p.function()
	case t.is("class") && p.syntax != Awk && !p.ahead(1).among(" : = ) , "):
		return p.class()
	case p.syntax == Perl && t.among(" do eval ") && p.ahead(1).is("{"):
		p.i++
		return p.braces()
	case p.syntax == Perl && t.among(" map grep ") && p.ahead(1).is("{"):
		p.i++
		body := p.braces()
		return p.node(nFor, "", p.node(nName, "$_"), p.node(nList, "", p.bareArguments().kids...), body)
	}
	return nil
}

// takesBareArguments reports whether a name is called without brackets.
func (p *parser) takesBareArguments(name token) bool {
	t := p.peek()
	switch {
	case p.endsAtLine() || !isLetter(name.text[0]):
		return false
	case p.syntax == Python:
		return name.is("exec") && (t.kind == tText || t.kind == tName && !t.among(" if for in and or is "))
	case p.syntax == PHP:
		return name.among(" include include_once require require_once ")
	case p.syntax != Perl && p.syntax != Ruby:
		return false
	case t.kind == tSign:
		return t.spaced && t.among(" [ * ( \\ ") && !p.ahead(1).spaced
	}
	return t.kind != tEnd && t.kind != tClose && p.level() == 0 &&
		!t.among(" if unless while until for foreach do then end else rescue in ")
}

func (p *parser) bareArguments() *node {
	call, outer := p.node(nCall, ""), p.stop
	if p.syntax == Ruby {
		p.stop = "do"
	}
	for more := true; more; more = p.accept(",") {
		call.kids = append(call.kids, p.item(nCall))
	}
	p.stop = outer
	return p.withBlock(call)
}

func (p *parser) postfix(head *node) *node {
	step := p.step()
	if step == nil {
		return head
	}
	chain := p.node(nChain, "", head)
	for ; step != nil; step = p.step() {
		chain.kids = append(chain.kids, step)
		if step.kind == nMember && (p.syntax == Ruby || p.syntax == Perl) && (!p.peek().is("(") || p.peek().spaced) {
			chain.kids = append(chain.kids, p.impliedCall(step.text))
		}
	}
	if p.syntax == JavaScript && head.kind == nName && len(chain.kids) == 2 && chain.kids[1].kind == nCall && p.startsMethodBody() {
		return p.define(head.text, p.node(nFunction, "", chain.kids[1], p.braces()))
	}
	return chain
}

func (p *parser) startsMethodBody() bool { return p.peek().is("{") && !p.peek().fresh }

func (p *parser) impliedCall(method string) *node {
	if p.syntax == Ruby && method != "" && p.takesBareArguments(token{kind: tName, text: method}) {
		return p.bareArguments()
	}
	return p.withBlock(p.node(nCall, "implied"))
}

// step reads one member, index or call, or returns nil.
func (p *parser) step() *node {
	for p.syntax != Python && !p.peek().fresh && (p.peek().among(" ++ -- ") || p.syntax == JavaScript && p.peek().is("!")) {
		p.i++
	}
	if p.syntax == JavaScript && p.peek().is("as") && p.ahead(1).kind == tName {
		p.i += 2
	}
	t := p.peek()
	if t.kind == tSign && p.selectsMember(t) {
		if p.i++; p.peek().kind == tName {
			name := p.next().text
			if p.syntax != JavaScript { // where a $ is part of the name
				name = strings.TrimPrefix(name, "$")
			}
			return p.node(nMember, name)
		}
		t = p.peek()
	}
	switch {
	case p.endsAtLine(), t.spaced && (p.syntax == Ruby || p.syntax == Awk && !p.ahead(-1).is("system")):
	case p.accept("("):
		return p.withBlock(p.items(nCall, ")"))
	case p.accept("["):
		return p.index()
	case p.syntax == Perl && !t.spaced && !p.ahead(-1).is(")") && p.accept("{"):
		index := p.items(nIndex, "}")
		if len(index.kids) == 1 && index.kids[0].kind == nName && isLetter(index.kids[0].text[0]) {
			index.kids[0].kind = nText
		}
		return index
	case p.syntax == JavaScript && t.kind == tTemplate && t.text == "":
		return p.node(nCall, "", p.template())
	}
	return nil
}

func (p *parser) selectsMember(t token) bool {
	switch p.syntax {
	case Perl, PHP:
		return t.among(" -> ?-> :: ")
	case Ruby:
		return t.among(" . &. :: ")
	}
	return t.text == "." || t.text == "?."
}

func (p *parser) index() *node {
	if p.syntax != Python {
		return p.items(nIndex, "]")
	}
	index := p.node(nIndex, "", p.nested(":", func() *node { return p.assignment(true) }))
	for p.accept(":") {
		index.text = ":"
		index.kids = append(index.kids, p.expression())
	}
	index.kids = append(index.kids, p.items(nIndex, "]").kids...)
	return index
}
