package shell

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// This file holds what zsh does otherwise than bash.

func (m *Machine) dialect() programs.Dialect {
	if m.Zsh {
		return programs.Zsh
	}
	return programs.Bash
}

// dialect is that of text which the same shell is to run.
func (s *source) dialect() programs.Dialect {
	if s.zsh {
		return programs.Zsh
	}
	return programs.Bash
}

// zshLiteral adds the unquoted text that only zsh gives a meaning, and reports whether text is such.
func (c *command) zshLiteral(e *expansion, text string, first, last bool) bool {
	switch {
	case strings.HasPrefix(text, "(") && (e.splits || e.globs):
		c.zshGroup(e, strings.TrimSuffix(text[1:], ")"), last && !first)
	case first && len(text) > 1 && text[0] == '=' && isNameStart(text[1]) && !e.globs:
		e.add(word.Word{Text: "/usr/bin/" + unescape(text[1:], text)})
	case first && text == "=" && !last && e.splits:
		e.add(word.Word{Text: "/usr/bin/"})
	case strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">"): // a range of numbers
		c.w.report.Shifting = true
		e.add(word.Word{Text: word.Digits})
	case e.splits && strings.Contains(text, "**/"): // any number of folders, or none
		c.w.report.Shifting = true
		if c.pick(choiceKey{name: "**"}, 2) == 1 {
			text = strings.ReplaceAll(strings.ReplaceAll(text, "***/", ""), "**/", "")
		}
		c.literal(e, text, first, last)
	default:
		return false
	}
	return true
}

// zshGroup adds a part of a pattern in round brackets: alternatives or, at its end, qualifiers.
func (c *command) zshGroup(e *expansion, inside string, atEnd bool) {
	const picks = `^([./@=p*%rwxAIERWXsStFUGNDMTn^,-]|[oO][nLlamcdN]|[amc][Mwhmsd]?[+-]?\d+|L[kKmMgGpP]?[+-]?\d+|[lYdug][+-]?\d+|\[-?\d+(,-?\d+)?\])*((:[htrelu])*)$`
	c.w.report.Shifting = true
	qualifiers, isMarked := strings.CutPrefix(inside, "#q")
	if strings.ContainsAny(inside, "$`'\"<>") || !word.IsLiteral(inside) {
		c.unreadable("a pattern's brackets hold an expansion or a quote")
	}
	if !e.splits || !isMarked && (!atEnd || strings.Contains(inside, "|")) {
		e.add(word.Unknown(0))
		return
	}
	pattern := e.field()
	switch parts := regexp.MustCompile(picks).FindStringSubmatch(qualifiers); {
	case parts == nil:
		c.unreadable("a glob qualifier may run code or add words")
	case parts[3] != "":
		e.current, e.longer = word.Unknown(pattern.Origin), e.longer[:0]
	case strings.Contains(qualifiers, "D") && word.HasGlob(word.Base(pattern.Text)[:min(1, len(word.Base(pattern.Text)))]): // hidden files too
		dir, base := path.Split(pattern.Text)
		e.endField()
		e.add(pattern.With(dir + "." + word.Class + "!.]" + base))
	}
}

// withModifiers moves a modifier such as the :h of $file:h, which the parser takes as text, into its expansion.
func (c *command) withModifiers(parts []syntax.WordPart) []syntax.WordPart {
	for i := 1; c.f.src.zsh && i < len(parts); i++ {
		p, isParameter := parts[i-1].(*syntax.ParamExp)
		text, isText := parts[i].(*syntax.Lit)
		if !isParameter || !isText || !p.Short {
			continue
		}
		modified, rest := *p, text.Value
		for len(rest) > 1 && rest[0] == ':' && strings.IndexByte("aAcehlPqQrstu&gfFwW", rest[1]) >= 0 {
			modified.Modifiers, rest = append(slices.Clip(modified.Modifiers), &syntax.Lit{Value: rest[1:2]}), rest[2:]
		}
		if rest != text.Value && c.w.spend(&c.f, len(parts)) {
			parts = slices.Clone(parts)
			parts[i-1], parts[i] = &modified, &syntax.Lit{Value: rest}
		}
	}
	return parts
}

// zshParameter expands the forms that bash lacks, and reports whether p is one.
func (c *command) zshParameter(e *expansion, p *syntax.ParamExp, quoted bool) bool {
	isIndexed := p.Index != nil && subscript(p) != "@" && subscript(p) != "*"
	if p.Param != nil && p.Flags == nil && p.Modifiers == nil && !p.IsSet && !isIndexed && p.GlobSubst == syntax.OptUnset && p.RcExpand == syntax.OptUnset &&
		(len(c.lookup(p.Param.Value).words) < 2 || !p.Length && p.Slice == nil) {
		return false
	}
	values, isExact := c.zshValues(p)
	whole := word.Concat(values...)
	if p.Flags != nil && evaluates(p.Flags.Value) || p.GlobSubst == syntax.OptOn && (word.HasHole(whole.Text) || strings.Contains(whole.Text, "(")) {
		c.unreadable("a ${…} has zsh evaluate a value, which may hold a command")
	}
	switch {
	case p.Length || p.IsSet:
		values = []word.Word{{Text: word.Digits}}
	case !isExact:
		values = []word.Word{word.Unknown(whole.Origin.As(word.Altered))}
	}
	if quoted && (p.Flags == nil || !strings.ContainsAny(p.Flags.Value, "f@")) {
		values = []word.Word{word.Join(values, " ")}
	}
	for i, value := range values {
		if i > 0 {
			e.nextElement()
		}
		c.addParameter(e, p, value, quoted)
	}
	return true
}

// zshValues walks all that is in an expansion, and returns its result if that can be told, or else what goes into it.
func (c *command) zshValues(p *syntax.ParamExp) (values []word.Word, isExact bool) {
	if p.Param != nil {
		values = c.lookup(strings.Replace(p.Param.Value, "*", keyArguments, 1)).words
		if isNumber(p.Param.Value) {
			values = c.named(p.Param.Value, "0").words
		}
	} else if p.NestedParam != nil {
		values = []word.Word{c.text(&syntax.Word{Parts: []syntax.WordPart{p.NestedParam}})}
	}
	_, isQuoted := p.NestedParam.(*syntax.DblQuoted)
	isExact = (p.NestedParam == nil || isQuoted) && p.Exp == nil && p.Repl == nil && p.Slice == nil && p.RcExpand == syntax.OptUnset && p.GlobSubst == syntax.OptUnset
	values = slices.Concat(values, c.zshOperands(p))
	if index := p.Index; index != nil && subscript(p) != "@" && subscript(p) != "*" {
		if flagged, ok := index.(*syntax.FlagsArithm); ok {
			index, isExact = flagged.X, false
		}
		_, isRange := index.(*syntax.BinaryArithm)
		n, err := strconv.Atoi(c.arithmetic(index))
		if isExact = isExact && !isRange && err == nil && len(values) > 1 && n >= 1 && n <= len(values) && word.IsLiteral(word.Concat(values...).Text); isExact {
			values = values[n-1 : n]
		}
	}
	for _, modifier := range p.Modifiers {
		if holdsSubstitution(modifier.Value) {
			c.unreadable("a modifier holds a command")
		}
		text := word.Concat(values...).Text
		if isExact = isExact && len(values) == 1 && word.IsLiteral(text) && text != "" && text == path.Clean(text) && getopt.Listed("h t", modifier.Value); !isExact {
			continue
		}
		if values = []word.Word{values[0].With(path.Dir(text))}; modifier.Value == "t" {
			values[0].Text = text[strings.LastIndexByte(text, '/')+1:]
		}
	}
	if p.Flags == nil || !isExact {
		return values, isExact
	}
	if !getopt.Listed("f @f f@", p.Flags.Value) || len(values) != 1 || strings.Contains(values[0].Text, "\n\n") {
		return values, p.Flags.Value == "@"
	}
	var lines []word.Word
	for line := range strings.SplitSeq(values[0].Text, "\n") {
		lines = append(lines, values[0].With(line))
	}
	return lines, true
}

func (c *command) zshOperands(p *syntax.ParamExp) (operands []word.Word) {
	c.auditOperands(p)
	switch {
	case p.Exp != nil:
		operands = append(operands, c.text(p.Exp.Word))
		if p.Param != nil && (p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull) {
			c.set(p.Param.Value, scalar(word.Unknown(operands[0].Origin|c.lookup(p.Param.Value).first().Origin)))
		}
	case p.Repl != nil:
		operands = append(operands, c.text(p.Repl.Orig), c.text(p.Repl.With))
	case p.Slice != nil:
		c.arithmetic(p.Slice.Offset)
		c.arithmetic(p.Slice.Length)
	}
	return operands
}

// evaluates reports whether an expansion's flags can run a command.
func evaluates(flags string) bool {
	if holdsSubstitution(flags) {
		return true
	}
	for i := 0; i < len(flags); i++ {
		switch flag := flags[i]; {
		case strings.IndexByte("e%~#P", flag) >= 0:
			return true
		case (flag == 's' || flag == 'j') && i+2 < len(flags): // text between two delimiters follows
			i += 2 + max(0, strings.IndexByte(flags[i+2:], flags[i+1]))
		}
	}
	return false
}

// addParameter adds a variable's value. zsh neither splits it nor takes it as a pattern,
// unless an option says so. A start-up file may have set one, so both readings are followed.
func (c *command) addParameter(e *expansion, p *syntax.ParamExp, result word.Word, quoted bool) {
	if c.f.src.zsh && p.Split == syntax.OptOn {
		quoted = false
	} else if c.f.src.zsh && !quoted && result.Text != "" && (strings.ContainsAny(result.Text, " \t\n*?[") || c.st.vars.find("IFS") != nil) {
		quoted = c.pick(choiceKey{name: "split"}, 2) == 0
	}
	c.addResult(e, result, quoted)
}

// zshBuiltin runs the builtins and reserved words that bash lacks, and reports whether name is one.
func (c *command) zshBuiltin(name string, args []word.Word) (flow, bool) {
	switch name {
	case "noglob", "nocorrect", "-":
		return c.precommand(args), true
	case "repeat":
		return c.w.joinFlows(both(c.st), c.precommand(args[min(1, len(args)):])), true
	case "echo", "print":
		options := getopt.Spec{Ordered: true, Values: "-u -f -v -C -x -X"}.Parse(args)
		if name == "print" && options.Has("-P -v -z -s -S") {
			c.Unclear("print can evaluate or keep its text")
		}
		if text := word.Join(args, " "); strings.Contains(text.Text, `\`) && !options.Has("-r -E") {
			args = append([]word.Word{{Text: "-e"}}, args...)
		} else if name == "print" {
			args = options.Operands
		}
		programs.Describe(programs.Invocation{Name: "echo", Args: args}, c)
	case "setopt", "unsetopt":
		c.w.report.Shifting = true
		for _, option := range args {
			if !getopt.Listed("nullglob nomatch nonomatch errexit pipefail nounset shwordsplit localoptions", strings.ReplaceAll(word.Lower(option.Text), "_", "")) {
				c.Unclear("the option " + word.Show(option.Text) + " can change what later words mean")
			}
		}
	case "emulate", "zmodload", "autoload", "zargs", "zmv", "sched", "zpty", "zstyle", "functions", "disable", "r", "fc":
		c.Unclear("zsh's " + name + " can run code, or change what later words mean")
	case "cd", "chdir":
		if operands := (getopt.Spec{Ordered: true}).Parse(args).Operands; len(operands) > 1 { // replaces a part of the current path
			args = []word.Word{word.Unknown(0)}
		}
		return c.changeDirectory("cd", args), true
	default:
		if name == "foreach" || name == "end" || strings.HasPrefix(name, "{") {
			c.unreadable("it uses one of zsh's short forms")
		}
		return flow{}, false
	}
	return both(c.st), true
}

func (c *command) precommand(argv []word.Word) flow {
	if len(argv) == 0 {
		return both(c.st)
	}
	return c.dispatch(argv)
}

// auditZshVariable knows the variables through which zsh defines commands and options.
func (c *command) auditZshVariable(name string) {
	if c.f.src.zsh && getopt.Listed("functions aliases galiases saliases commands options nameddirs mapfile argv cdpath NULLCMD READNULLCMD", name) {
		c.unreadable("zsh's " + name + " can change what later words mean")
	}
}

// zshFunction covers a function without a name, which runs at once, and one with several.
func (w *walker) zshFunction(f *frame, st state, declaration *syntax.FuncDecl) flow {
	if len(declaration.Names) > 0 {
		w.gap(f.site, Unreadable, "a function has several names")
	}
	return both(w.join(st, w.either(w.statement(f, st, declaration.Body))))
}

// zshRedirected covers what zsh adds to redirections: input alone is printed, and output goes to a pipe as well as to a file.
func (w *walker) zshRedirected(outer, f *frame, st state, stmt *syntax.Stmt) {
	if stmt.Cmd == nil && slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool {
		return r.Op == syntax.RdrIn || r.Op == syntax.Hdoc || r.Op == syntax.WordHdoc
	}) {
		w.evaluate(f, st, func(c *command) { c.Print(c.stdin()) })
	}
	if outer.pipeline != nil && outer.out != nil && f.out != nil && f.out != outer.out {
		w.print(outer, f.out.streams())
	}
}
