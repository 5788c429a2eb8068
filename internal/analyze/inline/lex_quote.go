package inline

import "strings"

// delimited reads a string whose delimiter the author chose, at index i.
func (l *lexer) delimited(i int, q quoting) {
	open := l.src[i]
	if q.closer = closerOf(open); q.closer[0] != open {
		q.open = open
	}
	l.text(i+1-l.pos, q)
}

// rubyQuote reads the literals that start with % or ?.
func (l *lexer) rubyQuote(c byte) bool {
	if c != '%' && c != '?' || !l.wantsOperand() {
		return false
	}
	i := l.pos + 1
	form := byteAt(l.src, i)
	if c == '?' {
		if form == 0 || strings.IndexByte("'\"`#/", form) < 0 {
			return false
		}
		l.push(tText, l.src[i:i+1], i+1)
		return true
	}
	if isLetter(form) {
		i++
	}
	if open := byteAt(l.src, i); open == 0 || open == '=' || isNameByte(open) || isSpace(open) {
		return false
	}
	switch form {
	case 'q', 's':
		l.delimited(i, quoting{plain: true})
	case 'w', 'i', 'W', 'I':
		l.delimited(i, quoting{fills: form < 'a', given: wordList})
	case 'x':
		l.delimited(i, quoting{fills: true, given: backticks})
	case 'r':
		l.delimited(i, quoting{fills: true, given: pattern})
	default:
		l.delimited(i, quoting{fills: true})
	}
	return true
}

// perlQuote reads q, qq, qw, qx and the pattern operators, whose name ends at end.
func (l *lexer) perlQuote(name string, end int) bool {
	if name == "__END__" || name == "__DATA__" {
		l.pos = len(l.src)
		return true
	}
	if !listed(" q qq qw qx m qr s tr y ", name) || l.last().among(" -> sub ") || l.last().is("-") && !l.spaced {
		return false
	}
	i := skipBlanks(l.src, end)
	open := byteAt(l.src, i)
	if open == 0 || isNameByte(open) || strings.IndexByte("\n;)}", open) >= 0 || open == '#' && i > end || strings.HasPrefix(l.src[i:], "=>") {
		return false
	}
	switch name {
	case "q":
		l.delimited(i, quoting{plain: true})
	case "qq":
		l.delimited(i, quoting{fills: true})
	case "qw":
		l.delimited(i, quoting{plain: true, given: wordList})
	case "qx":
		l.delimited(i, quoting{fills: open != '\'', given: backticks})
	default:
		l.delimited(i, quoting{raw: true, given: pattern})
		if name != "m" && name != "qr" {
			l.replacement(open, name == "s")
		}
		l.pos = nameEnd(l.src, l.pos)
	}
	return true
}

// replacement reads the second half of s/// or tr///. It is code under the e flag.
func (l *lexer) replacement(open byte, substitutes bool) {
	i := l.pos - 1
	if closerOf(open)[0] != open {
		for i++; isSpace(byteAt(l.src, i)); {
			i++
		}
	}
	if i >= len(l.src) || l.out.gaveUp {
		return
	}
	l.push(tSign, "=~", i)
	l.delimited(i, quoting{plain: true, given: pattern})
	if !substitutes {
		return
	}
	template, text := &l.tokens[len(l.tokens)-3], &l.tokens[len(l.tokens)-2]
	if strings.Contains(l.src[l.pos:nameEnd(l.src, l.pos)], "e") {
		template.text = "eval"
	} else if strings.Contains(text.text, "@{") || strings.Contains(text.text, "${\\") {
		template.text, text.text = "eval", "qq\x01"+text.text+"\x01"
	}
}

// perlAngles reads <HANDLE> and <*.glob>.
func (l *lexer) perlAngles() bool {
	if l.syntax != Perl || !l.wantsOperand() {
		return false
	}
	end := nameEnd(l.src, l.pos+2)
	switch {
	case l.at("<>"):
		l.push(tName, "STDIN", l.pos+2)
	case byteAt(l.src, end) == '>' && !l.at("<*"):
		l.push(tName, l.src[l.pos+1:end], end+1)
	default:
		l.delimited(l.pos, quoting{fills: true, line: true, given: "glob"})
	}
	return true
}

// heredoc reads the body that <<NAME announces, then goes on with the line.
func (l *lexer) heredoc() bool {
	name, quote, end := l.heredocName()
	if name == "" {
		return false
	}
	if l.heredocLine < l.pos || l.heredocEnd == 0 {
		l.heredocLine = lineEnd(l.src, end)
		l.heredocEnd = min(l.heredocLine+1, len(l.src))
	}
	line, start := l.heredocLine, min(l.heredocEnd, len(l.src))
	stop, resume := l.terminator(start, name)
	q := quoting{fills: quote != '\'', raw: quote == '\''}
	if quote == '`' {
		q.given = backticks
	}
	if !l.out.spend(stop - start) {
		l.out.giveUp(l.pos, tooComplex)
	}
	whole := l.src
	l.src, l.pos = whole[:stop], start
	l.text(0, q)
	l.src, l.pos, l.heredocLine, l.heredocEnd = whole, end, line, resume
	return true
}

func (l *lexer) heredocName() (name string, quote byte, end int) {
	i := l.pos + 2
	switch c := byteAt(l.src, i); {
	case !l.at("<<"), l.syntax == PHP && c != '<':
		return "", 0, 0
	case l.syntax == PHP:
		i = skipBlanks(l.src, i+1)
	case !l.wantsOperand() && (!l.spaced || l.syntax == Ruby):
		return "", 0, 0
	case c == '~' || c == '-':
		i++
	case c == ' ' && l.syntax == Perl && strings.IndexByte(`"'`, byteAt(l.src, i+1)) >= 0:
		i++
	}
	if c := byteAt(l.src, i); c == '"' || c == '\'' || c == '`' {
		name, _, closed := strings.Cut(l.src[i+1:min(i+longestName, len(l.src))], l.src[i:i+1])
		if !closed || strings.Contains(name, "\n") {
			return "", 0, 0
		}
		return name, c, i + len(name) + 2
	} else if !isNameByte(c) || isDigit(c) {
		return "", 0, 0
	}
	end = nameEnd(l.src, i)
	return l.src[i:end], 0, end
}

// terminator finds where a heredoc's body stops and where code resumes.
func (l *lexer) terminator(start int, name string) (stop, resume int) {
	for start < len(l.src) {
		first, end := skipBlanks(l.src, start), lineEnd(l.src, start)
		if last := first + len(name); strings.HasPrefix(l.src[first:], name) && !isNameByte(byteAt(l.src, last)) {
			if l.syntax == PHP {
				return start, last
			} else if skipBlanks(l.src, last) == end {
				return start, min(end+1, len(l.src))
			}
		}
		start = end + 1
	}
	return len(l.src), len(l.src)
}
