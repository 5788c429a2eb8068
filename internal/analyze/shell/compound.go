package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/getopt"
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

// Unwrapped returns a plain command with single spaces, and without the launchers that change nothing of what
// it does, such as timeout or bash -c. It returns "" for any other text.
func Unwrapped(command string) string {
	if IsCompound(command) {
		return ""
	}
	file, err := parse(command, syntax.LangBash)
	if err != nil || len(file.Stmts) != 1 {
		return ""
	}
	stmt := file.Stmts[0]
	if timed, ok := stmt.Cmd.(*syntax.TimeClause); ok && timed.Stmt != nil {
		stmt = timed.Stmt
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 {
		return ""
	}
	var words []string
	for _, arg := range call.Args {
		words = append(words, command[arg.Pos().Offset():arg.End().Offset()])
	}
	for n := launcherWords(words); n > 0; n = launcherWords(words) {
		words = words[n:]
	}
	if len(words) == 3 && getopt.Listed("sh bash zsh", words[0]) && getopt.Listed("-c -lc", words[1]) {
		if code := strings.Trim(words[2], words[2][:1]); getopt.Listed(`' "`, words[2][:1]) && !strings.ContainsAny(code, words[2][:1]+`\$`) {
			return Unwrapped(code)
		}
	}
	return strings.Join(words, " ")
}

// launcherWords counts the words before the command that such a launcher starts.
func launcherWords(words []string) int {
	isNumber := func(i int) bool { return len(words) > i+1 && strings.Trim(words[i], "0123456789.smh") == "" }
	switch {
	case len(words) < 2:
	case words[0] == "timeout" && isNumber(1):
		return 2
	case words[0] == "nice" && words[1] == "-n" && isNumber(2):
		return 3
	case getopt.Listed("nice nohup command env", words[0]) && words[1][0] != '-' && !strings.Contains(words[1], "="):
		return 1
	}
	return 0
}
