package shell

import (
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// command is one run of a simple command: one choice among the values that its
// variables, its directory and its input may have. It is the [programs.World]
// of the program that it starts.
type command struct {
	w    *walker
	f    frame
	st   state
	runs *runs

	call    *Call
	printed output
}

// maxChoices bounds the runs of one command. What they leave out is run once more, as unknown.
const maxChoices = 32

// runs counts through the combinations of choices, like an odometer.
type runs struct {
	choices       []choice
	substitutions map[syntax.Node][]programs.Stream // walked once for all runs
	vague         bool
}

type choiceKey struct {
	name string
	node syntax.Node
}

type choice struct {
	key          choiceKey
	index, count int
}

// pick chooses one of count alternatives, the same each time in one run. It
// returns -1 in the run that stands for all the remaining ones.
func (c *command) pick(key choiceKey, count int) int {
	if count <= 1 {
		return 0
	}
	if c.runs.vague || len(c.runs.choices) >= maxChoices {
		return -1
	}
	for _, made := range c.runs.choices {
		if made.key == key {
			return made.index % count
		}
	}
	c.runs.choices = append(c.runs.choices, choice{key: key, count: count})
	return 0
}

func (r *runs) advance() bool {
	for last := len(r.choices) - 1; last >= 0; last-- {
		if r.choices[last].index++; r.choices[last].index < r.choices[last].count {
			r.choices = r.choices[:last+1]
			return true
		}
	}
	return false
}

// workspace is what [walker.each] needs while it runs. Nothing may point into it afterwards.
type workspace struct {
	command command
	runs    runs
}

var workspaces sync.Pool

// each calls run for every combination of the choices that it makes.
func (w *walker) each(f *frame, st state, run func(*command) flow) flow {
	space, reused := workspaces.Get().(*workspace)
	if !reused {
		space = new(workspace)
	}
	c, r := &space.command, &space.runs
	var after flow
	var printed []programs.Stream
	for n := 1; ; n++ {
		*c = command{w: w, f: *f, st: st, runs: r}
		if n > 1 {
			c.f.branches++
		}
		after = w.joinFlows(after, run(c))
		if c.printed.pieces > 0 {
			printed = appendNew(printed, c.printed.stream())
		}
		if r.vague || !r.advance() || !w.spend(f, stepCost) {
			break
		}
		r.vague = n >= maxChoices
	}
	*space = workspace{}
	workspaces.Put(space)
	w.print(f, printed)
	return after
}

// evaluate is [walker.each] for words that start no command.
func (w *walker) evaluate(f *frame, st state, run func(*command)) flow {
	return w.each(f, st, func(c *command) flow {
		run(c)
		return both(c.st)
	})
}

func (c *command) unreadable(reason string) { c.w.gap(c.f.site, Unreadable, reason) }

func (c *command) simple(call *syntax.CallExpr) flow {
	argv := c.fields(call.Args)
	if len(argv) == 0 {
		for _, assign := range call.Assigns {
			c.assign(assign, false)
		}
		return both(c.st)
	}
	if glob, ok := call.Args[0].Parts[0].(*syntax.ExtGlob); ok && glob.Op == syntax.GlobExcept {
		c.unreadable("bash reads !(…) as a command, unless extglob is set")
	}
	before := c.st
	for _, assign := range call.Assigns {
		c.assign(assign, true)
	}
	fl := c.dispatch(argv)
	if len(call.Assigns) == 0 {
		return fl
	}
	for _, assign := range call.Assigns {
		if assign.Name != nil {
			name := assign.Name.Value
			fl = flow{fl.ok.put(name, before.get(name)), fl.failed.put(name, before.get(name))}
		}
	}
	return fl
}

// dispatch runs a function, a builtin or a program, in the shell's order.
func (c *command) dispatch(argv []word.Word) flow {
	if fn := c.function(argv[0].Text); fn != nil {
		return c.w.invoke(c.inner(), c.st, fn, argv[1:])
	}
	return c.execute(argv)
}

// inner returns the frame for code that this command runs with its own input and output.
func (c *command) inner() *frame {
	f := c.f
	if len(f.stdin) > 1 {
		f.stdin = []programs.Stream{c.stdin()}
	}
	return &f
}

func (c *command) stdin() programs.Stream {
	if len(c.f.stdin) == 0 {
		return unknownStream(0)
	}
	if i := c.pick(choiceKey{name: "<"}, len(c.f.stdin)); i >= 0 {
		return c.f.stdin[i]
	}
	return unknownStream(originOf(c.f.stdin))
}

// execute runs a builtin or a program.
func (c *command) execute(argv []word.Word) flow {
	if len(argv) == 0 || !c.w.descend(&c.f) || !c.w.spend(&c.f, len(argv)) {
		return both(c.st)
	}
	program := argv[0].Text
	if program == "--" { // what the parser leaves of "time -- command"
		return c.execute(argv[1:])
	}
	if !word.IsLiteral(word.Base(program)) {
		return c.executeUnknown(argv)
	}
	c.creditToCaller(argv)
	name := programs.Name(program)
	c.record(name, argv)
	c.trace(argv...)
	call := c.call
	if fl, ok := c.builtin(program, argv[1:]); ok {
		call.Modelled = true
		return fl
	}
	if !c.runsWindowsCommand(name, argv) {
		c.start(name, argv)
	}
	return both(c.st)
}

func (c *command) record(name string, argv []word.Word) {
	if name == Assign {
		name = "./" + name // a program of that name is no assignment
	}
	c.call = &Call{Site: c.f.site, Name: name, Argv: argv, Dir: c.dir(), Stdin: c.stdin(), Piped: len(c.f.stdin) > 0,
		Via: c.f.via, Windows: c.f.windows, vars: c.st.vars}
	c.w.report.Calls = append(c.w.report.Calls, c.call)
}

// start describes a program by its name, and by its content where it is a script.
func (c *command) start(name string, argv []word.Word) {
	in := programs.Invocation{Name: name, Args: argv[1:], Stdin: c.call.Stdin, Piped: len(c.f.stdin) > 0}
	known := programs.Describe(in, c)
	c.call.Modelled = known
	if program := argv[0].Text; len(c.w.files) > 0 || strings.Contains(program, "/") && (!known || !c.f.site.IsSystemProgram(program)) {
		c.runProgramFile(argv)
	}
}

// executeUnknown handles a program whose name holds a pattern or unknown text.
func (c *command) executeUnknown(argv []word.Word) flow {
	program := argv[0]
	if matches := c.expandOnDisk(program.Text); len(matches) > 0 {
		for _, match := range matches {
			c.Launch(programs.Launch{Argv: append([]word.Word{{Text: match}}, argv[1:]...)})
		}
		return both(c.st)
	}
	switch {
	case program.Origin&(word.Network|word.Decoded) != 0:
		c.Affect(programs.Effect{Kind: programs.UnknownCode, Target: program})
	case word.Base(program.Text) == word.Fresh:
		c.record(word.Show(word.Fresh), argv)
		c.runProgramFile(argv)
	case !c.f.lenient && !c.f.src.isCode(program.Text):
		c.w.gap(c.f.site, UnknownProgram, "the program "+word.Show(program.Text)+" is not known until it runs")
	}
	if program.Text == word.Hole && len(argv) > 1 && word.IsLiteral(argv[1].Text) {
		c.execute(argv[1:]) // the hole may be empty, or a launcher such as sudo
	}
	c.Print(unknownStream(program.Origin &^ word.Secrets))
	return both(c.st)
}

// isCode reports whether a word is only a hole in the source itself, which has been reported already.
func (s *source) isCode(text string) bool {
	return s != nil && s.encoded && word.IsUnknown(text) && s.reported
}

func unknownStream(origin word.Origin) programs.Stream {
	return programs.Stream{Word: word.Unknown(origin)}
}

func originOf(streams []programs.Stream) word.Origin {
	var origin word.Origin
	for _, stream := range streams {
		origin |= stream.Origin
	}
	return origin
}
