package shell

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Run walks code that a program runs.
func (c *command) Run(code programs.Code) {
	child := c.child()
	if code.OnStdin {
		child.f.stdin = unknownInput()
	}
	switch {
	case code.Make:
		child.runMake(&code)
	case code.Task != "":
		child.runTask(&code)
	case code.Script.Text != "":
		child.runFile(&code, child.interpreter(&code))
	case code.Text.File != "":
		code.Script = word.Word{Text: code.Text.File}
		child.runFile(&code, child.interpreter(&code))
	default:
		child.Affect(programs.Effect{Kind: programs.InlineCode, Language: code.Language, Target: code.Text.Word})
		child.interpret(code, nil)
	}
	if code.Language != 0 {
		origin := c.stdin().Origin &^ word.Secrets
		if c.Captured() { // otherwise the code has shown it
			origin |= child.printed.stream().Origin
		}
		c.Print(unknownStream(origin))
	}
}

// runner runs the text of a script.
type runner func(text word.Word, script *Script) flow

func (c *command) interpreter(code *programs.Code) runner {
	return func(text word.Word, script *Script) flow {
		withText := *code
		withText.Text = programs.Stream{Word: text}
		c.interpret(withText, script)
		return both(c.st)
	}
}

func (c *command) interpret(code programs.Code, script *Script) {
	if code.Language == 0 {
		c.runShell(code, script)
	} else {
		c.runInline(&code, script)
	}
}

// runShell walks text in a child shell.
func (c *command) runShell(code programs.Code, script *Script) {
	f := c.inner()
	f.shell++
	f.tested = false
	if f.active != nil {
		f.active = &activation{caller: f.active} // return and local no longer reach the caller
	}
	if code.Name.Text == "" {
		code.Name.Text = "bash"
	}
	st := c.st.putValue(keyArguments, value{words: append([]word.Word{}, code.Args...)}).
		putValue("0", scalar(code.Name)).putValue("IFS", c.st.initial("IFS")).putValue(keyErrexit, value{})
	if st.dead = false; code.Traces {
		st = st.putValue(keyTrace, scalar(word.Word{}))
	}
	c.walkText(f, st, code.Text.Word, code.Dialect, script)
}

// walkText walks shell text that may have unknown parts.
func (c *command) walkText(f *frame, st state, text word.Word, dialect programs.Dialect, script *Script) flow {
	foreign := text.Origin&(word.Network|word.Decoded) != 0
	unknown := word.HasHole(text.Text) && (text.Origin&word.Spliced == 0 || word.IsUnknown(strings.TrimSpace(text.Text)))
	if foreign || unknown && !c.f.lenient {
		c.Affect(programs.Effect{Kind: programs.UnknownCode, Target: text})
	}
	if unknown {
		st = c.w.forget(st)
	}
	if word.IsUnknown(strings.TrimSpace(text.Text)) {
		c.st = st
		c.load(text.Origin)
		c.Print(unknownStream(text.Origin &^ word.Secrets))
		return both(c.st)
	}
	src := newSource(text.Text)
	src.reported = unknown
	f.pipeline, f.windows = nil, false
	if script != nil {
		src.lines = true
		f.enter(script)
		st = st.putValue("BASH_SOURCE", scalar(word.Word{Text: script.Path}))
	}
	return c.w.runText(f, st, src, dialect)
}

func (f *frame) enter(script *Script) {
	f.site.Script, f.site.Line, f.site.Conditional = script, 0, false
	f.lenient = false
}

func (c *command) eval(text word.Word) flow {
	f := c.inner()
	f.via = c.call
	return c.walkText(f, c.st, text, c.f.src.dialect(), nil)
}

// runLater walks text that the shell keeps, to run at some later point.
func (c *command) runLater(text word.Word) {
	f := c.inner().branch()
	f.out = nil
	c.st = c.w.join(c.st, c.w.either(c.walkText(f, c.st, text, c.f.src.dialect(), nil)))
}

// source walks a file in this very shell.
func (c *command) source(args []word.Word) flow {
	if len(args) == 0 {
		return both(c.st)
	}
	code := programs.Code{Script: args[0], Args: args[1:]}
	c.load(c.Content(args[0]).Origin)
	return c.runFile(&code, func(text word.Word, script *Script) flow {
		f, st := c.inner(), c.st
		f.active = &activation{caller: f.active}
		if len(code.Args) > 0 {
			st = st.putValue(keyArguments, value{words: code.Args})
		}
		after := c.w.either(c.walkText(f, st, text, c.f.src.dialect(), script))
		after = c.w.join(after, f.active.returned)
		return both(after.put(keyArguments, c.st.get(keyArguments)).put("BASH_SOURCE", c.st.get("BASH_SOURCE")))
	})
}
