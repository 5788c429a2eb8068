package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/makefile"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// runMake walks the recipes that make may run. The code's name is the folder, and its arguments are make's operands.
func (c *command) runMake(code *programs.Code) {
	c.st = c.st.movedTo(c.Abs(code.Name.Text))
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	if code.Script.Text != "" {
		names = []string{code.Script.Text}
	}
	for _, name := range names {
		if file := c.projectFile(c.Abs(name)); file != nil {
			file.Foreign = !c.f.site.Paths.InProject(file.Path) || strings.Contains(word.Lower(file.Content[:min(len(file.Content), 512)]), "generated")
			c.runRecipes(file, code.Args)
			return
		}
	}
}

func (c *command) runRecipes(file *Script, args []word.Word) {
	operands := make([]string, len(args))
	for i, arg := range args {
		operands[i] = word.Unglob(arg.Text)
	}
	task := file.Path + " " + strings.Join(operands, " ")
	if c.isRunningTask(task) {
		return
	}
	if !file.Written { // a long one does not use up the command's budget
		defer func(fuel int) { c.w.fuel = fuel }(c.w.fuel)
		c.w.fuel = fuelFor(len(file.Content))
	}
	if !c.w.spend(&c.f, len(file.Content)) {
		return
	}
	commands, complete := makefile.Commands(file.Content, c.dir(), operands)
	c.f.reparses = min(c.f.reparses, 1)
	c.f.active = &activation{caller: c.f.active, task: task}
	c.f.enter(file)
	if !complete {
		c.w.gap(c.f.site, Unclear, "the makefile expands to too much to follow")
	}
	c.f.lenient = true // what a recipe starts is often named by a function or an included file
	for _, line := range commands {
		if _, err := parse(newSource(line.Text).text, syntax.LangBash); err != nil && word.HasHole(line.Text) {
			continue // the unknown part holds some of its syntax
		}
		recipe := c.child()
		recipe.f.site.Line, recipe.f.site.Conditional = line.Line, line.Conditional
		recipe.runShell(programs.Code{Text: programs.Stream{Word: word.Word{Text: line.Text}}}, nil)
	}
}
