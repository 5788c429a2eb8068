package shell

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

const maxAlternatives = 8

// Keys that no variable can have.
const (
	keyDir       = " dir"
	keyDirStack  = " dirs"
	keyErrexit   = " errexit"
	keyLastPipe  = " lastpipe"
	keyTrace     = " xtrace"
	keyLoaded    = " loaded" // stands for variables whose names are not known
	keyArguments = "@"
	keyFunction  = " function " // followed by its name
)

// state is what a shell remembers. It is immutable, so a copy is a subshell.
type state struct {
	vars    *node
	machine *Machine
	dead    bool // no run gets here, as after exit
}

// flow is the state after a command, by its exit status.
type flow struct{ ok, failed state }

func both(st state) flow { return flow{st, st} }

func (s state) ended() state {
	s.dead = true
	return s
}

// binding is all that a name may stand for.
type binding struct {
	values   []value
	shell    int16 // the shell that set it
	exported bool
	sticky   bool // an attribute such as readonly makes assignments unreliable
}

// value is a scalar, an array or a function. The zero value is unset.
type value struct {
	words    []word.Word
	function *function
}

func scalar(w word.Word) value { return value{words: []word.Word{w}} }

func (v value) equal(other value) bool {
	return v.function == other.function && (v.words == nil) == (other.words == nil) && slices.Equal(v.words, other.words)
}

func (v value) first() word.Word {
	if len(v.words) == 0 {
		return word.Word{}
	}
	return v.words[0]
}

// with adds an alternative. The last one stands for all that there is no room for.
func (b binding) with(v value) binding {
	if slices.ContainsFunc(b.values, v.equal) {
		return b
	}
	if len(b.values) < maxAlternatives || v.function != nil {
		b.values = append(slices.Clip(b.values), v)
		return b
	}
	b.values = slices.Clone(b.values)
	last := &b.values[len(b.values)-1]
	*last = scalar(word.Unknown(last.first().Origin | v.first().Origin))
	return b
}

// get returns a name's binding, which for one never set is what the shell started with.
func (s state) get(name string) binding {
	if leaf := s.vars.find(name); leaf != nil {
		return leaf.binding
	}
	return binding{values: []value{s.initial(name)}, exported: true}
}

func (s state) initial(name string) value {
	if text, ok := s.machine.Vars[name]; ok {
		return scalar(word.Literal(text))
	}
	switch name {
	case keyDir, "PWD":
		return scalar(word.Word{Text: s.machine.Dir})
	case "IFS":
		return scalar(word.Word{Text: " \t\n"})
	case keyErrexit, keyTrace, keyLoaded, keyLastPipe, keyDirStack:
		return value{}
	case "$", "?", "#", "!", "RANDOM", "SRANDOM", "BASHPID", "PPID", "UID", "EUID", "SECONDS", "LINENO", "EPOCHSECONDS":
		return scalar(word.Word{Text: word.Digits})
	}
	if strings.HasPrefix(name, keyFunction) {
		return value{}
	}
	return scalar(word.Unknown(programs.VariableOrigin(name) | s.machine.secretIn(name)))
}

func (s state) put(name string, b binding) state {
	s.vars = s.vars.insert(&node{name: name, hash: hashOf(name), binding: b}, 0)
	return s
}

func (s state) putValue(name string, v value) state {
	return s.put(name, binding{values: []value{v}, exported: true})
}

// join returns a state that stands for either of two.
func (w *walker) join(a, b state) state {
	switch {
	case a.machine == nil || a.dead && !b.dead && b.machine != nil:
		return b
	case b.machine == nil || b.dead || a.vars == b.vars:
		return a
	}
	joined := a
	differences(a.vars, b.vars, func(name string) {
		w.fuel -= stepCost
		mine, theirs := a.get(name), b.get(name)
		for _, v := range theirs.values {
			mine = mine.with(v)
		}
		mine.exported, mine.sticky = mine.exported || theirs.exported, mine.sticky || theirs.sticky
		mine.shell = max(mine.shell, theirs.shell)
		joined = joined.put(name, mine)
	})
	return joined
}

func (w *walker) either(fl flow) state { return w.join(fl.ok, fl.failed) }

func (w *walker) joinFlows(a, b flow) flow {
	ok := w.join(a.ok, b.ok)
	if a.ok == a.failed && b.ok == b.failed {
		return both(ok)
	}
	return flow{ok, w.join(a.failed, b.failed)}
}

// forget makes every variable that the command has set possibly unknown.
func (w *walker) forget(st state) state {
	forgotten := st
	st.vars.leaves(func(name string) {
		if w.fuel -= stepCost; name[0] != ' ' && name != keyArguments && name != "IFS" {
			forgotten = forgotten.put(name, st.get(name).with(scalar(word.Unknown(0))))
		}
	})
	return forgotten
}
