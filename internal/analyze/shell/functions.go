package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// function is a definition, with the place where it was made.
type function struct {
	decl   *syntax.FuncDecl
	frame  frame
	state  state
	called bool
}

func (w *walker) define(f *frame, st state, decl *syntax.FuncDecl) state {
	if decl.Name == nil {
		return st
	}
	// A loop may define it again; that is still one function.
	key := keyFunction + decl.Name.Value
	defined := &function{decl: decl, frame: *f}
	for _, v := range st.get(key).values {
		if v.function != nil && v.function.decl == decl {
			defined = v.function
		}
	}
	st = st.put(key, binding{values: []value{{function: defined}}, shell: f.shell})
	if defined.state.machine == nil {
		w.functions = append(w.functions, defined)
	}
	defined.state = st
	return st
}

// function returns the function that name stands for in this run, or nil.
func (c *command) function(name string) *function {
	if len(c.w.functions) == 0 {
		return nil
	}
	key := keyFunction + name
	b := c.st.get(key)
	if b.shell < c.f.shell {
		b = b.with(value{}) // a child shell has it only if it was exported
	}
	if i := c.pick(choiceKey{name: key}, len(b.values)); i >= 0 {
		return b.values[i].function
	}
	return nil
}

func (w *walker) invoke(caller *frame, st state, fn *function, args []word.Word) flow {
	fn.called = true
	if w.recurses(caller, func(a *activation) bool { return a.function == fn }, "the function "+fn.decl.Name.Value) {
		return both(st)
	}
	f := *caller
	f.src, f.exits, f.pipeline = fn.frame.src, nil, nil
	if f.site.Script != fn.frame.site.Script {
		f.site.Script, f.site.Conditional = fn.frame.site.Script, false
	}
	f.active = &activation{caller: caller.active, function: fn, forks: f.forks}
	body := w.statement(&f, st.putValue(keyArguments, value{words: append([]word.Word{}, args...)}), fn.decl.Body)
	restore := func(after state) state {
		after = w.join(after, f.active.returned).put(keyArguments, st.get(keyArguments))
		for _, name := range f.active.locals {
			after = after.put(name, st.get(name))
		}
		return after
	}
	if body.ok == body.failed {
		return both(restore(body.ok))
	}
	return flow{restore(body.ok), restore(body.failed)}
}

// recurses reports code that is already running. Through a pipe or a background job, that is a fork bomb.
func (w *walker) recurses(f *frame, same func(*activation) bool, what string) bool {
	for a := f.active; a != nil; a = a.caller {
		if !same(a) {
			continue
		}
		if f.forks > a.forks {
			w.gap(f.site, ForkBomb, what+" starts copies of itself")
		} else {
			w.gap(f.site, Unclear, what+" calls itself")
		}
		return true
	}
	return false
}

// walkDormant walks the functions from the given one on that nothing has
// called, since a later command in the same shell may.
func (w *walker) walkDormant(from int) {
	for i := from; i < len(w.functions); i++ {
		if fn := w.functions[i]; !fn.called {
			f := fn.frame
			f.out, f.stdin = nil, nil
			f.site.Dormant, f.site.Conditional = true, true
			w.invoke(&f, fn.state, fn, []word.Word{word.Unknown(0)})
		}
	}
}

// local makes a name the running function's own.
func (c *command) local(name string) {
	if a := c.f.active; a != nil && a.function != nil && !slices.Contains(a.locals, name) && c.w.spend(&c.f, len(a.locals)) {
		a.locals = append(a.locals, name)
	}
}
