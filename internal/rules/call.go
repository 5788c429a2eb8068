package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// call is a call as a rule sees it.
type call struct {
	*shell.Call
	*judge
}

func (c *call) is(names string) bool { return getopt.Listed(names, c.Name) }

func (c *call) parse(values string) getopt.Args { return getopt.Spec{Values: values}.Parse(c.Args()) }

// onlyAsksForHelp is strict, since a wrong guess would let a command through.
func (c *call) onlyAsksForHelp() bool {
	n := len(c.Argv)
	if n < 2 || c.Windows {
		return false
	}
	switch last := c.Argv[n-1].Text; {
	case last == "--help" && c.Name != "kill":
	case (last == "-h" || last == "-help") && c.is("az gcloud gh helm kubectl oc prisma pulumi "+terraforms):
	case last == "help" && c.Name == "aws", c.Argv[1].Text == "help" && c.Name == "gcloud":
	default:
		return false
	}
	return !slices.ContainsFunc(c.Argv[1:n-1], func(arg word.Word) bool { return strings.HasPrefix(arg.Text, "-") })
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

// phrase is a subcommand of some programs, for tools with too many options to list.
// Its words are those of [getopt.Says].
type phrase struct{ programs, words string }

func (c *call) says(words string) bool { return getopt.Says(c.Args(), words) }

func (c *call) isDryRun() bool {
	dry := false
	for _, arg := range c.Args() {
		if arg.Text == "--" {
			break
		}
		switch name, value, _ := strings.Cut(word.Lower(arg.Text), "="); name {
		case "--dry-run", "--dryrun", "--what-if", "-whatif", "--pretend", "--preview-only", "--sql", "--generate-cli-skeleton":
			dry = value != "none" && value != "false" && word.IsLiteral(value)
		case "--tasks", "--describe", "-t":
			dry = dry || c.is("rails rake") && arg.Text != "-t" // -T lists tasks, and -t traces them
		case "--no-dry-run":
			dry = false
		}
	}
	return dry
}
