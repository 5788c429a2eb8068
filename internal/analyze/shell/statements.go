package shell

import (
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// statements walks a list. Nothing is pruned: what follows an exit is judged too.
func (w *walker) statements(f *frame, st state, list []*syntax.Stmt) flow {
	fl := both(st)
	for i, stmt := range list {
		if i > 0 {
			st = w.either(fl)
		}
		fl = w.statement(f, st, stmt)
		if !f.tested && fl.ok != fl.failed && endsOnFailure(st, stmt) {
			fl.failed = fl.failed.ended()
		}
	}
	return fl
}

// endsOnFailure reports whether set -e surely ends the shell when stmt fails.
func endsOnFailure(st state, stmt *syntax.Stmt) bool {
	_, simple := stmt.Cmd.(*syntax.CallExpr)
	return simple && !stmt.Negated && !slices.ContainsFunc(st.get(keyErrexit).values, value{}.equal)
}

func (w *walker) statement(outer *frame, st state, stmt *syntax.Stmt) flow {
	if stmt == nil {
		return both(st)
	}
	f := *outer
	f.locate(stmt)
	if !w.descend(&f) {
		return both(st)
	}
	background := stmt.Background || stmt.Coprocess || stmt.Disown
	if background {
		f.forks++
		f.site.Detached = true
	}
	f.tested = f.tested || stmt.Negated
	if _, simple := stmt.Cmd.(*syntax.CallExpr); !simple {
		f.feeder = nil // what is inside may run after the stage before has ended
	}
	fl := w.redirected(&f, st, stmt)
	switch {
	case background:
		return both(st)
	case stmt.Negated:
		return flow{ok: fl.failed, failed: fl.ok}
	}
	return fl
}

// locate points the frame at a statement. Finding the end of a compound one
// takes a walk, so those keep the place of what is inside them.
func (f *frame) locate(stmt *syntax.Stmt) {
	if f.src.lines {
		f.site.Line = int(stmt.Pos().Line())
	}
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	if !simple && len(stmt.Redirs) == 0 {
		return
	}
	span := word.Span{Start: int(stmt.Pos().Offset())}
	if simple && len(call.Args)+len(call.Assigns) > 0 {
		span.End = int(call.End().Offset())
	}
	for _, redirect := range stmt.Redirs {
		if redirect.Word != nil && len(redirect.Word.Parts) > 0 {
			span.End = max(span.End, int(redirect.Word.End().Offset()))
		}
	}
	span.End = min(span.End, len(f.src.text))
	span.Start = min(span.Start, span.End)
	f.statement = span
	if f.src.outermost {
		f.site.Span = span
	}
}

func (w *walker) compound(f *frame, st state, cmd syntax.Command) flow {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return w.each(f, st, func(c *command) flow { return c.simple(cmd) })
	case *syntax.DeclClause:
		return w.each(f, st, func(c *command) flow { return c.declareClause(cmd) })
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			return w.pipeline(f, st, cmd)
		}
		return w.andOr(f, st, cmd)
	case *syntax.Block:
		return w.statements(f, st, cmd.Stmts)
	case *syntax.Subshell:
		w.statements(f.subshell(), st, cmd.Stmts)
	case *syntax.IfClause:
		return w.ifClause(f, st, cmd)
	case *syntax.CaseClause:
		return w.caseClause(f, st, cmd)
	case *syntax.ForClause:
		return w.forClause(f, st, cmd)
	case *syntax.WhileClause:
		return w.whileClause(f, st, cmd)
	case *syntax.FuncDecl:
		if cmd.Name == nil {
			return w.zshFunction(f, st, cmd)
		}
		return both(w.define(f, st, cmd))
	case *syntax.TimeClause:
		return w.statement(f, st, cmd.Stmt)
	case *syntax.CoprocClause:
		inner := f.subshell()
		inner.forks++
		inner.stdin = unknownInput()
		w.statement(inner, st, cmd.Stmt)
	case *syntax.TestClause:
		return w.evaluate(f, st, func(c *command) { c.test(cmd.X) })
	case *syntax.ArithmCmd:
		return w.evaluate(f, st, func(c *command) { c.arithmetic(cmd.X) })
	case *syntax.LetClause:
		return w.evaluate(f, st, func(c *command) {
			for _, expression := range cmd.Exprs {
				c.arithmetic(expression)
			}
		})
	default:
		w.gap(f.site, Unreadable, fmt.Sprintf("it uses a construct that herma does not know (%T)", cmd))
	}
	return both(st)
}

func (f *frame) subshell() *frame {
	inner := *f
	inner.exits = nil
	return &inner
}

// andOr walks a chain of && and ||. The chain is flattened, since it parses into a tree as deep as it is long.
func (w *walker) andOr(f *frame, st state, chain *syntax.BinaryCmd) flow {
	links := flatten(chain, syntax.AndStmt, syntax.OrStmt)
	tested := *f
	tested.tested = true
	fl := w.statement(&tested, st, links[0].X)
	for i, link := range links {
		next := tested
		next.site.Conditional = true
		next.tested = f.tested || i+1 < len(links)
		if link.Op == syntax.OrStmt || !changesDirectory(links[0].X) || i > 0 {
			next.branches++ // what $(cd dir && pwd) prints is taken as certain
		}
		if link.Op == syntax.AndStmt {
			after := w.statement(&next, fl.ok, link.Y)
			fl = flow{ok: after.ok, failed: w.join(fl.failed, after.failed)}
		} else {
			after := w.statement(&next, fl.failed, link.Y)
			fl = flow{ok: w.join(fl.ok, after.ok), failed: after.failed}
		}
	}
	return fl
}

func changesDirectory(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == "cd"
}

// flatten returns the links of a left-leaning chain, leftmost first.
func flatten(chain *syntax.BinaryCmd, one, other syntax.BinCmdOperator) []*syntax.BinaryCmd {
	links := []*syntax.BinaryCmd{chain}
	for {
		left, ok := chain.X.Cmd.(*syntax.BinaryCmd)
		if !ok || left.Op != one && left.Op != other || chain.X.Negated || len(chain.X.Redirs) > 0 {
			slices.Reverse(links)
			return links
		}
		chain = left
		links = append(links, chain)
	}
}

func (w *walker) pipeline(f *frame, st state, chain *syntax.BinaryCmd) flow {
	links := flatten(chain, syntax.Pipe, syntax.PipeAll)
	stage := *f
	stage.forks++
	stage.exits = nil
	stage.pipeline = chain
	stmt := links[0].X
	for _, link := range links {
		stage.out, stage.merged = newSink(f), link.Op == syntax.PipeAll
		stage.out.inherit(stage.feeder)
		w.statement(&stage, st, stmt)
		stage.stdin, stage.feeder, stmt = stage.out.streams(), stage.out, link.Y
	}
	stage.out, stage.merged = f.out, f.merged
	last := w.statement(&stage, st, stmt)
	if f.src.zsh || st.vars.find(keyLastPipe) != nil {
		return both(w.join(st, w.either(last)))
	}
	return both(st)
}

func unknownInput() []programs.Stream { return []programs.Stream{unknownStream(0)} }

func (w *walker) ifClause(f *frame, st state, clause *syntax.IfClause) flow {
	var after flow
	arm, condition := f.branch(), f.testing()
	for ; clause != nil; clause = clause.Else {
		if len(clause.Cond) == 0 {
			return w.joinFlows(after, w.statements(arm, st, clause.Then))
		}
		tested := w.statements(condition, st, clause.Cond)
		after = w.joinFlows(after, w.statements(arm, tested.ok, clause.Then))
		st, condition = tested.failed, arm.testing()
	}
	return w.joinFlows(after, both(st))
}

func (w *walker) caseClause(f *frame, st state, clause *syntax.CaseClause) flow {
	st = w.evaluate(f, st, func(c *command) {
		c.text(clause.Word)
		for _, item := range clause.Items {
			for _, pattern := range item.Patterns {
				c.text(pattern)
			}
		}
	}).ok
	after, arm, start := both(st), f.branch(), st
	for _, item := range clause.Items {
		done := w.statements(arm, start, item.Stmts)
		after = w.joinFlows(after, done)
		if item.Op != syntax.Break {
			start = w.join(start, w.either(done))
		}
	}
	return after
}
