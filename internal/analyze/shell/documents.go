package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// StoredDocuments returns, in order, the text of the here-documents that become a file or patch one. It leaves out any that runs a command.
func StoredDocuments(command string) (spans []word.Span, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil, err
	}
	for _, r := range storedInputs(file) {
		if r.Hdoc == nil || runsCommands(r.Hdoc) {
			continue
		}
		start := int(r.Hdoc.Pos().Offset())
		if size := strings.LastIndexByte(command[start:r.Hdoc.End().Offset()], '\n'); size > 0 { // its last line is the delimiter
			spans = append(spans, word.Span{Start: start, End: start + size})
		}
	}
	slices.SortFunc(spans, func(a, b word.Span) int { return a.Start - b.Start })
	return spans, nil
}

// storedInputs returns the redirections of the statements that only store what they read. One whose output is used may do more.
func storedInputs(file *syntax.File) (inputs []*syntax.Redirect) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			if storesInput(node) {
				inputs = append(inputs, node.Redirs...)
			}
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe && slices.Equal(literalWordsOf(node.X), []string{"cat"}) && storesInput(node.Y) {
				inputs = append(inputs, node.X.Redirs...)
			}
			return node.Op == syntax.AndStmt || node.Op == syntax.OrStmt
		case *syntax.Word:
			return false
		}
		return true
	})
	return inputs
}

func literalWordsOf(statement *syntax.Stmt) (words []string) {
	if call, is := statement.Cmd.(*syntax.CallExpr); is {
		for _, arg := range call.Args {
			words = append(words, path.Base(arg.Lit()))
		}
	}
	if len(words) > 0 && words[0] == "sudo" {
		return words[1:]
	}
	return words
}

func storesInput(statement *syntax.Stmt) bool {
	switch words := append(literalWordsOf(statement), "", ""); words[0] {
	case "tee", "patch", "apply_patch":
		return true
	case "git":
		return words[1] == "apply"
	case "cat":
		return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
			return r.N == nil && (r.Op == syntax.RdrOut || r.Op == syntax.AppOut || r.Op == syntax.RdrClob) && !runsCommands(r.Word)
		})
	}
	return false
}

func runsCommands(text *syntax.Word) (runs bool) {
	syntax.Walk(text, func(node syntax.Node) bool {
		_, is := node.(*syntax.Stmt)
		runs = runs || is
		return !runs
	})
	return runs
}
