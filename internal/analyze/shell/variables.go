package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// assigned returns st with a variable set. The variable keeps its attributes.
func assigned(f *frame, st state, name string, v value) state {
	b := binding{values: []value{v}, shell: f.shell}
	if leaf := st.vars.find(name); leaf != nil {
		if b.exported = leaf.exported; leaf.sticky {
			b = leaf.with(v)
		}
	} else {
		_, b.exported = st.machine.Vars[name]
	}
	return st.put(name, b)
}

func (c *command) set(name string, v value) { c.st = assigned(&c.f, c.st, name, v) }

func (c *command) export(name string) {
	b := c.st.get(name)
	b.exported = true
	c.st = c.st.put(name, b)
}

func (c *command) assign(a *syntax.Assign, exported bool) {
	if a.Name == nil {
		return
	}
	name, v := a.Name.Value, scalar(c.text(a.Value))
	if a.Array != nil {
		v = c.array(a.Array)
	}
	switch {
	case a.Index != nil:
		c.arithmetic(a.Index)
		v = scalar(word.Unknown(v.first().Origin))
	case a.Append && a.Array != nil:
		v.words = slices.Concat(c.lookup(name).words, v.words)
		c.w.spend(&c.f, len(v.words))
	case a.Append:
		v = scalar(word.Concat(c.lookup(name).first(), v.first()))
		c.w.spend(&c.f, len(v.first().Text))
	}
	c.setVariable(name, v, exported)
}

func (c *command) array(array *syntax.ArrayExpr) value {
	words, indexed := []word.Word{}, false
	for _, element := range array.Elems {
		if element.Index != nil {
			indexed = true
			c.arithmetic(element.Index)
		}
		if element.Value != nil {
			words = append(words, c.fields([]*syntax.Word{element.Value})...)
		}
	}
	if indexed {
		words = append([]word.Word{word.Unknown(0)}, words...) // their places are not followed
	}
	return value{words: words}
}

// setVariable makes an assignment that the command spells out, which a rule may care about.
func (c *command) setVariable(name string, v value, exported bool) {
	if origin := c.loadedFrom(name, v.first().Text); origin != 0 {
		v = scalar(word.Word{Text: v.first().Text, Origin: origin})
	}
	c.trace(v.words...)
	c.auditZshVariable(name)
	if c.set(name, v); exported {
		c.export(name)
	}
	text := v.first()
	if hidesSubscript(text.Text) {
		c.unreadable(hiddenSubscript)
	}
	if name[0] < 'A' || name[0] > 'Z' {
		return
	}
	c.w.report.Calls = append(c.w.report.Calls, &Call{
		Site: c.f.site, Name: Assign, Modelled: true, Via: c.f.via, Argv: []word.Word{{Text: Assign}, text.With(name + "=" + text.Text)},
	})
	switch name {
	case "GLOBIGNORE", "CDPATH":
		c.w.report.Shifting = true
	case "BASH_ENV":
		c.Run(programs.Code{Script: text})
	case "PS4", "PS1", "PS0":
		if holdsSubstitution(text.Text) {
			c.Unclear(name + " holds a command that the shell runs later")
		}
	case "PROMPT_COMMAND", "PAGER", "GIT_PAGER", "MANPAGER", "EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR",
		"GIT_SSH_COMMAND", "GIT_EXTERNAL_DIFF", "RSYNC_RSH":
		quiet := c.child()
		quiet.f.out, quiet.f.muted, quiet.f.lenient = nil, true, true
		quiet.Launch(programs.Launch{Script: text, NoStdin: true})
	}
}

// declareClause handles export, local and their kin where the parser has read their assignments.
func (c *command) declareClause(clause *syntax.DeclClause) flow {
	d := declaration{builtin: clause.Variant.Value}
	for _, arg := range clause.Args {
		switch {
		case arg.Name == nil && arg.Value != nil:
			c.declare(&d, c.fields([]*syntax.Word{arg.Value}))
		case arg.Name == nil:
		case arg.Naked:
			c.arithmetic(arg.Index)
			c.declare(&d, []word.Word{{Text: arg.Name.Value}})
		default:
			c.assign(arg, false)
			c.applyAttributes(&d, arg.Name.Value)
		}
	}
	c.listVariables(&d)
	return both(c.st)
}

type declaration struct {
	builtin, options string
	names            int
}

// declare handles the arguments of export and its kin that are plain words.
func (c *command) declare(d *declaration, args []word.Word) {
	for _, arg := range args {
		name, text, assigns := strings.Cut(arg.Text, "=")
		switch {
		case strings.HasPrefix(name, "-") || strings.HasPrefix(name, "+"):
			d.options += name
			continue
		case hidesSubscript(arg.Text) || strings.HasPrefix(text, "(") && holdsSubstitution(text):
			c.unreadable(hiddenSubscript)
		case strings.Contains(d.options, "f"):
		case !isName(name):
			c.st = c.w.forget(c.st)
			c.load(arg.Origin)
		case strings.Contains(d.options, "p") && !assigns:
			c.Print(unknownStream(c.Variable(name).Origin))
		case assigns:
			c.setVariable(name, scalar(arg.With(text)), false)
			c.applyAttributes(d, name)
		default:
			if d.builtin == "local" {
				c.set(name, value{})
			}
			c.applyAttributes(d, name)
		}
		d.names++
	}
}

func (c *command) applyAttributes(d *declaration, name string) {
	d.names++
	if getopt.Listed("local declare typeset", d.builtin) && !strings.Contains(d.options, "g") {
		c.local(name)
	}
	if d.builtin == "export" || strings.Contains(d.options, "x") {
		c.export(name)
	}
	if d.builtin == "export" {
		return
	}
	b := c.st.get(name)
	if target := c.lookup(name).first().Text; strings.Contains(d.options, "n") && isName(target) {
		// A reference: either name may now change the other.
		referred := c.st.get(target).with(scalar(word.Unknown(0)))
		referred.sticky = true
		c.st = c.st.put(target, referred)
		b.values = referred.values
	}
	if strings.ContainsAny(d.options, "niluA") {
		b = b.with(scalar(word.Unknown(0)))
	}
	if strings.ContainsAny(d.options, "niluAr") || d.builtin == "readonly" {
		b.sticky = true
		c.st = c.st.put(name, b)
	}
}

// listVariables covers export and declare without names, which print the environment.
func (c *command) listVariables(d *declaration) {
	if d.names == 0 && !strings.ContainsAny(d.options, "fF") {
		c.Print(unknownStream(c.Environment()))
	}
}

// read gives each variable what a line of the input may hold.
func (c *command) read(args []word.Word) {
	options := getopt.Spec{Ordered: true, Values: "-a -d -i -n -N -p -t -u"}.Parse(args)
	names := append(options.Values("-a"), options.Operands...)
	if len(names) == 0 {
		names = []word.Word{{Text: "REPLY"}}
	}
	input := c.stdin()
	line := word.Unknown(input.Origin)
	if lines := strings.Split(strings.TrimSuffix(input.Text, "\n"), "\n"); len(names) == 1 && len(lines) <= maxAlternatives &&
		!options.Has("-a -n -N -u") && !strings.Contains(input.Text, `\`) && c.w.spend(&c.f, len(input.Text)) {
		if i := c.pick(choiceKey{name: "read"}, len(lines)); i >= 0 {
			line.Text = strings.Trim(lines[i], " \t")
		}
	}
	for i, name := range names {
		field := line
		if i == 0 && len(names) > 1 && c.lookup("IFS").first().Text == "=" {
			field.Origin = line.Origin.As(word.Names)
		} else if len(names) > 1 || options.Has("-a -d -n -N") {
			field.Origin = line.Origin.As(word.Altered)
		}
		c.setNamed(name.Text, field)
	}
}

// setNamed assigns to a variable whose name is an argument.
func (c *command) setNamed(name string, text word.Word) {
	if c.auditOperand(name); isName(name) {
		c.set(name, scalar(text))
	} else {
		c.st = c.w.forget(c.st)
	}
}

func (c *command) unset(args []word.Word) {
	options := getopt.Spec{Ordered: true}.Parse(args)
	for _, name := range options.Operands {
		c.auditOperand(name.Text)
		if !isName(name.Text) {
			c.st = c.w.forget(c.st)
			continue
		}
		key := keyFunction + name.Text
		if options.Has("-f") {
			c.st = c.st.putValue(key, value{})
			continue
		}
		c.set(name.Text, value{})
		c.st = c.st.put(key, c.st.get(key).with(value{})) // with no such variable, the function goes
	}
}
