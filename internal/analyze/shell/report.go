package shell

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Report is all that a command may do, on any of its branches.
type Report struct {
	Calls   []*Call
	Effects []Effect
	Gaps    []Gap
	Shown   []Showing
	// Secrets are what may be secret among the things that it reads, in the order of their numbers. See [word.Holding].
	Secrets []programs.Secret
	// Shifting says that the command moves files, makes links or changes how
	// patterns expand, so a look at the disk beforehand can mislead.
	Shifting bool

	bySpan map[word.Span][]*Call
}

// Site says where something stands and how it is reached.
type Site struct {
	Span   word.Span // in the outermost text
	Script *Script   // the file that holds it, or nil
	Line   int       // in that file
	Paths  *paths.Policy
	Host   string // names the place, unless it is here
	Place  programs.Place

	Bulk        bool // once for each of many names, as under xargs
	Detached    bool // keeps running after the command
	Conditional bool // in a branch of its script
	Dormant     bool // in a function that nothing calls
	Excused     bool // set by the rules: one matches, but its script is trusted
}

// Script is a file of code that the command runs.
type Script struct {
	Path    string
	Content string
	Written bool // the command itself writes or changes it first
	Foreign bool // a makefile that a tool has generated, or that is not the project's
}

// Assign is the name of the call that stands for setting variables. Its
// arguments are NAME=value.
const Assign = "="

// Call is one start of a program, a builtin or a script.
type Call struct {
	Site
	Name  string      // see [programs.Name]
	Argv  []word.Word // with the program
	Dir   string
	Stdin programs.Stream
	Piped bool  // Stdin comes from the command itself
	Via   *Call // the program that starts it, if one does
	// Modelled says that the analysis knows what the program does with its arguments.
	Modelled bool
	Windows  bool // read as cmd or PowerShell reads it

	vars *node
}

// Assigned returns the values that the command may have given a variable by the time of the call.
func (c *Call) Assigned(name string) (values []word.Word) {
	if leaf := c.vars.find(name); leaf != nil {
		for _, v := range leaf.values {
			values = append(values, v.first())
		}
	}
	return values
}

// Args returns the arguments without the program.
func (c *Call) Args() []word.Word { return c.Argv[1:] }

// Effect is something done to a file, a host or a database.
type Effect struct {
	programs.Effect
	Site
	Call *Call // nil for a redirection

	// For an effect on a file:
	Path    string // absolute and clean
	Real    string // Path with links followed as the program follows them
	Spelled string // absolute, but with its dots and trailing slash
}

// GapKind says in what way a command is not understood.
type GapKind uint8

// The kinds of gap.
const (
	OverLimit        GapKind = iota + 1 // too long or too deep
	Unreadable                          // does not parse, or bash may read it otherwise
	UnknownProgram                      // the program's name is not known
	Unclear                             // a known construct whose outcome cannot be followed
	ForkBomb                            // starts copies of itself without end
	ControlCharacter                    // can make a terminal show other text than will run
)

// Gap is a part of a command that cannot be vouched for.
type Gap struct {
	Site
	Kind   GapKind
	Reason string
}

// MayChange is false only if the command provably changes no file.
func (r *Report) MayChange() bool {
	return len(r.Gaps) > 0 || slices.ContainsFunc(r.Calls, (*Call).mayChange) || slices.ContainsFunc(r.Effects, func(e Effect) bool {
		return e.Kind == programs.UnknownCode || e.Kind.Changes() && !getopt.Listed("/dev/null /dev/stdout /dev/stderr", e.Path)
	})
}

func (c *Call) mayChange() bool {
	if c.Name == Assign { // most others could choose what a reading program loads or starts
		name, _, _ := strings.Cut(c.Argv[len(c.Argv)-1].Text, "=")
		return len(c.Argv) > 2 || name != strings.ToLower(name) && !getopt.Listed("LANG LC_ALL TZ NO_COLOR COLUMNS", name)
	}
	program := c.Argv[0].Text
	isInstalled := program == c.Name || c.IsSystemProgram(program)
	return !isInstalled || c.Windows || !programs.OnlyReads(c.Name, c.Args())
}

// Detaches reports whether a part of the command keeps running after it.
func (r *Report) Detaches() bool {
	return slices.ContainsFunc(r.Calls, func(c *Call) bool { return c.Detached })
}

// CallsAt returns the calls that one statement of the text makes. It is not safe for concurrent use.
func (r *Report) CallsAt(span word.Span) []*Call {
	if r.bySpan == nil {
		r.bySpan = map[word.Span][]*Call{}
		for _, call := range r.Calls {
			r.bySpan[call.Span] = append(r.bySpan[call.Span], call)
		}
	}
	return r.bySpan[span]
}
