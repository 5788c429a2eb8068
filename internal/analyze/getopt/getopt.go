// Package getopt reads a command line the way most programs do, so that a rule
// can ask for an option without caring how it was spelled.
package getopt

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// Spec describes a program's options. Each list holds spellings separated by
// spaces, such as "-u --user".
type Spec struct {
	Values   string // options that take a value
	Attached string // options whose value is optional and never a word of its own
	Flags    string // options without a value; needed only to tell an unknown option, or an abbreviation
	Ordered  bool   // the first operand ends the options, as for a program that starts another
	Words    bool   // one dash starts a whole name, as in -auto-approve
}

// Option is one option as it was given.
type Option struct {
	Name  string // with its dashes
	Value word.Word
}

// Args is a parsed command line.
type Args struct {
	Options  []Option
	Operands []word.Word
	// AfterDashes is the index of the first operand that followed "--", or -1.
	AfterDashes int

	spec Spec
}

// Parse reads args, which do not include the program's name.
func (s Spec) Parse(args []word.Word) Args {
	parsed := Args{AfterDashes: -1, spec: s}
	for i := 0; i < len(args); i++ {
		text := args[i].Text
		switch {
		case text == "--":
			parsed.AfterDashes = len(parsed.Operands)
			parsed.addOperands(args[i+1:])
			return parsed
		case len(text) < 2 || text[0] != '-':
			end := i + 1
			for end < len(args) && (s.Ordered || !strings.HasPrefix(args[end].Text, "-")) {
				end++
			}
			parsed.addOperands(args[i:end])
			i = end - 1
		case text[1] == '-' || s.Words:
			i += parsed.addLong(args[i], args[i+1:])
		default:
			i += parsed.addCluster(args[i], args[i+1:])
		}
	}
	return parsed
}

// addOperands shares the caller's slice while the operands are all in one run.
func (a *Args) addOperands(operands []word.Word) {
	if a.Operands == nil {
		a.Operands = operands[:len(operands):len(operands)]
		return
	}
	a.Operands = append(a.Operands, operands...)
}

// addLong returns how many of the following words it used.
func (a *Args) addLong(arg word.Word, following []word.Word) int {
	name, value, attached := strings.Cut(arg.Text, "=")
	if a.spec.Words && strings.HasPrefix(name, "--") {
		name = name[1:]
	}
	if attached {
		a.Options = append(a.Options, Option{name, arg.With(value)})
		return 0
	}
	if len(following) > 0 && a.takesValue(name) {
		a.Options = append(a.Options, Option{name, following[0]})
		return 1
	}
	a.Options = append(a.Options, Option{Name: name})
	return 0
}

func (a *Args) takesValue(name string) bool {
	return Listed(a.spec.Values, name) || a.spec.Flags != "" && !a.isKnown(name) && abbreviates(a.spec.Values, name)
}

func (a *Args) addCluster(arg word.Word, following []word.Word) int {
	for i := 1; i < len(arg.Text); i++ {
		name := arg.Text[:2]
		if i > 1 {
			name = "-" + arg.Text[i:i+1]
		}
		rest := arg.Text[i+1:]
		takesValue := Listed(a.spec.Values, name)
		switch {
		case takesValue && rest == "" && len(following) > 0:
			a.Options = append(a.Options, Option{name, following[0]})
			return 1
		case takesValue || Listed(a.spec.Attached, name):
			a.Options = append(a.Options, Option{name, arg.With(rest)})
			return 0
		}
		a.Options = append(a.Options, Option{Name: name})
	}
	return 0
}

// Is reports whether option is one of names, or an abbreviation of one.
func (a *Args) Is(option Option, names string) bool {
	return Listed(names, option.Name) || abbreviates(names, option.Name) && !a.isKnown(option.Name)
}

// Has reports whether any of the options in names was given.
func (a *Args) Has(names string) bool {
	_, ok := a.Value(names)
	return ok
}

// HasExactly is [Args.Has] without abbreviations. Use it for an option that
// makes a command harmless, where a wrong guess would let it through.
func (a *Args) HasExactly(names string) bool {
	for _, option := range a.Options {
		if Listed(names, option.Name) {
			return true
		}
	}
	return false
}

// Value returns the value of the last of the options in names.
func (a *Args) Value(names string) (word.Word, bool) {
	for i := len(a.Options) - 1; i >= 0; i-- {
		if a.Is(a.Options[i], names) {
			return a.Options[i].Value, true
		}
	}
	return word.Word{}, false
}

// Values returns the values of all the options in names, in order.
func (a *Args) Values(names string) []word.Word {
	var values []word.Word
	for _, option := range a.Options {
		if a.Is(option, names) {
			values = append(values, option.Value)
		}
	}
	return values
}

// Operand returns the text of the i-th operand, or "" if there are fewer.
func (a *Args) Operand(i int) string {
	if i < len(a.Operands) {
		return a.Operands[i].Text
	}
	return ""
}

// From returns the operands from the i-th on.
func (a *Args) From(i int) []word.Word { return a.Operands[min(i, len(a.Operands)):] }

// Unknown returns the first option that the spec does not list, or "".
func (a *Args) Unknown() string {
	for _, option := range a.Options {
		name := option.Name
		if !a.isKnown(name) && !abbreviates(a.spec.Values, name) && !abbreviates(a.spec.Flags, name) &&
			!abbreviates(a.spec.Attached, name) && name != "--help" && name != "--version" {
			return name
		}
	}
	return ""
}

func (a *Args) isKnown(name string) bool {
	return Listed(a.spec.Flags, name) || Listed(a.spec.Values, name) || Listed(a.spec.Attached, name)
}

// Listed reports whether name is one of the space-separated words of list.
func Listed(list, name string) bool { return find(list, name, true) }

func abbreviates(list, name string) bool {
	return len(name) > 2 && name[1] == '-' && find(list, name, false)
}

func find(list, name string, whole bool) bool {
	if name == "" || strings.IndexByte(name, ' ') >= 0 {
		return false
	}
	for from := 0; ; {
		i := strings.Index(list[from:], name)
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(name)
		if (start == 0 || list[start-1] == ' ') && (!whole || end == len(list) || list[end] == ' ') {
			return true
		}
		from = start + 1
	}
}
