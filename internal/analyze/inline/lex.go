package inline

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/herma-guard/herma/internal/analyze/word"
)

type tokenKind uint8

const (
	tEnd      tokenKind = iota
	tName               // with its sigil, if it has one
	tNumber             // as written
	tText               // a string, with its escapes decoded
	tSign               // an operator or a bracket
	tHole               // code that the shell put in
	tTemplate           // opens a run of texts and bracketed expressions; text names the builtin that gets the result
	tClose              // closes a template
)

type token struct {
	text   string
	pos    int32
	indent int32
	kind   tokenKind
	fresh  bool // first on its logical line
	spaced bool
}

func (t token) is(text string) bool { return (t.kind == tSign || t.kind == tName) && t.text == text }

// among reports whether t is one of the words of a list that starts and ends with a space.
func (t token) among(list string) bool {
	return (t.kind == tSign || t.kind == tName) && listed(list, t.text)
}

func listed(list, item string) bool {
	for i := 1; item != "" && i+len(item) < len(list); i++ {
		if list[i] == item[0] && list[i-1] == ' ' && list[i+len(item)] == ' ' && list[i:i+len(item)] == item {
			return true
		}
	}
	return false
}

// lexer cuts any of the scripting languages into tokens.
type lexer struct {
	out    *report
	syntax Language
	src    string
	pos    int
	tokens []token

	brackets      []bool // for each open bracket, whether it holds the condition of a statement
	afterHead     bool   // the last closing bracket ended such a condition
	fresh, spaced bool
	lineStart     int
	heredocLine   int // where the line that started a heredoc ends
	heredocEnd    int // where the code goes on after that line
	noPatternTill int // a search for the end of a pattern failed here
}

func tokenise(out *report, syntax Language, src string) []token {
	l := lexer{out: out, syntax: syntax, src: src, fresh: true, tokens: make([]token, 0, len(src)/5+8)}
	if syntax == PHP && strings.HasPrefix(strings.TrimSpace(src), "<") || strings.HasPrefix(src, "#!") && syntax == PHP {
		l.skipMarkup()
	} else if strings.HasPrefix(src, "#!") {
		l.pos = lineEnd(src, 0)
	}
	l.code("")
	return l.tokens
}

// code reads tokens up to one of the stop characters outside brackets.
func (l *lexer) code(stops string) {
	outer := len(l.brackets)
	for l.pos < len(l.src) && !l.out.gaveUp {
		switch c := l.src[l.pos]; {
		case isBlank(c):
			l.pos++
			l.spaced = true
		case c == '\n':
			l.newline()
		case stops != "" && len(l.brackets) <= outer && strings.IndexByte(stops, c) >= 0:
			return
		case c == '\\' && isSpace(byteAt(l.src, l.pos+1)):
			l.pos = min(skipBlanks(l.src, l.pos+1), len(l.src))
			if byteAt(l.src, l.pos) == '\n' {
				l.pos++
			}
		case isDigit(c):
			l.number()
		case isNameByte(c):
			l.name(l.pos)
		case isMark(c):
			l.push(tHole, "", l.pos+1)
		case l.comment(c), l.quoted(c), l.variable(c):
		default:
			l.sign(c)
		}
	}
}

func (l *lexer) newline() {
	if l.pos == l.heredocLine && l.heredocEnd > l.pos {
		l.pos = min(l.heredocEnd, len(l.src))
	} else {
		l.pos++
	}
	l.lineStart, l.spaced = l.pos, true
	l.fresh = l.fresh || l.syntax != Python || len(l.brackets) == 0
}

func (l *lexer) push(kind tokenKind, text string, end int) {
	l.tokens = append(l.tokens, token{text, int32(l.pos), int32(l.pos - l.lineStart), kind, l.fresh, l.spaced})
	l.pos, l.fresh, l.spaced = min(end, len(l.src)), false, false
}

func (l *lexer) last() token {
	if len(l.tokens) == 0 {
		return token{}
	}
	return l.tokens[len(l.tokens)-1]
}

func (l *lexer) at(prefix string) bool { return strings.HasPrefix(l.src[l.pos:], prefix) }

func (l *lexer) number() {
	end := nameEnd(l.src, l.pos)
	if byteAt(l.src, end) == '.' && isDigit(byteAt(l.src, end+1)) {
		end = nameEnd(l.src, end+1)
	}
	l.push(tNumber, l.src[l.pos:end], end)
}

// name reads a name whose letters start at from, after any sigil.
func (l *lexer) name(from int) {
	end := nameEnd(l.src, from)
	for l.syntax == Perl && strings.HasPrefix(l.src[end:], "::") || l.syntax == JavaScript && byteAt(l.src, end) == '$' {
		if end++; l.syntax == Perl {
			end++
		}
		end = nameEnd(l.src, end)
	}
	text := l.src[l.pos:end]
	switch next := byteAt(l.src, end); {
	case l.syntax == Python && (next == '"' || next == '\'') && len(text) <= 2 && strings.Trim(text, "rRbBuUfFtT") == "":
		l.pos = end
		l.pythonString(word.Lower(text))
		return
	case l.syntax == Python:
		text = pythonName(text)
	case l.syntax == JavaScript && next == '\\':
		end, text = l.escapedName(end)
	case l.syntax == Ruby && (next == '?' || next == '!') && byteAt(l.src, end+1) != '=':
		end++
		text = l.src[l.pos:end]
	case l.syntax == PHP && from == l.pos:
		text = word.Lower(text)
	case l.syntax == Perl && l.perlQuote(text, end):
		return
	}
	l.push(tName, text, end)
}

// pythonName folds look-alike letters as Python does.
func pythonName(name string) string {
	for i := range len(name) {
		if name[i] >= 0x80 {
			return norm.NFKC.String(name)
		}
	}
	return name
}

// escapedName reads a JavaScript name that spells letters as \u escapes.
func (l *lexer) escapedName(end int) (int, string) {
	for byteAt(l.src, end) == '\\' && byteAt(l.src, end+1) == 'u' {
		_, size := numericEscape(l.src[end+1:])
		end = nameEnd(l.src, end+1+size)
	}
	return end, unescape(l.src[l.pos:end], false)
}

func (l *lexer) variable(c byte) bool {
	next := byteAt(l.src, l.pos+1)
	switch {
	case l.syntax == JavaScript && (c == '$' || c == '#'):
		l.name(l.pos + 1)
	case l.syntax == JavaScript && c == '\\' && next == 'u':
		l.name(l.pos)
	case l.syntax == Python || l.syntax == JavaScript || l.syntax == Awk:
		return false
	case (c == '$' || c == '@' && l.syntax != PHP || c == '%' && l.syntax == Perl && l.wantsOperand()) && isNameByte(next):
		l.name(l.pos + 1)
	case c == '$' && l.syntax != PHP && next != 0 && strings.IndexByte("#'\"`/\\,;.!?@&|<>:", next) >= 0:
		l.push(tName, l.src[l.pos:l.pos+2], l.pos+2)
	case c == ':' && l.syntax == Ruby && isLetter(next) && (l.spaced || l.wantsOperand()):
		end := nameEnd(l.src, l.pos+1)
		l.push(tText, l.src[l.pos+1:end], end)
	default:
		return false
	}
	return true
}

func (l *lexer) comment(c byte) bool {
	slashes := l.syntax == JavaScript || l.syntax == PHP
	switch {
	case c == '#' && l.syntax != JavaScript, c == '/' && slashes && l.at("//"):
		l.skipLine()
	case c == '/' && slashes && l.at("/*"):
		l.pos = after(l.src, l.pos+2, "*/")
	case c == '?' && l.syntax == PHP && l.at("?>"):
		l.push(tSign, ";", l.pos+2)
		l.skipMarkup()
	case c == '=' && l.pos == l.lineStart && l.syntax == Ruby && l.at("=begin"):
		l.pos = after(l.src, l.pos, "\n=end")
	case c == '=' && l.pos == l.lineStart && l.syntax == Perl && isLetter(byteAt(l.src, l.pos+1)) && l.wantsOperand():
		l.pos = after(l.src, l.pos, "\n=cut")
	default:
		return false
	}
	return true
}

// skipLine passes a comment, which some languages end before the line feed.
func (l *lexer) skipLine() {
	for ; l.pos < len(l.src) && l.src[l.pos] != '\n'; l.pos++ {
		switch c := l.src[l.pos]; {
		case c == '\r' && (l.syntax == Python || l.syntax == JavaScript || l.syntax == PHP) && byteAt(l.src, l.pos+1) != '\n':
			l.newline()
			return
		case c == '?' && l.syntax == PHP && l.at("?>"):
			return
		case c == 0xe2 && l.syntax == JavaScript && (l.at("\u2028") || l.at("\u2029")):
			l.pos += 2
			l.newline()
			return
		}
	}
}

func (l *lexer) skipMarkup() {
	l.pos = after(l.src, l.pos, "<?")
	if word.Lower(l.src[l.pos:min(l.pos+3, len(l.src))]) == "php" {
		l.pos += 3
	}
}

func (l *lexer) sign(c byte) {
	size := 1
	switch c {
	case '(', '[', '{':
		l.brackets = append(l.brackets, c == '(' && l.last().among(" if while for "))
	case ')', ']', '}':
		if n := len(l.brackets) - 1; n >= 0 {
			l.afterHead, l.brackets = l.brackets[n], l.brackets[:n]
		}
	case ',', ';':
	default:
		rest := l.src[l.pos:]
		if len(rest) > 2 && listed(" === !== ... ||= &&= ??= <=> ?-> ", rest[:3]) {
			size = 3
		} else if len(rest) > 1 && l.isPair(rest[:2]) {
			size = 2
		}
	}
	l.push(tSign, l.src[l.pos:l.pos+size], l.pos+size)
}

func (l *lexer) isPair(sign string) bool {
	switch sign {
	case "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "&&", "||", "<<", ">>", "**", "->", "=>", "//":
		return true
	case ":=":
		return l.syntax == Python
	case "++", "--", "::", ".=", "..", "=~", "!~", "??", "?.", "&.", "|&":
		return l.syntax != Python
	}
	return false
}

// wantsOperand reports whether a value, not an operator, comes next.
func (l *lexer) wantsOperand() bool {
	switch last := l.last(); {
	case last.kind == tEnd, l.fresh && (l.syntax == Ruby || l.syntax == Awk):
		return true
	case last.is(")"):
		return l.afterHead && l.syntax == JavaScript
	case last.is("}"):
		return l.fresh || l.syntax == Awk
	case last.kind == tSign:
		return !last.among(" ] ++ -- ")
	case last.kind != tName:
		return false
	case last.among(" return typeof case in of if unless while until and or not when else elsif do then split grep void print "):
		return len(l.tokens) < 2 || !l.tokens[len(l.tokens)-2].is(".") || l.syntax == Perl
	default:
		return (l.syntax == Ruby || l.syntax == Perl) && isLetter(last.text[0]) && l.spaced && !isSpace(byteAt(l.src, l.pos+1))
	}
}
