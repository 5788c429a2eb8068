package shell

import (
	"fmt"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// fields expands words into arguments. Patterns stay symbolic.
func (c *command) fields(words []*syntax.Word) []word.Word {
	e := expansion{splits: true, done: make([]word.Word, 0, len(words))}
	for _, w := range words {
		if !c.w.spend(&c.f, stepCost) {
			break
		}
		if !hasBraces(w) {
			c.unquoted(&e, w.Parts)
			e.endField()
			continue
		}
		results := c.expandBraces(w)
		e.braced = len(results) > 1
		for _, parts := range results {
			c.unquoted(&e, parts)
			e.endField()
		}
		e.braced = false
	}
	return e.done
}

// text expands a word without splitting it, as in an assignment.
func (c *command) text(w *syntax.Word) word.Word {
	if w == nil {
		return word.Word{}
	}
	var e expansion
	c.unquoted(&e, w.Parts)
	return e.field()
}

// pattern expands a word whose unquoted wildcards match text.
func (c *command) pattern(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	e := expansion{globs: true}
	c.unquoted(&e, w.Parts)
	return e.field().Text
}

func (c *command) unquoted(e *expansion, parts []syntax.WordPart) {
	for i, part := range c.withModifiers(parts) {
		switch part := part.(type) {
		case *syntax.Lit:
			if text, first, last := c.f.src.decode(part.Value), i == 0, i == len(parts)-1; !c.f.src.zsh || !c.zshLiteral(e, text, first, last) {
				c.literal(e, text, first, last)
			}
		case *syntax.SglQuoted:
			text := c.f.src.decode(part.Value)
			if part.Dollar {
				text, _, _ = strings.Cut(programs.Unescape(text), "\x00")
			}
			e.add(word.Word{Text: text})
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				e.add(word.Word{})
			}
			c.quoted(e, part.Parts, "$`\"\\\n")
		default:
			c.expand(e, part, false)
		}
	}
}

// quoted expands parts in which a backslash escapes only the given characters.
func (c *command) quoted(e *expansion, parts []syntax.WordPart, escapable string) {
	for _, part := range c.withModifiers(parts) {
		switch part := part.(type) {
		case *syntax.Lit:
			e.add(word.Word{Text: unescape(c.f.src.decode(part.Value), escapable)})
		case *syntax.DblQuoted:
			c.quoted(e, part.Parts, escapable)
		case *syntax.SglQuoted: // only in the operand of a quoted ${…}, where the quotes are plain characters
			e.add(word.Word{Text: "'" + c.f.src.decode(part.Value) + "'"})
		default:
			c.expand(e, part, true)
		}
	}
}

func unescape(text, escapable string) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(escapable, text[i+1]) >= 0 {
			if i++; text[i] == '\n' {
				continue
			}
		}
		out = append(out, text[i])
	}
	return string(out)
}

// literal adds unquoted text, with its tildes, escapes and wildcards.
func (c *command) literal(e *expansion, text string, first, last bool) {
	if strings.IndexByte(text, '~') >= 0 {
		text = c.expandTildes(e, text, first, last)
	}
	if text == "" {
		return
	}
	if strings.IndexByte(text, '\\') < 0 {
		e.add(word.Word{Text: e.marked(text)})
		return
	}
	marked := e.marked(text) // the same length as text
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' || i+1 == len(text) {
			out = append(out, marked[i])
		} else if i++; text[i] != '\n' {
			out = append(out, text[i])
		}
	}
	e.add(word.Word{Text: string(out)})
}

// expandTildes adds text up to its last tilde prefix, and returns the rest. A
// prefix starts a word, or follows the = or a : of what looks like an assignment.
func (c *command) expandTildes(e *expansion, text string, first, last bool) string {
	name, _, assigns := strings.Cut(text, "=")
	assigns = first && assigns && isName(name) && !e.braced || !e.splits && !e.globs
	start := 0
	for i := range len(text) {
		begins := i == 0 && first || i > 0 && assigns && (text[i-1] == ':' || text[i-1] == '=' && i == len(name)+1 && e.splits)
		if text[i] != '~' || i < start || !begins {
			continue
		}
		end := i + strings.IndexFunc(text[i:]+"/", func(r rune) bool { return r == '/' || r == ':' })
		home, ok := c.homeOf(text[i+1 : end])
		if !ok || end == len(text) && !last {
			continue
		}
		if start < i {
			e.add(word.Word{Text: e.marked(text[start:i])})
		}
		e.add(home)
		start = end
	}
	return text[start:]
}

func (c *command) homeOf(user string) (word.Word, bool) {
	switch user {
	case "", c.st.machine.Vars["USER"]:
		if home := c.lookup("HOME"); home.words != nil && user == "" {
			return home.first(), true
		}
		return c.st.initial("HOME").first(), true
	case "+":
		return c.lookup("PWD").first(), true
	case "-":
		return c.lookup("OLDPWD").first(), true
	case "root":
		return word.Word{Text: "/root"}, true
	}
	if c.f.src.zsh && c.st.vars.find(user) != nil { // a named directory
		return c.lookup(user).first(), true
	}
	return word.Word{Text: "/home/" + user}, isName(strings.NewReplacer("-", "_", ".", "_").Replace(user))
}

// expand adds the result of an expansion.
func (c *command) expand(e *expansion, part syntax.WordPart, quoted bool) {
	depth := c.f.depth
	defer func() { c.f.depth = depth }()
	if !c.w.descend(&c.f) {
		return
	}
	switch part := part.(type) {
	case *syntax.ParamExp:
		c.parameter(e, part, quoted)
	case *syntax.CmdSubst:
		if part.Backquotes && strings.Count(c.f.src.slice(part.Left, part.Right), "`") > 1 {
			c.unreadable("backquotes hold a backquote")
		}
		out := c.substitute(part, part.Stmts)
		if part.Backquotes && quoted {
			out.Origin |= word.Backquoted
		}
		c.addResult(e, out.With(strings.ReplaceAll(strings.TrimRight(out.Text, "\n"), "\x00", "")), quoted)
	case *syntax.ProcSubst:
		e.add(word.Word{Text: c.processSubstitution(part)})
	case *syntax.ArithmExp:
		e.add(word.Word{Text: c.arithmetic(part.X)})
	case *syntax.ExtGlob:
		if strings.ContainsAny(part.Pattern.Value, "$`'\"<>") {
			c.unreadable("an extended pattern holds an expansion or a quote")
		}
		c.w.report.Shifting = true
		e.add(word.Word{Text: extendedPattern(part)})
	default:
		c.unreadable(fmt.Sprintf("it uses an expansion that herma does not know (%T)", part))
	}
}

// extendedPattern returns a plain pattern that matches at least as much.
func extendedPattern(glob *syntax.ExtGlob) string {
	if glob.Op == syntax.GlobExcept {
		return word.Star
	}
	return word.Hole
}

// addResult adds a value, which outside quotes is split and taken as a pattern.
func (c *command) addResult(e *expansion, result word.Word, quoted bool) {
	switch {
	case !c.w.spend(&c.f, len(result.Text)):
	case quoted:
		e.add(result)
	case !e.splits:
		e.add(result.With(e.marked(result.Text)))
	default:
		separators := c.lookup("IFS")
		if separators.words == nil {
			separators = c.st.initial("IFS")
		}
		e.split(result, separators.first().Text)
	}
}

// substitute returns what a list of commands prints.
func (c *command) substitute(node syntax.Node, list []*syntax.Stmt) programs.Stream {
	outputs, walked := c.runs.substitutions[node]
	if !walked {
		f := c.f.subshell()
		f.out, f.merged, f.pipeline = newSink(f), false, nil
		if len(list) == 1 && list[0].Cmd == nil && len(list[0].Redirs) == 1 && list[0].Redirs[0].Op == syntax.RdrIn {
			outputs = c.w.input(f, c.st, list[0].Redirs[0]) // $(<file)
		} else {
			c.w.statements(f, c.st, list)
			outputs = f.out.streams()
		}
		if c.runs.substitutions == nil {
			c.runs.substitutions = map[syntax.Node][]programs.Stream{}
		}
		c.runs.substitutions[node] = outputs
	}
	if i := c.pick(choiceKey{node: node}, len(outputs)); i >= 0 && len(outputs) > 0 {
		return outputs[i]
	}
	return unknownStream(originOf(outputs))
}

// processSubstitution returns the path that stands for a list of commands.
func (c *command) processSubstitution(part *syntax.ProcSubst) string {
	const firstPipe = 63
	path := "/dev/fd/" + strconv.Itoa(firstPipe+c.w.pipes)
	c.w.pipes++
	c.f.forks++
	defer func() { c.f.forks-- }()
	if part.Op == syntax.CmdIn || part.Op == syntax.CmdInTemp {
		c.w.remember(path, &file{contents: []programs.Stream{c.substitute(part, part.Stmts)}})
		return path
	}
	f := c.f.subshell()
	f.stdin = []programs.Stream{unknownStream(originOf(f.stdin))}
	c.w.statements(f, c.st, part.Stmts)
	return path
}
