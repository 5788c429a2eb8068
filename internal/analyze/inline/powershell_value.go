package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

func unknownWords(words ...[]word.Word) []word.Word {
	var origin word.Origin
	for _, list := range words {
		for _, w := range list {
			origin |= w.Origin
		}
	}
	return []word.Word{word.Unknown(origin)}
}

// product concatenates parts, once for each word of the longest of them.
func (p *powershell) product(parts [][]word.Word) []word.Word {
	count := 1
	for _, each := range parts {
		count = max(count, len(each))
	}
	var results []word.Word
	for i := 0; i < count && !p.out.gaveUp; i++ {
		picked := make([]word.Word, len(parts))
		for j, each := range parts {
			if len(each) > 0 {
				picked[j] = each[i%len(each)]
			}
		}
		results = append(results, word.Concat(p.pay(picked...)...))
	}
	return results
}

func (p *powershell) expression() []word.Word {
	if p.assignment() {
		return nil
	}
	var items []word.Word
	parts, exact := [][]word.Word{p.operand()}, true
	for !p.atEnd() {
		start := p.pos
		switch {
		case p.redirection():
		case p.accept("+"):
			p.skipLines()
			parts = append(parts, p.operand())
		case p.accept(","):
			p.skipLines()
			items, parts = append(items, p.product(parts)...), [][]word.Word{p.operand()}
		case p.accept("="):
			return p.assigned()
		default:
			parts, exact = append(parts, p.operand()), false
		}
		p.pos = max(p.pos, start+1)
	}
	if !exact {
		return unknownWords(append(parts, items)...)
	}
	return append(items, p.product(parts)...)
}

func (p *powershell) assignment() bool {
	start := p.pos
	if name := p.variableName(); name != "" {
		if p.skipBlank(); p.accept("=") {
			p.set(name, p.assigned())
			return true
		} else if p.accept("+=") {
			p.variables[name] = unknownWords(p.variables[name], p.assigned())
			return true
		}
	}
	p.pos = start
	return false
}

func (p *powershell) assigned() []word.Word {
	if !p.out.enter(p.pos) {
		return nil
	}
	defer p.out.leave()
	p.skipLines()
	return p.pipeline()
}

// operand reads a value in an expression, where a bare word is an operator or a number.
func (p *powershell) operand() []word.Word {
	class := ""
	for p.accept("[") {
		end := p.pos
		for isNameByte(byteAt(p.code.Text, end)) || byteAt(p.code.Text, end) == '.' {
			end++
		}
		class, p.pos = word.Lower(p.code.Text[p.pos:end]), end
		p.accept("[]")
		p.accept("]")
	}
	if p.peek() == ':' {
		return p.members(class, nil)
	}
	if output, ok := p.primary(); ok {
		return p.members("", output)
	}
	start := p.pos
	p.accept("-")
	p.pos = nameEnd(p.code.Text, p.pos)
	return []word.Word{literal(p.code.Text[min(start, p.pos):p.pos])}
}

func (p *powershell) primary() ([]word.Word, bool) {
	switch {
	case p.accept("$("), p.accept("@("), p.accept("("):
		return p.statements(), true
	case p.accept("@{"):
		return unknownWords(p.table()), true
	case p.accept("{"):
		p.perhaps(p.statements)
		return unknownWords(), true
	case p.accept("@'"):
		return p.quoted("\n'@", false), true
	case p.accept(`@"`):
		return p.quoted("\n\"@", true), true
	case p.accept("'"):
		return p.quoted("'", false), true
	case p.accept(`"`):
		return p.quoted(`"`, true), true
	}
	if name := p.variableName(); name != "" {
		return p.variable(name), true
	}
	return nil, false
}

// table reads the entries of @{ }, whose keys are not commands.
func (p *powershell) table() (values []word.Word) {
	for p.skipLines(); p.more() && !p.accept("}"); p.skipLines() {
		if p.accept("=") {
			values = append(values, p.assigned()...)
		} else {
			p.pos++
		}
	}
	return values
}

func (p *powershell) variableName() string {
	src, start := p.code.Text, p.pos+1
	switch {
	case p.peek() != '$':
		return ""
	case byteAt(src, start) == '{':
		p.pos = after(src, start, "}")
		return word.Lower(strings.TrimSuffix(src[start+1:p.pos], "}"))
	case !isNameByte(byteAt(src, start)):
		return ""
	}
	if p.pos = nameEnd(src, start); p.peek() == ':' && isNameByte(byteAt(src, p.pos+1)) {
		p.pos = nameEnd(src, p.pos+1)
	}
	return strings.TrimPrefix(strings.TrimPrefix(word.Lower(src[start:p.pos]), "script:"), "global:")
}

func (p *powershell) variable(name string) []word.Word {
	if values := p.variables[name]; len(values) > 0 {
		return p.pay(values[:len(values):len(values)]...)
	}
	switch {
	case name == "null":
		return []word.Word{{}}
	case name == "true" || name == "false":
		return []word.Word{literal("$" + name)}
	case name == "psitem":
		return p.variable("_")
	case name == "home" || name == "pwd" || strings.HasPrefix(name, "env:"):
		return []word.Word{windowsEnvironment(strings.TrimPrefix(name, "env:"))}
	}
	return unknownWords()
}

// quoted reads a string up to closer, which stands for itself when it is doubled.
func (p *powershell) quoted(closer string, fills bool) []word.Word {
	var parts [][]word.Word
	var plain strings.Builder
	flush := func() {
		parts = append(parts, []word.Word{part(p.code, plain.String())})
		plain.Reset()
	}
	for p.more() && (!p.accept(closer) || len(closer) == 1 && p.peek() == closer[0]) {
		if fills && p.peek() == '$' {
			if filled, ok := p.primary(); ok {
				flush()
				parts = append(parts, filled)
				continue
			}
		}
		c := p.peek()
		if fills && c == '`' && p.pos+1 < len(p.code.Text) {
			p.pos++
			if c = p.peek(); c == 'n' {
				c = '\n'
			}
		}
		plain.WriteByte(c)
		p.pos++
	}
	flush()
	return p.product(parts)
}

// argument reads one argument of a command, in which a bare word is text.
func (p *powershell) argument() []word.Word {
	var parts [][]word.Word
	for start := p.pos; p.more(); {
		c, from := p.peek(), p.pos
		if isSpace(c) || strings.IndexByte(";|&)}", c) >= 0 || p.pos > start && strings.IndexByte(",({>", c) >= 0 {
			break
		}
		if output, ok := p.primary(); ok {
			if from == start && c != '"' && c != '\'' {
				output = p.members("", output)
			}
			parts = append(parts, output)
			continue
		}
		if c == '`' {
			if from++; isSpace(byteAt(p.code.Text, from)) && !isBlank(byteAt(p.code.Text, from)) && p.pos > start {
				break
			}
		}
		p.pos = nameEnd(p.code.Text, min(from+1, len(p.code.Text)))
		parts = append(parts, []word.Word{part(p.code, p.code.Text[from:p.pos])})
	}
	return p.product(parts)
}

// members follows .Name, ::Name and their calls.
func (p *powershell) members(class string, receiver []word.Word) []word.Word {
	for p.more() {
		start := p.pos
		if !p.accept("::") && !p.accept(".") || !isLetter(p.peek()) {
			p.pos = start
			break
		}
		end := nameEnd(p.code.Text, p.pos)
		name := word.Lower(p.code.Text[p.pos:end])
		p.pos = end
		var args []word.Word
		if p.accept("(") {
			args = p.statements()
		}
		receiver, class = p.method(start, class[strings.LastIndexByte(class, '.')+1:]+"."+name, receiver, args), ""
	}
	return receiver
}
