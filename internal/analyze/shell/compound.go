package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// IsCompound reports whether text may be more than one plain command, so that no pattern over it says what runs.
func IsCompound(text string) bool {
	const longest = 64 << 10 // keeps the walk shallow
	if text = strings.TrimSpace(text); len(text) > longest {
		return true
	}
	file, err := parse(text, syntax.LangBash)
	if err != nil || len(file.Stmts) > 1 {
		return true
	}
	plain, quotesControl := true, false
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.File, *syntax.Comment, *syntax.CallExpr, *syntax.DeclClause, *syntax.TimeClause, *syntax.Assign, *syntax.Word:
		case *syntax.Stmt:
			plain = plain && !node.Semicolon.IsValid()
		case *syntax.ParamExp:
			plain = plain && node.Names == 0 && node.Index == nil && node.Slice == nil && !node.Excl
		case *syntax.DblQuoted:
			plain = plain && !slices.ContainsFunc(node.Parts, func(part syntax.WordPart) bool { _, literal := part.(*syntax.Lit); return !literal })
		case *syntax.SglQuoted:
			plain, quotesControl = plain && !node.Dollar, quotesControl || strings.ContainsAny(node.Value, controls)
		case *syntax.Lit:
			quotesControl = quotesControl || strings.ContainsAny(node.Value, controls)
		default:
			plain = false
		}
		return plain
	})
	return !plain || quotesControl && takesCode(text)
}

const controls = "\n\r;&|<>`()$"

// takesCode reports whether an option such as -c or --eval is given.
func takesCode(text string) bool {
	for field := range strings.FieldsSeq(text) {
		name, _, _ := strings.Cut(field, "=")
		short := len(name) > 1 && name[0] == '-' && name[1] != '-' && (strings.HasSuffix(name, "c") || strings.HasSuffix(name, "e"))
		if short || name == "--command" || name == "--eval" {
			return true
		}
	}
	return false
}

// Alone returns one statement of a longer text without the redirections of its output, if that leaves
// a plain command whose words mean the same wherever it stands.
func Alone(statement string) (command string, ok bool) {
	const longest = 64 << 10
	if len(statement) > longest {
		return "", false
	}
	file, err := parse(statement, syntax.LangBash)
	if err != nil || len(file.Stmts) != 1 || file.Stmts[0].Cmd == nil {
		return "", false
	}
	stmt := file.Stmts[0]
	for _, redirect := range stmt.Redirs {
		isOutput := slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.DplOut, syntax.RdrAll, syntax.AppAll}, redirect.Op)
		if to := redirect.Word.Lit(); !isOutput || to == "" || strings.Contains(to, "/dev/") && to != "/dev/null" {
			return "", false
		}
	}
	command = statement[stmt.Cmd.Pos().Offset():stmt.Cmd.End().Offset()]
	return command, !strings.Contains(command, "$") && !IsCompound(command)
}
