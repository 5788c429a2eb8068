package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// write is an output redirection whose content is known once the command has been walked.
type write struct {
	kind    programs.Kind
	targets []word.Word
	from    *sink // nil if the content is not the command's standard output
}

// redirected walks a statement with its redirections. It may change f.
func (w *walker) redirected(f *frame, st state, stmt *syntax.Stmt) flow {
	if len(stmt.Redirs) == 0 {
		return w.compound(f, st, stmt.Cmd)
	}
	outer := *f
	var writes []write
	for _, redirect := range stmt.Redirs {
		if redirect.Word == nil {
			continue
		}
		if pending, ok := w.redirect(&outer, f, st, redirect); ok {
			writes = append(writes, pending)
		}
	}
	if f.src.zsh && f.out == nil && f.muted && f.pipeline != nil && outer.out != nil {
		f.out = newSink(f)
	}
	before := len(w.report.Calls)
	fl := w.compound(f, st, stmt.Cmd)
	if f.src.zsh {
		w.zshRedirected(&outer, f, st, stmt)
	}
	empties := len(writes) > 0 && isOnlyRedirection(stmt, w.report.Calls[before:])
	for _, pending := range writes {
		contents := unknownInput()
		if pending.from != nil && !isBareExec(stmt) {
			contents = pending.from.streams()
		}
		w.evaluate(&outer, st, func(c *command) {
			target := pending.targets[max(0, c.pick(choiceKey{name: ">"}, len(pending.targets)))]
			content := unknownStream(0)
			if i := c.pick(choiceKey{name: ">>"}, len(contents)); i >= 0 {
				content = contents[i]
			}
			effect := programs.Effect{Kind: pending.kind, Target: target, Content: content, Empties: empties}
			if effect.Kind == programs.Overwrite && pending.from != nil && len(pending.from.sources) > 0 &&
				slices.Contains(pending.from.sources, c.Abs(target.Text)) {
				effect.Kind = programs.Erase // the shell empties the file before anything reads it
			}
			c.Affect(effect)
		})
	}
	return fl
}

// isOnlyRedirection reports whether a statement that prints nothing is there for its redirection alone.
func isOnlyRedirection(stmt *syntax.Stmt, calls []*Call) bool {
	if slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc }) {
		return false // an empty here-document makes an empty file, as a longer one makes a longer file
	}
	return stmt.Cmd == nil || len(calls) > 0 && getopt.Listed(": true echo printf cat", calls[len(calls)-1].Name)
}

// isBareExec reports whether the redirections stay in force for the rest of the shell.
func isBareExec(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) == 1 && call.Args[0].Lit() == "exec"
}

// redirect applies one redirection to f, evaluating its words in outer.
func (w *walker) redirect(outer, f *frame, st state, r *syntax.Redirect) (pending write, writes bool) {
	descriptor := ""
	if r.N != nil {
		descriptor = r.N.Value
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.RdrIn, syntax.DplIn:
		if input := w.input(outer, st, r); descriptor == "" || descriptor == "0" {
			f.stdin = input
		}
		return write{}, false
	}
	pending.kind = programs.Overwrite
	if r.Op == syntax.AppOut || r.Op == syntax.AppAll || r.Op == syntax.AppClob || r.Op == syntax.AppAllClob {
		pending.kind = programs.Append
	}
	isOutput := descriptor == "1" || descriptor == "" && r.Op != syntax.RdrInOut
	if target := r.Word.Lit(); target == "/dev/null" || r.Op == syntax.DplOut && target != "" && strings.Trim(target, "0123456789-") == "" {
		f.duplicate(target, isOutput)
		return write{}, false
	}
	pending.targets = w.targets(outer, st, r.Word)
	if r.Op == syntax.RdrInOut {
		pending.kind = programs.Edit
		f.stdin = w.input(outer, st, r)
	}
	if isOutput && (len(pending.targets) != 1 || !isStandardOutput(pending.targets[0].Text)) {
		f.out = newSink(f)
		f.out.inherit(f.feeder)
		pending.from = f.out
	}
	return pending, len(pending.targets) > 0
}

func isStandardOutput(path string) bool {
	return path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1"
}

// duplicate points a descriptor at another one or at nothing.
func (f *frame) duplicate(target string, isOutput bool) {
	switch {
	case target == "1":
		f.merged = f.merged || !isOutput
	case isOutput && (target == "/dev/null" || !f.merged):
		f.out, f.muted = nil, target == "/dev/null" || target == "-"
	}
}

func (w *walker) targets(f *frame, st state, target *syntax.Word) []word.Word {
	var targets []word.Word
	w.evaluate(f, st, func(c *command) {
		for _, field := range c.fields([]*syntax.Word{target}) {
			if len(targets) < maxChoices {
				targets = appendNew(targets, field)
			}
		}
	})
	return targets
}

// input returns what an input redirection may give.
func (w *walker) input(f *frame, st state, r *syntax.Redirect) []programs.Stream {
	var streams []programs.Stream
	w.evaluate(f, st, func(c *command) {
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			streams = appendNew(streams, programs.Stream{Word: c.heredoc(r)})
		case syntax.WordHdoc:
			text := c.text(r.Word)
			streams = appendNew(streams, programs.Stream{Word: text.With(text.Text + "\n")})
		case syntax.DplIn:
			c.text(r.Word)
			streams = unknownInput()
		default:
			for _, path := range c.fields([]*syntax.Word{r.Word}) {
				c.Affect(programs.Effect{Kind: programs.Read, Target: path})
				streams = appendNew(streams, c.Content(path))
			}
		}
	})
	return streams
}

func (c *command) heredoc(r *syntax.Redirect) word.Word {
	delimiter, quoted, plain := heredocDelimiter(r.Word)
	if !plain {
		c.unreadable("a here-document's delimiter is not a plain word")
	}
	if r.Hdoc == nil || len(r.Hdoc.Parts) == 0 {
		return word.Word{}
	}
	var body word.Word
	if literal, ok := r.Hdoc.Parts[0].(*syntax.Lit); ok && quoted && len(r.Hdoc.Parts) == 1 {
		body.Text = c.f.src.decode(literal.Value)
	} else {
		if endsEarly(c.f.src.slice(r.Hdoc.Pos(), r.Hdoc.End()), delimiter, r.Op == syntax.DashHdoc) {
			c.unreadable("bash may end a here-document at an earlier line")
		}
		var e expansion
		c.quoted(&e, r.Hdoc.Parts, "$`\\\n")
		body = e.field()
	}
	if r.Op == syntax.DashHdoc {
		var stripped strings.Builder
		for line := range strings.Lines(body.Text) {
			stripped.WriteString(strings.TrimLeft(line, "\t"))
		}
		body.Text = stripped.String()
	}
	return body
}
