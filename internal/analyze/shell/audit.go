package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/programs"
)

// This file finds text that parses, but that bash may read otherwise than the
// parser does. Each check returns a reason, or "".

func auditText(text string, file *syntax.File, dialect programs.Dialect) string {
	switch {
	case strings.IndexByte(text, 0) >= 0:
		return "it holds a NUL byte"
	case strings.IndexByte(text, '\r') >= 0:
		return "it holds a carriage return, which bash does not take as a line end"
	case strings.Contains(text, "$\\\n"):
		return "a line ends between a $ and what follows it"
	case dialect == programs.Foreign && mayDifferInForeignShell(text):
		return "it is for a shell other than bash, and is more than simple commands"
	case strings.Contains(text, ")#") || strings.Contains(text, "\\\n") && strings.Contains(text, "#"):
		return auditComments(text, file)
	}
	return ""
}

func auditComments(text string, file *syntax.File) (reason string) {
	const deepestWalk = 10_000 // a flat chain of && parses into a deep tree
	depth := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			depth--
			return true
		}
		if comment, ok := node.(*syntax.Comment); ok {
			start := min(int(comment.Hash.Offset()), len(text))
			line, _, continues := strings.Cut(text[start:], "\n")
			if start > 0 && text[start-1] == ')' {
				reason = "a comment touches the word before it"
			} else if continues && strings.HasSuffix(line, `\`) && followsCode(text[:start]) {
				reason = "a comment ends in a backslash"
			}
		}
		if depth >= deepestWalk {
			reason = "it chains too many commands to check its comments"
		}
		if reason == "" {
			depth++
		}
		return reason == ""
	})
	return reason
}

// followsCode reports whether a command is still open where text ends.
func followsCode(text string) bool {
	text = strings.TrimRight(text, " \t")
	return text != "" && !strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\\\n")
}

func mayDifferInForeignShell(text string) bool {
	quote := byte(0)
	for i := range len(text) {
		c, before := text[i], byte(' ')
		if i > 0 {
			before = text[i-1]
		}
		switch {
		case c == '(' && before == '{': // zsh's parameter flags can evaluate text
			return true
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '(' && before != '$' && before != '<' && before != '(':
			return true
		case c == '=' && strings.IndexByte(" \t\n;&|", before) >= 0 && i+1 < len(text) && isNameStart(text[i+1]):
			return true
		}
	}
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' || r == '&' || r == '|' }) {
		switch first, _, _ := strings.Cut(strings.TrimSpace(field), " "); first {
		case "repeat", "foreach", "and", "or", "not", "begin", "-":
			return true
		}
	}
	return false
}

// heredocDelimiter returns the word that ends a here-document, if it is plain:
// wholly quoted or wholly unquoted.
func heredocDelimiter(w *syntax.Word) (delimiter string, quoted, plain bool) {
	if len(w.Parts) != 1 {
		return "", true, false
	}
	switch part := w.Parts[0].(type) {
	case *syntax.Lit:
		delimiter, quoted = strings.CutPrefix(part.Value, `\`)
	case *syntax.SglQuoted:
		return part.Value, true, !part.Dollar
	case *syntax.DblQuoted:
		delimiter, quoted = (&syntax.Word{Parts: part.Parts}).Lit(), true
		if part.Dollar {
			return "", true, false
		}
	}
	return delimiter, quoted, delimiter != "" && !strings.Contains(delimiter, `\`)
}

// endsEarly reports whether bash, which joins continued lines and does not look
// into substitutions, ends an unquoted here-document before the parser does.
func endsEarly(body, delimiter string, stripsTabs bool) bool {
	for rest := body; ; {
		var line strings.Builder
		for {
			piece, after, more := strings.Cut(rest, "\n")
			if !more {
				return false // the last line is the parser's own terminator
			}
			rest = after
			if backslashes := len(piece) - len(strings.TrimRight(piece, `\`)); backslashes%2 == 0 {
				line.WriteString(piece)
				break
			}
			line.WriteString(piece[:len(piece)-1])
		}
		if text := line.String(); text == delimiter || stripsTabs && strings.TrimLeft(text, "\t") == delimiter {
			return true
		}
	}
}

func holdsSubstitution(text string) bool {
	return strings.Contains(text, "$(") || strings.Contains(text, "`") || strings.Contains(text, "<(") || strings.Contains(text, ">(")
}

// hidesSubscript reports whether text runs a command if bash evaluates it as
// arithmetic or as a variable's name, as a[$(…)] does.
func hidesSubscript(text string) bool {
	for rest := text; ; {
		open := strings.IndexByte(rest, '[')
		if open < 0 {
			return false
		}
		named := open > 0 && isNameByte(rest[open-1])
		subscript, after, _ := strings.Cut(rest[open+1:], "]")
		if holdsSubstitution(subscript) && (named || strings.Contains(subscript, "[")) {
			return true
		}
		rest = after
	}
}

const hiddenSubscript = "an array subscript holds a quoted command, which bash may run"

func isNameStart(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isNameByte(c byte) bool { return isNameStart(c) || '0' <= c && c <= '9' }

func isName(text string) bool {
	for i := range len(text) {
		if !isNameByte(text[i]) {
			return false
		}
	}
	return text != "" && isNameStart(text[0])
}
