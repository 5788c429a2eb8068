package inline

import "strings"

// quoting says how the inside of a string is read.
type quoting struct {
	open   byte   // a bracket that nests, or 0
	closer string // "" runs to the end of the source
	raw    bool   // backslashes stay
	plain  bool   // only the backslash and the delimiters can be escaped
	fills  bool   // expressions are filled in
	line   bool   // a line feed ends it
	given  string // the builtin that the text is given to
}

// The builtins that stand behind syntax.
const (
	backticks = "`"
	wordList  = "%w"
	pattern   = "//"
)

func (l *lexer) quoted(c byte) bool {
	closer := l.src[l.pos : l.pos+1]
	interpolates := l.syntax == Ruby || l.syntax == Perl || l.syntax == PHP
	switch {
	case (c == '"' || c == '\'') && l.syntax == Python:
		l.pythonString("")
	case c == '"' || c == '\'':
		l.text(1, quoting{closer: closer, fills: interpolates && c == '"', plain: interpolates && c == '\'', line: !interpolates})
	case c == '`' && l.syntax == JavaScript:
		l.text(1, quoting{closer: closer, fills: true})
	case c == '`' && interpolates:
		l.text(1, quoting{closer: closer, fills: true, given: backticks})
	case c == '/' && l.syntax != Python && l.syntax != PHP && l.wantsOperand():
		return l.pattern()
	case interpolates:
		return c == '<' && (l.heredoc() || l.perlAngles()) || l.syntax == Ruby && l.rubyQuote(c)
	default:
		return false
	}
	return true
}

func (l *lexer) pythonString(prefix string) {
	q := quoting{closer: l.src[l.pos : l.pos+1], raw: strings.Contains(prefix, "r"), fills: strings.ContainsAny(prefix, "ft"), line: true}
	if l.at(`"""`) || l.at(`'''`) {
		q.closer, q.line = l.src[l.pos:l.pos+3], false
	}
	l.text(len(q.closer), q)
}

// text reads a string whose opening delimiter is skip bytes long.
func (l *lexer) text(skip int, q quoting) {
	wrapped := q.fills || q.given != ""
	if wrapped {
		l.push(tTemplate, q.given, l.pos)
	}
	start := min(l.pos+skip, len(l.src))
	i, nesting := start, 0
	for i < len(l.src) && !l.out.gaveUp {
		c := l.src[i]
		if q.closer != "" && c == q.closer[0] && strings.HasPrefix(l.src[i:], q.closer) {
			if nesting--; nesting < 0 {
				break
			}
		} else if c == '\n' && q.line {
			break
		}
		switch {
		case c == '\\' && (l.syntax != Python || byteAt(l.src, i+1) != '{'):
			i++
		case c == q.open && c != 0:
			nesting++
		case !q.fills:
		case l.syntax == Python && (c == '{' || c == '}') && byteAt(l.src, i+1) == c:
			l.push(tText, l.decode(l.src[start:i+1], q), i+2)
			start = i + 2
			i++
		case l.startsFilling(i):
			l.push(tText, l.decode(l.src[start:i], q), i)
			l.filling()
			start, i = l.pos, l.pos-1
		}
		i++
	}
	i = min(i, len(l.src))
	l.push(tText, l.decode(l.src[start:i], q), i)
	if l.at(q.closer) {
		l.pos += len(q.closer)
	}
	if wrapped {
		l.push(tClose, "", l.pos)
	}
}

func (l *lexer) decode(text string, q quoting) string {
	if q.raw || strings.IndexByte(text, '\\') < 0 {
		return text
	}
	if !q.plain {
		return unescape(text, l.syntax == Python || l.syntax == PHP)
	}
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if next := byteAt(text, i+1); text[i] == '\\' && next != 0 && (next == '\\' || next == byteAt(q.closer, 0)) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

func (l *lexer) startsFilling(i int) bool {
	c, next := l.src[i], byteAt(l.src, i+1)
	switch l.syntax {
	case Python:
		return c == '{'
	case JavaScript:
		return c == '$' && next == '{'
	case Ruby:
		return c == '#' && next == '{'
	case Perl:
		return (c == '$' || c == '@') && (next == '{' || isNameByte(next))
	default:
		return c == '$' && (next == '{' || isNameByte(next) && !isDigit(next)) || c == '{' && next == '$'
	}
}

// filling reads an expression inside a string, and puts it in brackets.
func (l *lexer) filling() {
	if !l.out.enter(l.pos) {
		return
	}
	defer l.out.leave()
	outer := len(l.brackets)
	l.brackets = append(l.brackets, false)
	l.push(tSign, "(", l.pos)
	sigil, brace := l.src[l.pos], l.pos
	if sigil != '{' {
		brace++
	}
	end := nameEnd(l.src, brace+1)
	switch {
	case l.src[brace] != '{':
		l.filledVariable()
	case (l.syntax == Perl || l.syntax == PHP) && sigil != '{' && byteAt(l.src, end) == '}':
		l.push(tName, string(sigil)+l.src[brace+1:end], end+1)
	case l.syntax == Python:
		l.pos++
		l.code("}:")
		l.formatSpecification()
	default:
		l.pos = brace + 1
		l.code("}")
		l.pos = min(l.pos+1, len(l.src))
	}
	l.brackets, l.fresh = l.brackets[:min(outer, len(l.brackets))], false
	l.push(tSign, ")", l.pos)
}

// formatSpecification passes what follows the colon in {value:>{width}}.
func (l *lexer) formatSpecification() {
	for l.pos < len(l.src) && l.src[l.pos] != '}' && !l.out.gaveUp {
		if l.src[l.pos] == '{' {
			l.push(tSign, ";", l.pos)
			l.filling()
		} else {
			l.pos++
		}
	}
	l.pos = min(l.pos+1, len(l.src))
}

// filledVariable reads $name, with one plain subscript.
func (l *lexer) filledVariable() {
	end := nameEnd(l.src, l.pos+1)
	l.push(tName, l.src[l.pos:end], end)
	open := byteAt(l.src, end)
	if open != '[' && (open != '{' || l.syntax != Perl) {
		return
	}
	start := end + 1
	if c := byteAt(l.src, start); c == '\'' || c == '$' {
		start++
	}
	end = nameEnd(l.src, start)
	key, kind := l.src[start:end], tText
	if l.src[start-1] == '$' {
		key, kind = l.src[start-1:end], tName
	} else if byteAt(l.src, end) == '\'' {
		end++
	}
	if closer := closerOf(open); byteAt(l.src, end) == closer[0] {
		l.push(tSign, string(open), l.pos)
		l.push(kind, key, end)
		l.push(tSign, closer, end+1)
	}
}

func closerOf(open byte) string {
	if i := strings.IndexByte("([{<", open); i >= 0 {
		return ")]}>"[i : i+1]
	}
	return string([]byte{open})
}

// pattern reads a regular expression between slashes.
func (l *lexer) pattern() bool {
	if l.pos < l.noPatternTill {
		return false
	}
	if l.syntax == Ruby || l.syntax == Perl {
		l.text(1, quoting{closer: "/", fills: true, given: pattern})
		l.pos = nameEnd(l.src, l.pos)
		return true
	}
	i, inClass := l.pos+1, false
	for ; i < len(l.src) && l.src[i] != '\n'; i++ {
		switch c := l.src[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			l.push(tTemplate, pattern, l.pos)
			l.push(tClose, "", nameEnd(l.src, i+1))
			return true
		}
	}
	l.noPatternTill = i
	return false
}
