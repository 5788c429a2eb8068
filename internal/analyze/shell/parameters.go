package shell

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// lookup returns the value that a name has in this run.
func (c *command) lookup(name string) value {
	b := c.st.get(name)
	if b.shell < c.f.shell && !b.exported {
		return c.st.initial(name)
	}
	if i := c.pick(choiceKey{name: name}, len(b.values)); i >= 0 {
		return b.values[i]
	}
	var origin word.Origin
	for _, v := range b.values {
		origin |= v.first().Origin
	}
	return scalar(word.Unknown(origin))
}

func (c *command) dir() string {
	if c.st.vars.find(keyDir) == nil {
		return c.st.machine.Dir
	}
	return c.lookup(keyDir).first().Text
}

// parameter expands $name and ${…}.
func (c *command) parameter(e *expansion, p *syntax.ParamExp, quoted bool) {
	if c.f.src.zsh && c.zshParameter(e, p, quoted) {
		return
	}
	if p.Param == nil || p.Names != 0 {
		c.addResult(e, word.Unknown(0), quoted)
		return
	}
	c.auditOperands(p)
	elements, separate := c.elements(p)
	switch {
	case p.Length:
		elements, separate = []word.Word{{Text: length(elements, separate || isWholeArray(p))}}, false
	case p.Slice != nil:
		elements = inForm(c.slice(p, elements), word.Altered)
	case p.Repl != nil:
		pattern, with := c.pattern(p.Repl.Orig), c.text(p.Repl.With)
		elements = inForm(c.mapWords(elements, func(text string) string { return replace(text, pattern, with.Text, p.Repl.All) }), word.Altered)
	case p.Exp != nil && p.Exp.Op <= syntax.AssignUnsetOrNull && p.Exp.Op >= syntax.AlternateUnset:
		var substituted bool
		if elements, substituted = c.fallBack(e, p, elements, quoted); substituted {
			return
		}
	case p.Exp != nil:
		form := word.Altered
		if p.Exp.Op == syntax.RemLargeSuffix && p.Exp.Word != nil && p.Exp.Word.Lit() == "=*" {
			form = word.Names
		}
		elements = inForm(c.transform(p.Exp, elements), form)
	}
	if !separate && (quoted || !e.splits) {
		c.addResult(e, word.Join(elements, c.joiner()), quoted)
		return
	}
	for i, element := range elements {
		if i > 0 {
			e.nextElement()
		}
		c.addParameter(e, p, element, quoted)
	}
}

// joiner is what "$*" puts between elements.
func (c *command) joiner() string {
	if c.st.vars.find("IFS") == nil {
		return " "
	}
	separators := c.lookup("IFS")
	if separators.words == nil {
		return " "
	}
	return separators.first().Text[:min(1, len(separators.first().Text))]
}

// auditOperands finds substitutions that the parser takes as plain text and bash does not.
func (c *command) auditOperands(p *syntax.ParamExp) {
	var operands []*syntax.Word
	if p.Exp != nil {
		operands = append(operands, p.Exp.Word)
	}
	if p.Repl != nil {
		operands = append(operands, p.Repl.Orig, p.Repl.With)
	}
	for _, operand := range operands {
		if operand != nil && slices.ContainsFunc(operand.Parts, spellsSubstitution) {
			c.unreadable("the operand of a ${…} holds a command that bash may run")
		}
	}
}

func spellsSubstitution(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.Lit:
		return holdsSubstitution(strings.ReplaceAll(part.Value, "\\`", ""))
	case *syntax.SglQuoted:
		return holdsSubstitution(part.Value)
	}
	return false
}

func subscript(p *syntax.ParamExp) string {
	if index, ok := p.Index.(*syntax.Word); ok {
		return index.Lit()
	}
	return ""
}

func isWholeArray(p *syntax.ParamExp) bool {
	return p.Param.Value == "@" || p.Param.Value == "*" || subscript(p) == "@" || subscript(p) == "*"
}

// elements returns what a parameter holds, nil if it is unset, and whether quotes keep the elements apart.
func (c *command) elements(p *syntax.ParamExp) (elements []word.Word, separate bool) {
	name := p.Param.Value
	if p.Excl {
		if name = c.named(name, "0").first().Text; p.Index != nil || !isName(name) && !isNumber(name) {
			c.arithmetic(p.Index)
			return []word.Word{word.Unknown(0)}, false
		}
	}
	switch {
	case name == "@" || name == "*":
		return c.lookup(keyArguments).words, name == "@"
	case isWholeArray(p), c.f.src.zsh && isName(name):
		return c.lookup(name).words, subscript(p) == "@"
	case p.Index != nil:
		return c.named(name, c.arithmetic(p.Index)).words, false
	}
	return c.named(name, "0").words, false
}

// named returns one element of a variable, or a positional parameter.
func (c *command) named(name, index string) value {
	if name == "#" {
		return scalar(word.Word{Text: length(c.lookup(keyArguments).words, true)})
	}
	position, err := strconv.Atoi(index)
	if isNumber(name) && name != "0" {
		position, err = strconv.Atoi(name)
		name, position = keyArguments, position-1
	}
	list := c.lookup(name).words
	// An unknown word or a pattern may stand for any number of elements.
	vague := slices.IndexFunc(list, func(w word.Word) bool { return w.Text == word.Hole || word.HasGlob(w.Text) })
	switch {
	case err != nil || position < 0:
		return scalar(word.Unknown(word.Concat(list...).Origin))
	case vague >= 0 && position > vague:
		return scalar(word.Unknown(list[vague].Origin))
	case position >= len(list):
		return value{}
	}
	return value{words: list[position : position+1]}
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func length(elements []word.Word, ofArray bool) string {
	text := word.Concat(elements...).Text
	switch {
	case !word.IsLiteral(text):
		return word.Digits
	case ofArray:
		return strconv.Itoa(len(elements))
	}
	return strconv.Itoa(utf8.RuneCountInString(text))
}

// fallBack handles ${x:-…} and its kin. It reports whether it added the operand in place of the value.
func (c *command) fallBack(e *expansion, p *syntax.ParamExp, elements []word.Word, quoted bool) ([]word.Word, bool) {
	op := p.Exp.Op
	orNull := op == syntax.AlternateUnsetOrNull || op == syntax.DefaultUnsetOrNull || op == syntax.ErrorUnsetOrNull || op == syntax.AssignUnsetOrNull
	current := word.Concat(elements...)
	missing := len(elements) == 0 || orNull && current.Text == ""
	maybe := word.Only(current.Text, word.Hole)
	if op == syntax.ErrorUnset || op == syntax.ErrorUnsetOrNull {
		c.text(p.Exp.Word)
		if orNull && (maybe || missing) {
			elements = []word.Word{current.With(word.Some)} // with an empty value, the command never runs
		}
		return elements, false
	}
	if maybe && p.Param.Value == "TMPDIR" && op == syntax.DefaultUnsetOrNull {
		missing = true // one temporary folder stands for another
	} else if maybe {
		if missing = c.pick(choiceKey{name: "?" + p.Param.Value}, 2) == 1; !missing && orNull {
			elements = []word.Word{current.With(word.Some)}
		}
	}
	alternate := op == syntax.AlternateUnset || op == syntax.AlternateUnsetOrNull
	switch {
	case missing == alternate:
		c.text(p.Exp.Word) // not used in this run, but nothing is pruned
		if alternate {
			return nil, false
		}
		return elements, false
	case op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull:
		given := c.text(p.Exp.Word)
		c.set(p.Param.Value, scalar(given))
		return []word.Word{given}, false
	case p.Exp.Word == nil:
		return nil, false
	case quoted:
		c.quoted(e, p.Exp.Word.Parts, "$`\"\\\n}")
	default:
		c.unquotedOperand(e, p.Exp.Word.Parts)
	}
	return nil, true
}

// unquotedOperand is [command.unquoted] for text in which even literal blanks split.
func (c *command) unquotedOperand(e *expansion, parts []syntax.WordPart) {
	for i, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok && e.splits && !strings.Contains(literal.Value, `\`) {
			c.addResult(e, word.Word{Text: c.expandTildes(e, c.f.src.decode(literal.Value), i == 0, i == len(parts)-1)}, false)
		} else {
			c.unquoted(e, parts[i:i+1])
		}
	}
}

func (c *command) slice(p *syntax.ParamExp, elements []word.Word) []word.Word {
	offset, offsetErr := strconv.Atoi(c.arithmetic(p.Slice.Offset))
	count, countErr := strconv.Atoi(c.arithmetic(p.Slice.Length))
	if p.Slice.Offset == nil {
		offset, offsetErr = 0, nil
	}
	whole := word.Concat(elements...)
	if offsetErr != nil || p.Slice.Length != nil && countErr != nil || !word.IsLiteral(whole.Text) {
		return []word.Word{word.Unknown(whole.Origin)}
	}
	if !isWholeArray(p) {
		return []word.Word{whole.With(string(window([]rune(whole.Text), offset, count, p.Slice.Length != nil)))}
	}
	if p.Index == nil {
		elements = append([]word.Word{c.lookup("0").first()}, elements...)
	}
	return window(elements, offset, count, p.Slice.Length != nil)
}

// window cuts a list as ${x:offset:count} does: negative numbers count from the end.
func window[T any](list []T, offset, count int, counted bool) []T {
	if offset < 0 {
		offset += len(list)
	}
	if offset < 0 || offset > len(list) {
		return nil
	}
	list = list[offset:]
	if count < 0 {
		count += len(list)
	}
	if counted {
		list = list[:max(0, min(count, len(list)))]
	}
	return list
}
