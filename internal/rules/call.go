package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules/wording"
)

// call is a call as a rule sees it.
type call struct {
	*shell.Call
	*judge
	starts *shell.Call // the command that its own words spell out, if they do

	// What the rules and the packs have made of it so far.
	parsed  bool // a rule's code reads its program's arguments
	listed  bool // a built-in form names its program, which so has subcommands
	routine bool // a built-in pack knows this use, so it needs no guess
	letPass bool // a built-in rule matches, but not in a trusted script, as this is
}

func (c *call) is(names string) bool { return getopt.Listed(names, c.Name) }

func (c *call) parse(values string) getopt.Args { return getopt.Spec{Values: values}.Parse(c.Args()) }

// onlyAsksForHelp is strict, since a wrong guess would let a command through.
func (c *call) onlyAsksForHelp() bool {
	n := len(c.Argv)
	if n < 2 || c.Windows {
		return n == 2 && c.Argv[1].Text == "/?"
	}
	switch last := c.Argv[n-1].Text; {
	case last == "--help" && c.Name != "kill", last == "--version" && n == 2:
	default:
		return false
	}
	return !slices.ContainsFunc(c.Argv[1:n-1], func(arg word.Word) bool { return strings.HasPrefix(arg.Text, "-") })
}

// asksForHelp knows the ways of tools with subcommands, which show help wherever it is asked for, unless as an option's value.
func (c *call) asksForHelp() bool {
	args := c.Args()
	for i, arg := range args {
		isLast, isValue := i == len(args)-1, i > 0 && wording.MayTakeValue(args[i-1].Text)
		switch text := arg.Text; {
		case text == "--":
			return false
		case isValue:
		case text == "--help", text == "-help", text == "-h" && isLast, text == "-V" && len(args) == 1, text == "help" && (i == 0 || isLast && c.Name == "aws"):
			return true
		}
	}
	return false
}

// text is the call as one line.
func (c *call) text() string {
	return word.Join(append([]word.Word{{Text: c.Name}}, c.Args()...), " ").Text
}

// whole matches the call as such: a grant for it covers the same words in the same folder.
func (c *call) whole() *match {
	text := c.text()
	return &match{detail: text, targets: []string{text + " (in " + c.Dir + ")"}}
}

// when returns [call.whole] if the condition holds.
func (c *call) when(condition bool) *match {
	if !condition {
		return nil
	}
	return c.whole()
}

// as narrows a match to some of its rule's classes.
func (m *match) as(classes ...string) *match {
	if m != nil {
		m.classes = classes
	}
	return m
}

func anyWord(words []word.Word, test func(text string) bool) bool {
	return slices.ContainsFunc(words, func(w word.Word) bool { return test(w.Text) })
}

func mentions(words []word.Word, part string) bool {
	return anyWord(words, func(text string) bool { return strings.Contains(word.Lower(text), part) })
}

func (c *call) says(words string) bool { return getopt.Says(c.Args(), words) }

func (c *call) isDryRun() bool {
	dry := false
	for _, arg := range c.Args() {
		if arg.Text == "--" {
			break
		}
		switch name, value, _ := strings.Cut(word.Lower(arg.Text), "="); name {
		case "--dry-run", "--dryrun", "--what-if", "-whatif", "--pretend", "--preview-only", "--generate-cli-skeleton":
			dry = value != "none" && value != "false" && word.IsLiteral(value)
		case "--no-dry-run":
			dry = false
		}
	}
	return dry
}
