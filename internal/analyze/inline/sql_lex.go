package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

type sqlKind uint8

const (
	sqlEnd sqlKind = iota
	sqlWord
	sqlQuotedName
	sqlString
	sqlSymbol
)

type sqlToken struct {
	kind   sqlKind
	offset int32
	close  int32  // of an opening parenthesis, the index of the one that closes it
	text   string // without its quotes
}

func (t sqlToken) is(keyword string) bool {
	return (t.kind == sqlWord || t.kind == sqlSymbol) && len(t.text) == len(keyword) && strings.EqualFold(t.text, keyword)
}

func (t sqlToken) isAny(keywords ...string) bool {
	for _, keyword := range keywords {
		if t.is(keyword) {
			return true
		}
	}
	return false
}

// statement is a run of tokens in which an index out of range is harmless.
type statement []sqlToken

func (s statement) at(i int) sqlToken {
	if i < 0 || i >= len(s) {
		return sqlToken{}
	}
	return s[i]
}

// next steps over one token, or over a whole parenthesis.
func (s statement) next(i int) int { return max(i, int(s.at(i).close)) + 1 }

// skip steps over any of the keywords.
func (s statement) skip(i int, keywords ...string) int {
	for s.at(i).isAny(keywords...) {
		i++
	}
	return i
}

func (s statement) matchParentheses() {
	var open []int
	for i, t := range s {
		switch {
		case t.is("("):
			s[i].close = int32(len(s))
			open = append(open, i)
		case t.is(")") && len(open) > 0:
			s[open[len(open)-1]].close = int32(i)
			open = open[:len(open)-1]
		}
	}
}

// scan splits the text into statements and client commands.
func (r *sqlReader) scan() {
	src := r.code.Text
	for r.pos < len(src) {
		c := src[r.pos]
		switch {
		case isSpace(c):
			r.pos++
		case r.delimiter != "" && strings.HasPrefix(src[r.pos:], r.delimiter):
			r.pos += len(r.delimiter)
			r.endStatement()
		case c == ';':
			r.pos++
			r.endStatement()
		case r.skipComment(), r.session.client && r.clientCommand(), r.quoted():
		case isNameByte(c) || isMark(c) || c == '@' || c == '#':
			r.word()
		default:
			r.push(sqlSymbol, src[r.pos:r.pos+1], r.pos+1)
		}
	}
	r.endStatement()
}

func (r *sqlReader) push(kind sqlKind, text string, end int) {
	r.tokens = append(r.tokens, sqlToken{kind: kind, offset: int32(r.pos), text: text})
	r.pos = min(end, len(r.code.Text))
}

func (r *sqlReader) word() {
	src, end := r.code.Text, r.pos+1
	for end < len(src) && (isNameByte(src[end]) || isMark(src[end]) || src[end] == '$' && r.delimiter == "") {
		end++
	}
	text := src[r.pos:end]
	if r.dialect == PostgreSQL && (text == "E" || text == "e") && byteAt(src, end) == '\'' {
		r.pos = end
		r.quote(sqlString, '\'', true)
		return
	}
	if r.code.Origin&foreign != 0 && len(r.tokens) == 0 && word.HasHole(text) {
		r.out.add(Eval, r.pos, word.Unknown(r.code.Origin))
	}
	r.push(sqlWord, text, end)
}

func (r *sqlReader) skipComment() bool {
	src, mysql := r.code.Text, r.dialect == MySQL
	c, next, third := src[r.pos], byteAt(src, r.pos+1), byteAt(src, r.pos+2)
	switch {
	case c == '-' && next == '-' && (!mysql || third <= ' ' || len(r.tokens) == 0), c == '#' && mysql:
		for r.pos < len(src) && src[r.pos] != '\n' && (src[r.pos] != '\r' || r.dialect != PostgreSQL) {
			r.pos++
		}
	case c == '/' && next == '*' && mysql && (third == '!' || third == 'M' && byteAt(src, r.pos+3) == '!'):
		// MySQL runs what such a comment holds, after an optional version.
		for r.pos = after(src, r.pos, "!"); isDigit(byteAt(src, r.pos)); {
			r.pos++
		}
		r.inVersioned = true
	case c == '*' && next == '/' && r.inVersioned:
		r.pos += 2
		r.inVersioned = false
	case c == '/' && next == '*' && r.dialect == PostgreSQL:
		r.pos = nestedCommentEnd(src, r.pos)
	case c == '/' && next == '*':
		r.pos = after(src, r.pos+2, "*/")
	default:
		return false
	}
	return true
}

func nestedCommentEnd(src string, i int) int {
	for depth := 0; i+1 < len(src); {
		switch src[i : i+2] {
		case "/*":
			depth++
			i += 2
		case "*/":
			i += 2
			if depth--; depth == 0 {
				return i
			}
		default:
			i++
		}
	}
	return len(src)
}

func (r *sqlReader) quoted() bool {
	src, mysql := r.code.Text, r.dialect == MySQL
	switch c := src[r.pos]; {
	case c == '\'', c == '"' && mysql:
		r.quote(sqlString, c, mysql)
	case c == '"', c == '`' && r.dialect != PostgreSQL:
		r.quote(sqlQuotedName, c, false)
	case c == '[' && r.dialect == SQLite:
		r.quote(sqlQuotedName, ']', false)
	case c == '$' && r.dialect == PostgreSQL && !isDigit(byteAt(src, r.pos+1)):
		tagEnd := nameEnd(src, r.pos+1)
		if byteAt(src, tagEnd) != '$' {
			return false
		}
		tag := src[r.pos : tagEnd+1]
		end := indexFrom(src, tagEnd+1, tag)
		r.push(sqlString, src[tagEnd+1:end], end+len(tag))
	default:
		return false
	}
	return true
}

func (r *sqlReader) quote(kind sqlKind, closer byte, backslashes bool) {
	src, end := r.code.Text, r.pos+1
	for ; end < len(src); end++ {
		if src[end] == '\\' && backslashes || src[end] == closer && closer != ']' && byteAt(src, end+1) == closer {
			end++
		} else if src[end] == closer {
			break
		}
	}
	text := src[r.pos+1 : min(end, len(src))]
	if closer == '\'' {
		text = strings.ReplaceAll(text, "''", "'")
	}
	if backslashes {
		text = unescape(text, false)
	}
	r.push(kind, text, end+1)
}
