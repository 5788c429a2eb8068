package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// Token is a part of a command that is worth a colour of its own.
type Token struct {
	word.Span
	Kind string // program, string, variable, comment, or code within one of those
}

// Tokens returns the parts of a command, each before those within it, or none if it does not parse.
func Tokens(text string) (tokens []Token) {
	const longest = 64 << 10
	if len(text) > longest {
		return nil
	}
	file, err := parse(text, syntax.LangBash)
	if err != nil {
		return nil
	}
	add := func(kind string, node syntax.Node) {
		tokens = append(tokens, Token{word.Span{Start: int(node.Pos().Offset()), End: int(node.End().Offset())}, kind})
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				add("program", node.Args[0])
			}
		case *syntax.SglQuoted, *syntax.DblQuoted:
			add("string", node)
		case *syntax.ParamExp:
			add("variable", node)
		case *syntax.CmdSubst:
			add("code", node)
		case *syntax.Comment:
			add("comment", node)
		}
		return true
	})
	return tokens
}
