package inline

// How tightly operators bind.
const (
	wordLevel = iota + 1 // and, or in Perl, Ruby and PHP
	logicLevel
	compareLevel
	sumLevel
	productLevel
)

func (p *parser) expression() *node { return p.assignment(false) }

// assignment reads a whole expression. With commas, a, b is a list.
func (p *parser) assignment(commas bool) *node {
	return p.nested(p.stop, func() *node {
		n := p.assigned(commas)
		if commas && p.level() == wordLevel {
			n = p.node(nOperators, "", n)
			for p.level() == wordLevel {
				n.kids = append(n.kids, p.operand(p.next().text, p.assigned(true)))
			}
		}
		return n
	})
}

func (p *parser) assigned(commas bool) *node {
	commas = commas && (p.syntax == Python || p.syntax == Ruby)
	target := p.tuple(commas)
	if commas && p.syntax == Python && target.kind == nName && !p.endsAtLine() && p.stop != ":" && p.accept(":") {
		p.conditional() // an annotation
	}
	t := p.peek()
	if t.kind != tSign || p.endsAtLine() || !t.among(" = := += -= *= /= %= .= |= &= ||= &&= ??= ") {
		return target
	}
	p.i++
	source := p.nested(p.stop, func() *node { return p.assigned(commas) })
	if t.text != "=" && t.text != ":=" {
		if target.kind != nName {
			return p.node(nOpaque, "", target, source)
		}
		source = p.node(nOperators, "", target, p.operand(t.text[:len(t.text)-1], source))
	}
	if target.kind == nDeclare {
		target.kids[1] = source
		return target
	}
	return p.node(nAssign, t.text, target, source)
}

func (p *parser) tuple(commas bool) *node {
	first := p.conditional()
	if !commas || !p.peek().is(",") {
		return first
	}
	list := p.node(nList, "", first)
	for p.accept(",") && (p.syntax != Python || !p.endsAtLine()) {
		list.kids = append(list.kids, p.conditional())
	}
	return list
}

func (p *parser) conditional() *node {
	n := p.operators(logicLevel)
	switch {
	case p.syntax == Python && p.stop != "if" && !p.endsAtLine() && p.accept("if"):
		n = p.node(nEither, "", p.node(nMaybe, "", p.operators(logicLevel), n))
		if p.accept("else") {
			n.kids = append(n.kids, p.maybe(p.expression()))
		}
	case p.syntax != Python && p.accept("?"):
		n = p.node(nEither, "", p.node(nMaybe, "", n, p.expression()))
		if p.accept(":") {
			n.kids = append(n.kids, p.maybe(p.expression()))
		}
	}
	return n
}

// operators reads operands joined by operators of the level or tighter ones.
func (p *parser) operators(lowest int) *node {
	n := p.unary()
	for level := p.level(); level >= lowest; level = p.level() {
		n = p.node(nOperators, "", n)
		for p.level() == level {
			op := "."
			if !p.juxtaposed() {
				op = p.next().text
			}
			if p.syntax == Awk && op[0] == '|' && op != "||" && p.peek().is("getline") {
				op = "|getline"
			}
			n.kids = append(n.kids, p.operand(op, p.operators(level+1)))
		}
	}
	return n
}

func (p *parser) operand(op string, n *node) *node {
	n.op = op
	return n
}

// level is that of the next token as an operator, or 0.
func (p *parser) level() int {
	t := p.peek()
	switch {
	case p.endsAtLine() || t.is(p.stop):
		return 0
	case p.juxtaposed():
		return sumLevel
	case t.kind != tSign && t.kind != tName:
		return 0
	}
	switch t.text {
	case "and", "or":
		if p.syntax != Python {
			return wordLevel
		}
		return logicLevel
	case "&&", "||", "??":
		return logicLevel
	case ">", ">>", "|", "|&":
		if p.stop == ">" {
			return 0
		}
		return compareLevel
	case "==", "!=", "===", "!==", "<", "<=", ">=", "<=>", "=~", "!~", "~", "&", "^", "<<", "..", "in", "instanceof":
		return compareLevel
	case "is", "not":
		return levelIf(p.syntax == Python, compareLevel)
	case "eq", "ne", "lt", "gt", "le", "ge", "cmp", "x":
		return levelIf(p.syntax == Perl, compareLevel)
	case "+", "-", ".":
		return sumLevel
	case "*", "/", "%", "//", "**":
		return productLevel
	}
	return 0
}

func levelIf(applies bool, level int) int {
	if applies {
		return level
	}
	return 0
}

// juxtaposed reports whether awk concatenates what comes next.
func (p *parser) juxtaposed() bool {
	if p.syntax != Awk {
		return false
	}
	t := p.peek()
	return t.kind == tText || t.kind == tNumber || t.kind == tHole || t.among(" $ ( ") || t.kind == tName && !t.among(" in else ")
}

func (p *parser) unary() *node {
	t := p.peek()
	if t.kind != tSign && t.kind != tName {
		return p.postfix(p.primary())
	}
	operand := func() *node {
		p.i++
		return p.nested(p.stop, p.unary)
	}
	switch t.text {
	case "-":
		n := operand()
		if n.kind != nNumber {
			return p.node(nOpaque, "", n)
		}
		n.text = "-" + n.text
		return n
	case "!", "not", "~", "++", "--", "typeof", "$":
		if t.kind == tSign || t.text != "$" && (t.text == "not") != (p.syntax == JavaScript) {
			return p.node(nOpaque, t.text, operand())
		}
	case "*", "**", "...":
		return p.node(nSpread, "", operand())
	case "await", "async", "+", "\\", "&", "@":
		return operand()
	case "new", "void":
		if p.syntax == JavaScript || p.syntax == PHP {
			return operand()
		}
	case "my", "our", "local":
		if p.syntax == Perl {
			return p.node(nDeclare, "", operand(), p.node(nList, ""))
		}
	}
	return p.postfix(p.primary())
}
