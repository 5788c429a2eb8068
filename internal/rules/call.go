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
//
// Its words are matched in any letter case. "a|b" is either, "*" is any text
// within a word, and "…" is any number of words. One that starts with a dash
// is an option that has to be given, anywhere.
type phrase struct{ programs, words string }

func (c *call) says(words string) bool {
	var wanted []string
	for want := range strings.FieldsSeq(words) {
		if want[0] != '-' {
			wanted = append(wanted, want)
		} else if !anyWord(c.Args(), func(text string) bool { return isOption(text, want) }) {
			return false
		}
	}
	return follows(c.Args(), wanted)
}

func isOption(text, options string) bool {
	name, value, _ := strings.Cut(word.Lower(text), "=")
	if !strings.HasPrefix(name, "-") || value == "false" {
		return false
	}
	for option := range strings.SplitSeq(options, "|") {
		clustered := len(option) == 2 && len(name) <= 4 && !strings.HasPrefix(name, "--") && strings.Contains(name[1:], option[1:])
		if name == option || name == "-"+option || clustered {
			return true
		}
	}
	return false
}

// follows reports whether args hold the wanted words in order. Only options, and
// words that may be their values, can stand before and between them.
func follows(args []word.Word, wanted []string) bool {
	// Bit i says that the words so far can be read as the first i wanted ones.
	reached, afterOption := uint(1), false
	for _, arg := range args {
		if strings.HasPrefix(arg.Text, "-") {
			afterOption = !strings.Contains(arg.Text, "=")
			continue
		}
		next := reached & (1 << len(wanted))
		for i, want := range wanted {
			switch {
			case reached&(1<<i) == 0:
			case want == "…":
				reached |= 2 << i
				next |= 1 << i
			case matchesAny(want, word.Lower(arg.Text)):
				next |= 2 << i
			}
		}
		if afterOption {
			next |= reached
		}
		if reached, afterOption = next, false; reached == 0 {
			return false
		}
	}
	return reached&(1<<len(wanted)) != 0
}

func matchesAny(patterns, text string) bool {
	for pattern := range strings.SplitSeq(patterns, "|") {
		if pattern == text || strings.Contains(pattern, "*") && word.Match(word.Glob(pattern), text) {
			return true
		}
	}
	return false
}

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
