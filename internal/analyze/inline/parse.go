package inline

type nodeKind uint8

// The comments say what a node's kids are.
const (
	nOpaque    nodeKind = iota // expressions that run, to a result that is not followed
	nHole                      // none
	nText                      // none
	nNumber                    // none
	nName                      // none
	nSymbol                    // none; text is the full name of a builtin or module
	nTemplate                  // parts to concatenate
	nList                      // items
	nDict                      // items
	nPair                      // key, value
	nSpread                    // a collection
	nChain                     // a value, then members, indexes and calls
	nMember                    // none
	nIndex                     // a key, or the three bounds of a slice
	nCall                      // arguments
	nOperators                 // operands, each after the first with its op
	nAssign                    // target, value
	nDeclare                   // target, value
	nOuter                     // names that belong to an enclosing scope
	nImportAll                 // none; text is the module
	nBlock                     // statements
	nScope                     // statements whose declarations end with them
	nMaybe                     // condition, body
	nEither                    // alternatives
	nFor                       // target, collection, body
	nFunction                  // parameters, body
	nClass                     // body
	nReturn                    // value
)

type node struct {
	text string
	op   string
	kids []*node
	pos  int32
	size int32 // in tokens, for the bodies that may be evaluated more than once
	kind nodeKind
	ran  bool
}

// parser builds one loose tree for all the scripting languages. It accepts
// anything: a token that fits nowhere is passed over. Runs of operators,
// members and else-ifs are flat, so only real nesting makes the tree deep.
type parser struct {
	out    *report
	syntax Language
	tokens []token
	i      int
	spare  []node

	stop string // a word that is not an operator here, such as the "in" of a loop
}

func parse(out *report, syntax Language, src string) *node {
	p := parser{out: out, syntax: syntax, tokens: tokenise(out, syntax, src)}
	program := p.node(nBlock, "")
	for p.more() {
		program.kids = append(program.kids, p.advancing(p.statement))
	}
	return program
}

func (p *parser) more() bool  { return p.i < len(p.tokens) && !p.out.gaveUp }
func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token {
	if p.i+n < 0 || p.i+n >= len(p.tokens) || p.out.gaveUp {
		return token{fresh: true, indent: -1}
	}
	return p.tokens[p.i+n]
}

func (p *parser) next() token {
	t := p.peek()
	p.i++
	return t
}

func (p *parser) accept(text string) bool {
	if !p.peek().is(text) {
		return false
	}
	p.i++
	return true
}

// advancing runs rule, and passes over a token if the rule took none.
func (p *parser) advancing(rule func() *node) *node {
	start := p.i
	n := rule()
	p.i = max(p.i, start+1)
	return n
}

// nested runs a rule that may come back to itself.
func (p *parser) nested(stop string, rule func() *node) *node {
	if !p.out.enter(int(p.peek().pos)) {
		return p.nothing()
	}
	outer, start := p.stop, p.i
	p.stop = stop
	n := rule()
	p.stop, n.size = outer, int32(p.i-start)
	p.out.leave()
	return n
}

func (p *parser) node(kind nodeKind, text string, kids ...*node) *node {
	if len(p.spare) == 0 {
		p.spare = make([]node, min(len(p.tokens)+4, 128))
	}
	n := &p.spare[0]
	p.spare = p.spare[1:]
	*n = node{kind: kind, text: text, kids: kids, pos: p.peek().pos}
	if len(kids) > 0 {
		n.pos = kids[0].pos
	}
	return n
}

func (p *parser) nothing() *node { return p.node(nOpaque, "") }

func (p *parser) maybe(body *node) *node { return p.node(nMaybe, "", p.nothing(), body) }

func (p *parser) callOf(builtin string, pos int32, args ...*node) *node {
	callee := p.node(nSymbol, builtin)
	callee.pos = pos
	return p.node(nChain, "", callee, p.node(nCall, "", args...))
}

// define binds a function or class to its name.
func (p *parser) define(name string, definition *node) *node {
	return p.node(nDeclare, "", p.node(nName, name), definition)
}

// endsAtLine reports whether the next token starts a new statement by starting a line.
func (p *parser) endsAtLine() bool {
	return p.peek().fresh && (p.syntax == Python || p.syntax == Ruby || p.syntax == Awk)
}

func (p *parser) statement() *node {
	switch p.syntax {
	case Python:
		return p.pythonStatement()
	case Ruby:
		return p.modified(p.simpleStatement())
	default:
		return p.bracedStatement()
	}
}

func (p *parser) simpleStatement() *node {
	if !p.accept("return") {
		return p.assignment(true)
	}
	if p.endsAtLine() || p.peek().among(" if unless ") {
		return p.nothing()
	}
	return p.node(nReturn, "", p.assignment(true))
}

// modified applies the conditions and loops that Perl and Ruby put after a statement.
func (p *parser) modified(body *node) *node {
	for count := 0; !p.endsAtLine() && p.peek().among(" if unless while until for foreach rescue "); count++ {
		if count == MaxDepth {
			p.out.giveUp(int(body.pos), tooDeep)
		}
		switch keyword, operand := p.next().text, p.assignment(true); keyword {
		case "for", "foreach":
			body.size = max(body.size, p.peek().pos-body.pos, 1)
			body = p.node(nFor, "", p.node(nName, "$_"), operand, body)
		case "rescue":
			body = p.node(nBlock, "", body, p.maybe(operand))
		default:
			body = p.branch(keyword, operand, body)
		}
	}
	return body
}

func (p *parser) branch(keyword string, condition, body *node) *node {
	if isMainGuard(condition) && keyword == "if" {
		return body
	}
	if keyword == "unless" || keyword == "until" {
		condition = p.node(nOpaque, "", condition)
	}
	if keyword == "while" || keyword == "until" {
		return p.node(nMaybe, "loop", condition, body)
	}
	return p.node(nMaybe, "", condition, body)
}

// isMainGuard recognises the test for being run as a program.
func isMainGuard(n *node) bool {
	if n.kind != nOperators || len(n.kids) != 2 || n.kids[1].op != "==" && n.kids[1].op != "===" {
		return false
	}
	left, right := n.kids[0], n.kids[1]
	if left.kind == nChain && len(left.kids) == 2 {
		return left.kids[0].text == "require" && left.kids[1].text == "main" && right.text == "module"
	}
	return listed(" __name__==__main__ __main__==__name__ __FILE__==$0 $0==__FILE__ __FILE__==$PROGRAM_NAME ", left.text+"=="+right.text)
}

// statements reads statements up to one of the closers.
func (p *parser) statements(kind nodeKind, closers string) *node {
	return p.nested("", func() *node {
		block := p.node(kind, "")
		for p.more() && !p.peek().among(closers) && p.peek().kind != tClose {
			if !p.accept(";") {
				block.kids = append(block.kids, p.advancing(p.statement))
			}
		}
		return block
	})
}
