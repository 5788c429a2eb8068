package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// maxUnrolled bounds how often nested loops walk their innermost body.
const maxUnrolled = 256

func (w *walker) forClause(f *frame, st state, clause *syntax.ForClause) flow {
	body := func(f *frame, st state) state { return w.either(w.statements(f, st, clause.Do)) }
	if loop, ok := clause.Loop.(*syntax.CStyleLoop); ok {
		st = w.evaluate(f, st, func(c *command) { c.arithmetic(loop.Init) }).ok
		return w.repeat(f.branch(), st, func(f *frame, st state) state {
			st = w.evaluate(f, st, func(c *command) {
				c.arithmetic(loop.Cond)
				c.arithmetic(loop.Post)
			}).ok
			return body(f, st)
		})
	}
	loop, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		return both(st)
	}
	items, exact := w.loopItems(f, st, loop)
	inner, exits := *f, state{}
	inner.exits = &exits
	if room := maxUnrolled / max(1, int(f.unrolled)); len(items) > room {
		items, exact = append(items[:room-1:room-1], word.Word{Text: word.Some}), false
	}
	inner.unrolled = max(1, f.unrolled) * int16(max(1, len(items)))
	if len(items) == 0 {
		items, exact = []word.Word{{Text: word.Some}}, false
	}
	pass := func(f *frame, st state) state {
		for _, item := range items {
			st = body(f, assigned(f, st, loop.Name.Value, scalar(item)))
			st = w.join(st, *f.exits)
		}
		return st
	}
	if exact && !clause.Select {
		return both(pass(&inner, st))
	}
	return w.repeat(inner.branch(), st, pass)
}

// loopItems returns what a loop's variable may be, and whether the body runs exactly once for each.
func (w *walker) loopItems(f *frame, st state, loop *syntax.WordIter) (items []word.Word, exact bool) {
	lists := 0
	w.evaluate(f, st, func(c *command) {
		lists++
		if loop.InPos.IsValid() {
			items = append(items, c.fields(loop.Items)...)
		} else {
			items = append(items, c.lookup(keyArguments).words...)
		}
	})
	for i, item := range items {
		if item.Text == word.Hole {
			items[i].Text = word.Some // an empty list does not run the body
		}
	}
	return items, lists == 1 && !slices.ContainsFunc(items, func(item word.Word) bool { return !word.IsLiteral(item.Text) })
}

func (w *walker) whileClause(f *frame, st state, clause *syntax.WhileClause) flow {
	return w.repeat(f, st, func(f *frame, st state) state {
		tested := w.statements(f.testing(), st, clause.Cond)
		if clause.Until {
			tested = flow{ok: tested.failed, failed: tested.ok}
		}
		return w.join(tested.failed, w.either(w.statements(f.branch(), tested.ok, clause.Do)))
	})
}

// repeat walks a body that runs any number of times. Whatever is still
// changing after a second pass becomes unknown for a third.
func (w *walker) repeat(outer *frame, st state, body func(*frame, state) state) flow {
	f, exits := *outer, state{}
	f.exits = &exits
	pass := func(before state) state {
		after := body(&f, before)
		return w.join(before, w.join(after, exits))
	}
	once := pass(st)
	if len(grown(st, once)) == 0 {
		return both(once)
	}
	twice := pass(once)
	changing := grown(once, twice)
	if len(changing) == 0 {
		return both(twice)
	}
	for _, name := range changing {
		twice = twice.put(name, widen(twice.get(name)))
	}
	return both(pass(twice))
}

// grown lists the names that may stand for more in after than in before.
func grown(before, after state) []string {
	var names []string
	differences(before.vars, after.vars, func(name string) {
		old := before.get(name).values
		if slices.ContainsFunc(after.get(name).values, func(v value) bool { return v.function == nil && !slices.ContainsFunc(old, v.equal) }) {
			names = append(names, name)
		}
	})
	return names
}

func widen(b binding) binding {
	last := b.values[len(b.values)-1].first()
	if last.Text == word.Digits || last.Text != "" && strings.Trim(last.Text, "0123456789") == "" {
		return b.with(scalar(word.Word{Text: word.Digits}))
	}
	return b.with(scalar(word.Unknown(last.Origin)))
}
