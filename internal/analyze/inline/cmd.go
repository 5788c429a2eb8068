package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// cmdReader reads the language of cmd.exe.
type cmdReader struct {
	windows
	open int // how many parentheses are open
}

func readCmd(out *report, code word.Word) {
	r := cmdReader{windows: windows{out: out, code: code, variables: map[string][]word.Word{}}}
	// cmd /c takes off the quotes around a whole line.
	if line := code.Text; strings.HasPrefix(line, `"`) && strings.HasSuffix(line, `"`) && len(line) > 1 &&
		(strings.Count(line, `"`) == 2 && !hasDrive(line[1:]) || line[1] == '"') {
		r.code.Text = " " + line[1:len(line)-1]
	}
	r.commands()
}

func (r *cmdReader) commands() {
	for r.more() && (r.peek() != ')' || r.open == 0) {
		switch {
		case r.accept("||"):
			r.perhaps()
		case r.accept("&"), r.accept("|"), r.accept("\n"), r.accept(")"):
		default:
			r.command()
		}
	}
}

func (r *cmdReader) perhaps() {
	r.out.branches++
	r.command()
	r.out.branches--
}

func (r *cmdReader) skipSeparators() {
	for r.more() && (isBlank(r.peek()) || strings.IndexByte("@,;", r.peek()) >= 0) {
		r.pos++
	}
}

func (r *cmdReader) atEnd() bool {
	r.pos = skipBlanks(r.code.Text, r.pos)
	return !r.more() || strings.IndexByte("&|\n", r.peek()) >= 0 || r.peek() == ')' && r.open > 0
}

func (r *cmdReader) command() {
	if !r.out.enter(r.pos) {
		return
	}
	defer r.out.leave()
	if r.skipSeparators(); r.accept("(") {
		r.open++
		r.commands()
		r.open--
		r.accept(")")
		return
	}
	for r.redirection() {
		r.skipSeparators()
	}
	if r.atEnd() {
		return
	}
	start := r.pos
	switch name := r.argument("/,;=("); {
	case word.Lower(name.Text) == "rem" || strings.HasPrefix(name.Text, ":"):
		r.pos = lineEnd(r.code.Text, r.pos)
	case r.pos == start:
		r.pos++
	case strings.ContainsAny(name.Text, " &|") && r.code.Text[start] != '"' && !hasDrive(name.Text): // a variable that holds a command
		r.within(start, word.Join(append([]word.Word{name}, r.arguments("")...), " "), r.commands)
	default:
		r.named(start, name.With(windowsProgram(name.Text)))
	}
}

func (r *cmdReader) named(start int, name word.Word) {
	switch name.Text {
	case "if":
		r.condition()
		r.perhaps()
	case "else":
		r.perhaps()
	case "for":
		r.loop()
	case "call":
		r.command()
	case "start":
		r.skipStartOptions()
		r.command()
	case "set":
		assignment := word.Join(r.arguments(""), " ")
		if variable, content, ok := strings.Cut(assignment.Text, "="); ok {
			r.variables[word.Lower(variable)] = []word.Word{assignment.With(content)}
		}
	default:
		r.exec(start, append([]word.Word{name}, r.arguments(name.Text)...))
	}
}

func (r *cmdReader) skipStartOptions() {
	for titled := false; !r.atEnd() && (r.peek() == '/' || r.peek() == '"' && !titled); {
		titled = titled || r.peek() == '"'
		r.argument("")
	}
}

func (r *cmdReader) condition() {
	for !r.atEnd() {
		start := r.pos
		switch test := word.Lower(r.argument("").Text); {
		case r.pos == start:
			return
		case test == "/i" || test == "not" || listed(" exist defined errorlevel equ neq lss leq gtr geq ", test), strings.HasSuffix(test, "==") && r.code.Text[r.pos-1] == '=':
		case r.atEnd() || strings.Contains(test, "==") || !r.atComparison():
			return
		}
	}
}

func (r *cmdReader) atComparison() bool {
	rest := r.code.Text[r.pos:]
	return strings.HasPrefix(rest, "==") || listed(" equ neq lss leq gtr geq ", word.Lower(rest[:nameEnd(rest, 0)]))
}

// loop reads: for [options] %x in (set) do command.
func (r *cmdReader) loop() {
	variable, root := "", ""
	for !r.atEnd() && r.peek() != '(' {
		start := r.pos
		option := r.argument("(")
		if r.pos = max(r.pos, start+1); r.code.Text[start] == '%' && r.pos-start <= 3 {
			variable = "%" + r.code.Text[r.pos-1:r.pos]
		} else if hasDrive(option.Text) {
			root = strings.TrimSuffix(option.Text, `\`) + `\`
		}
	}
	r.accept("(")
	r.open++
	start, items := r.pos, r.arguments("")
	r.open--
	r.accept(")")
	if set := word.Join(items, " "); len(set.Text) > 2 && (set.Text[0] == '\'' || set.Text[0] == '`') {
		r.within(start, set.With(set.Text[1:len(set.Text)-1]), r.commands)
		items = []word.Word{word.Unknown(0)}
	}
	if !r.atEnd() {
		r.argument("(") // do
	}
	body := r.pos
	for i, item := range items {
		r.variables[variable], r.pos = r.pay(item.With(root+item.Text)), body
		if r.command(); i > 0 && !r.out.spend(4*(r.pos-body)) {
			r.out.giveUp(body, tooComplex)
		}
	}
}

// arguments reads the rest of a command. Switches come out in lower case, and apart.
func (r *cmdReader) arguments(program string) (args []word.Word) {
	stops := ""
	if listed(" del erase rd rmdir ", program) {
		stops = ",;"
	}
	for !r.atEnd() {
		if r.redirection() {
			continue
		}
		start := r.pos
		switch arg := r.argument(stops); {
		case r.pos == start:
			r.pos++
		case program == "":
			args = append(args, arg.With(strings.ReplaceAll(arg.Text, "*", word.Star)))
		case stops != "" && strings.HasPrefix(arg.Text, "/") && (len(arg.Text) == 2 || byteAt(arg.Text, 2) == '/' && byteAt(arg.Text, 4) <= '/'):
			for option := range strings.SplitSeq(word.Lower(arg.Text[1:]), "/") {
				args = append(args, literal("/"+option))
			}
		case strings.HasPrefix(arg.Text, "/") && nameEnd(arg.Text, 1) == len(arg.Text):
			args = append(args, arg.With(word.Lower(arg.Text)))
		default:
			args = append(args, windowsOperand(arg))
		}
	}
	return args
}

func (r *cmdReader) redirection() bool {
	start := r.pos
	if isDigit(r.peek()) && byteAt(r.code.Text, r.pos+1) == '>' {
		r.pos++
	}
	var kind Kind
	switch {
	case r.accept(">&"):
		r.pos = nameEnd(r.code.Text, r.pos)
		return true
	case r.accept(">>"):
		kind = AppendFile
	case r.accept(">"):
		kind = WriteFile
	case r.accept("<"):
		kind = ReadFile
	default:
		return false
	}
	if !r.atEnd() {
		r.redirect(start, kind, r.argument(""))
	}
	return true
}

// argument reads up to a blank, an operator or one of stops, outside quotes.
func (r *cmdReader) argument(stops string) word.Word {
	var arg strings.Builder
	var origin word.Origin
	for quoted := false; r.more() && r.peek() != '\n'; {
		switch c := r.peek(); {
		case c == '"':
			quoted = !quoted
			r.pos++
		case c == '%' || c == '!':
			filled := r.variable(c)
			arg.WriteString(filled.Text)
			origin |= filled.Origin
		case !quoted && (isBlank(c) || strings.IndexByte("&|<>", c) >= 0 || strings.IndexByte(stops, c) >= 0 || c == ')' && r.open > 0):
			return word.Word{Text: arg.String(), Origin: origin | part(r.code, arg.String()).Origin}
		case !quoted && (r.accept("^\r\n") || r.accept("^\n")):
		default:
			if !quoted && c == '^' && r.pos+1 < len(r.code.Text) {
				r.pos++
			}
			arg.WriteByte(r.peek())
			r.pos++
		}
	}
	return word.Word{Text: arg.String(), Origin: origin | part(r.code, arg.String()).Origin}
}

// variable reads %name%, !name!, %1 or a loop's %x, or else just the sign.
func (r *cmdReader) variable(sign byte) word.Word {
	src, start := r.code.Text, r.pos+1
	end := nameEnd(src, start)
	if byteAt(src, end) == ':' { // a part of the value, or a replacement in it
		if n := strings.IndexByte(src[end:min(end+longestName, len(src))], sign); n > 0 && r.variables["%"+src[start:end]] == nil {
			r.pos = end + n + 1
			return word.Unknown(0)
		}
	}
	if end > start && byteAt(src, end) == sign {
		r.pos = end + 1
		if set, ok := r.variables[word.Lower(src[start:end])]; ok {
			return word.Concat(r.pay(set...)...)
		}
		return windowsEnvironment(word.Lower(src[start:end]))
	}
	for start < len(src) && start < r.pos+3 && (src[start] == '%' || src[start] == '~') {
		start++
	}
	if sign == '%' && start < len(src) {
		if set, ok := r.variables["%"+src[start:start+1]]; ok {
			r.pos = start + 1
			return word.Concat(r.pay(set...)...)
		} else if isDigit(src[start]) || src[start] == '*' || src[start-1] == '~' {
			r.pos = max(start+1, nameEnd(src, start))
			return word.Unknown(0)
		}
	}
	r.pos++
	return literal(src[r.pos-1 : r.pos])
}
