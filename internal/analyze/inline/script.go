package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// handler says what a builtin does and returns.
type handler func(*machine, call) value

type builtin struct {
	run      handler
	property bool // it runs when it is named, without a call
}

// dialect is the builtins of one language. They go by full names such as
// "os.path.join". "class.name" is a method of a class, "class.*" its other
// members, and ".name" a method of anything.
type dialect struct {
	syntax         Language
	localByDefault bool   // assignment in a function makes a local variable
	pathClass      string // the class whose / joins paths
	builtins       map[string]builtin
	modules        map[string]bool
	aliases        map[string]string
	gate           *gate
}

func newDialect(syntax Language) *dialect {
	d := &dialect{
		syntax: syntax, localByDefault: syntax == Python || syntax == Ruby || syntax == PHP,
		builtins: make(map[string]builtin, 400), modules: map[string]bool{}, aliases: map[string]string{},
	}
	d.addCommon()
	return d
}

// define adds builtins that do nothing outside the program.
func (d *dialect) define(prefix, names string, run handler) { d.add(prefix, names, builtin{run: run}) }

func (d *dialect) property(prefix, names string, run handler) {
	d.add(prefix, names, builtin{run: run, property: true})
}

// sink adds builtins that may lead to an action.
func (d *dialect) sink(prefix, names string, run handler) {
	d.define(prefix, names, run)
	if d.gate != nil {
		d.gate.watch(prefix, names)
	}
}

func (d *dialect) add(prefix, names string, b builtin) {
	for name := range strings.FieldsSeq(names) {
		d.builtins[prefix+name] = b
	}
	for i := range len(prefix) {
		if prefix[i] == '.' && i > 0 {
			d.modules[prefix[:i]] = true
		}
	}
}

// alias makes other names for a module or a builtin.
func (d *dialect) alias(name, others string) {
	for other := range strings.FieldsSeq(others) {
		d.aliases[other] = name
		if d.gate != nil {
			d.gate.alias(name, other)
		}
	}
}

func (d *dialect) knows(name string) bool { return d.modules[name] || d.builtins[name].run != nil }

func (d *dialect) canonical(name string) string {
	if other, ok := d.aliases[name]; ok {
		return other
	}
	dot := strings.LastIndexAny(name, ".:")
	if dot < 0 || d.knows(name) {
		return name
	}
	switch owner, last := name[:dot], name[dot+1:]; {
	case name[dot] == ':' && d.syntax == Perl, listed(" builtins __builtins__ globalThis global window Kernel ", owner):
		return d.canonical(last)
	case d.syntax == Python && listed(" os sys shutil subprocess ", last): // one module, reached through another
		return last
	case d.aliases[owner] != "":
		return d.aliases[owner] + "." + last
	}
	return name
}

// frame is the state of the function or program that is being evaluated.
type frame struct {
	scope    *scope
	owner    value
	code     word.Word
	returned []value
}

// machine evaluates a program as far as that can be done without running it.
type machine struct {
	frame
	out     *report
	dialect *dialect
	src     Source
	globals *scope
	pos     int // where the call being made starts
	depth   int
	reserve int // the part of the budget that is kept for calls and actions

	branch, branches int // the innermost branch that may not run, and how many there have been
	changes          []change
	uncalled         []*function
	recursing        bool
	repeating        bool // in a loop's second round, where inner loops get none
	timers           []func() value
	ended            bool // only timers and uncalled functions are left
	sinks            int  // how many calls have reached outside the program

	imported    []string         // modules whose every name was imported
	attributes  map[string]value // what was stored in modules, by full name
	environment map[string]value
	directory   string // where the program has moved to, or ""
	files       []*written
	contents    map[string]*written
	sql         sqlSession
	inMemory    bool // an in-memory database was configured
}

func readScript(out *report, d *dialect, src Source, code word.Word) {
	if isUnknown(code.Text) {
		out.add(Eval, 0, code)
		return
	}
	if d.gate != nil && code.Origin&foreign == 0 && !d.gate.opens(code.Text) {
		return
	}
	evaluate(out, d, src, code)
}

func evaluate(out *report, d *dialect, src Source, code word.Word) {
	m := &machine{out: out, dialect: d, src: src, globals: &scope{}}
	m.attributes, m.environment, m.contents = map[string]value{}, map[string]value{}, map[string]*written{}
	m.scope, m.inMemory = m.globals, strings.Contains(code.Text, ":memory:")
	m.reserve = out.budget / 4
	if result := m.run(code); src.PrintsResult {
		printed(m, call{args: []value{result}})
	}
	m.runUncalled()
	m.closeFiles()
}

func (m *machine) run(code word.Word) value {
	outer := m.code
	m.code = code
	result := m.eval(parse(m.out, m.dialect.syntax, code.Text))
	m.code = outer
	return result
}

// runText reads code that the program evaluates.
func (m *machine) runText(code word.Word) value {
	m.sinks++
	result := unknown(code.Origin)
	if isUnknown(code.Text) || code.Origin&lost != 0 {
		m.emit(Eval, code)
		return result
	}
	m.out.nested(m.pos, 4*len(code.Text), func() { result = m.orUnknown(m.run(code.With(word.Unglob(code.Text)))) })
	return result
}

// emit reports an action of the call being made.
func (m *machine) emit(kind Kind, args ...word.Word) {
	m.sinks++
	size := 16
	for i, arg := range args {
		size += len(arg.Text)/4 + 1
		if arg.Origin&lost != 0 && kind != ReadFile && (i == 0 || kind == Exec) {
			m.out.giveUp(m.pos, tooComplex)
		}
		args[i] = m.export(arg)
	}
	if !m.out.spend(size) {
		m.out.giveUp(m.pos, tooComplex)
	}
	if !m.out.gaveUp {
		m.out.add(kind, m.pos, args...)
	}
}

// export makes a word fit to leave the package.
func (m *machine) export(w word.Word) word.Word {
	if w.Origin&anchored != 0 && m.directory != "" && strings.HasPrefix(w.Text, ".") {
		w.Text = word.Some + "/" + w.Text // the folder it is relative to has been left
	}
	if w.Origin &^= anchored | lost; word.IsLiteral(w.Text) {
		w.Origin &= word.Decoded
	}
	return w
}
