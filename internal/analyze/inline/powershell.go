package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// powershell reads PowerShell. A value is the list of words that it may stand for.
type powershell struct {
	windows
	functions map[string]string // bodies, by lower-case name
	recursed  bool              // the pipeline lists everything below its paths
}

func readPowerShell(out *report, code word.Word, args []word.Word) {
	p := powershell{windows: windows{out: out, code: code, variables: map[string][]word.Word{"args": args}}, functions: map[string]string{}}
	p.script()
}

func (p *powershell) script() {
	for p.more() {
		p.statements()
	}
}

// statements reads up to and including a closing bracket.
func (p *powershell) statements() (output []word.Word) {
	if !p.out.enter(min(p.pos, len(p.code.Text))) {
		return nil
	}
	defer p.out.leave()
	for p.skipBlank(); p.more() && !p.accept(")") && !p.accept("}"); p.skipBlank() {
		start := p.pos
		switch {
		case p.accept("||"):
			p.perhaps(p.pipeline)
		case p.accept(";"), p.accept("\n"), p.accept("&&"):
		default:
			output = append(output, p.pipeline()...)
		}
		p.pos = max(p.pos, start+1)
	}
	return p.pay(output...)
}

func (p *powershell) perhaps(read func() []word.Word) []word.Word {
	p.out.branches++
	defer func() { p.out.branches-- }()
	return read()
}

// skipBlank passes blanks, comments and continued lines.
func (p *powershell) skipBlank() {
	for p.more() {
		switch {
		case isBlank(p.peek()):
			p.pos++
		case p.accept("`\n"), p.accept("`\r\n"):
		case p.accept("<#"):
			p.pos = after(p.code.Text, p.pos, "#>")
		case p.peek() == '#':
			p.pos = lineEnd(p.code.Text, p.pos)
		default:
			return
		}
	}
}

func (p *powershell) skipLines() {
	for p.skipBlank(); p.accept("\n"); {
		p.skipBlank()
	}
}

func (p *powershell) atEnd() bool {
	p.skipBlank()
	return !p.more() || strings.IndexByte(";\n|)}&", p.peek()) >= 0
}

func (p *powershell) pipeline() []word.Word {
	p.recursed = false
	output := p.element(nil)
	for p.skipBlank(); p.peek() == '|' && byteAt(p.code.Text, p.pos+1) != '|' && p.more(); p.skipBlank() {
		p.pos++
		p.skipLines()
		if len(output) == 0 {
			output = []word.Word{word.Unknown(0)}
		}
		output = p.element(output)
	}
	return output
}

func (p *powershell) element(input []word.Word) []word.Word {
	p.skipBlank()
	start := p.pos
	switch c := p.peek(); {
	case c == '&' || c == '.' && isBlank(byteAt(p.code.Text, p.pos+1)):
		p.pos++
		if p.skipBlank(); p.accept("{") {
			return p.statements()
		}
	case strings.IndexByte(`$(["'@{!-,`, c) >= 0 || isDigit(c):
		return p.expression()
	}
	if p.atEnd() {
		return nil
	}
	name := word.Concat(p.argument()...)
	if output, ok := p.keyword(word.Lower(name.Text)); ok {
		return output
	}
	return p.command(start, name, input)
}

func (p *powershell) keyword(name string) (output []word.Word, ok bool) {
	switch name {
	case "return", "throw", "exit":
		if p.out.enter(p.pos) {
			defer p.out.leave()
			return p.pipeline(), true
		}
	case "try", "finally", "do", "begin", "process", "end":
		p.header()
		return p.statements(), true
	case "if", "elseif", "else", "while", "for", "switch", "catch", "trap":
		p.header()
		return p.perhaps(p.statements), true
	case "function", "filter":
		p.skipBlank()
		function := word.Lower(word.Concat(p.argument()...).Text)
		p.header()
		start := p.pos
		p.perhaps(p.statements)
		p.functions[function] = p.code.Text[min(start, len(p.code.Text)):min(p.pos, len(p.code.Text))]
	case "foreach":
		if p.skipBlank(); !p.accept("(") {
			return nil, false
		}
		p.skipBlank()
		variable := p.variableName()
		p.skipBlank()
		p.pos = nameEnd(p.code.Text, p.pos) // in
		p.variables[variable] = p.statements()
		p.header()
		return p.statements(), true
	default:
		return nil, false
	}
	return nil, true
}

// header reads what stands before a block, and the brace that opens it.
func (p *powershell) header() {
	for p.skipLines(); !p.atEnd() && !p.accept("{"); p.skipLines() {
		p.argument()
	}
}

// arguments reads the rest of a command, with the names of a cmdlet's parameters spelled out.
func (p *powershell) arguments(cmdlet string) (args []word.Word) {
	for !p.atEnd() {
		start := p.pos
		switch {
		case p.accept(","), p.redirection():
		case p.peek() == '{' && (cmdlet == "foreach-object" || cmdlet == "invoke-command"):
			p.pos++
			args = append(args, p.statements()...)
		case strings.Contains(cmdlet, "-") && p.dash():
			args = append(args, p.parameter(cmdlet)...)
		default:
			for _, arg := range p.argument() {
				args = append(args, windowsOperand(arg))
			}
		}
		p.pos = max(p.pos, start+1)
	}
	return args
}

// dash takes the dash that starts a parameter, which may be a typographic one.
func (p *powershell) dash() bool {
	start := p.pos
	if (p.accept("-") || p.accept("–") || p.accept("—")) && isLetter(p.peek()) {
		return true
	}
	p.pos = start
	return false
}

func (p *powershell) parameter(cmdlet string) []word.Word {
	end := nameEnd(p.code.Text, p.pos)
	name := word.Lower(p.code.Text[p.pos:end])
	p.pos = end
	if cmdlet == "remove-item" && (name == "rf" || name == "fr") {
		return []word.Word{literal("-recurse"), literal("-force")}
	}
	args := []word.Word{literal("-" + fullParameter(cmdlet, name))}
	if !p.accept(":") || p.atEnd() {
		return args
	}
	switch setting := p.argument(); word.Concat(setting...).Text {
	case "$false":
		return nil
	case "$true":
		return args
	default:
		return append(args, setting...)
	}
}

func (p *powershell) redirection() bool {
	start, kind := p.pos, WriteFile
	if (isDigit(p.peek()) || p.peek() == '*') && byteAt(p.code.Text, p.pos+1) == '>' {
		p.pos++
	}
	if !p.accept(">") {
		return false
	}
	if p.accept(">") {
		kind = AppendFile
	}
	if p.accept("&") {
		p.pos = nameEnd(p.code.Text, p.pos)
	} else if !p.atEnd() {
		p.redirect(start, kind, word.Concat(p.argument()...))
	}
	return true
}
