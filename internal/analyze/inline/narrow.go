package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// narrow applies a test such as name.endswith(".pyc") to a variable that
// stands for every entry of a folder. It returns a function that undoes this.
func (m *machine) narrow(condition *node) func() {
	if condition.kind == nOperators && (condition.kids[1].op == "and" || condition.kids[1].op == "&&") {
		for _, kid := range condition.kids {
			if kid.op == "or" || kid.op == "||" {
				return nil
			}
		}
		for _, kid := range condition.kids {
			if undo := m.narrow(kid); undo != nil {
				return undo
			}
		}
	}
	subject, shape := nameTest(condition)
	if shape == "" {
		return nil
	}
	v := m.scope.find(subject)
	if v == nil || v.kind != vText || !strings.HasSuffix(v.Text, word.Star) || !m.afford(len(v.Text)) {
		return nil
	}
	before := v.Text
	narrowed := before[:len(before)-1] + shape
	v.Text = narrowed
	return func() {
		if v.Text == narrowed {
			v.Text = before
		}
	}
}

// nameTest returns the variable that a condition tests, and the pattern that passes.
func nameTest(n *node) (subject, shape string) {
	k := n.kids
	switch {
	case n.kind == nOperators && len(k) == 2 && k[1].op == "in" && k[0].kind == nText:
		return k[1].text, word.Star + k[0].text + word.Star
	case n.kind == nOperators && len(k) == 2 && listed(" == === eq ", k[1].op) && k[1].kind == nText:
		if left := k[0].kids; k[0].kind == nChain && len(left) == 2 && listed(" suffix name ", left[1].text) {
			return left[0].text, word.Star + k[1].text
		}
		return k[0].text, k[1].text
	case n.kind != nChain || len(k) < 3:
		return "", ""
	}
	method, args := word.Lower(k[len(k)-2].text), k[len(k)-1].kids
	switch {
	case len(args) != 1 || args[0].kind != nText:
	case method == "endswith" || method == "end_with?":
		return k[0].text, word.Star + args[0].text
	case method == "startswith" || method == "start_with?":
		return k[0].text, args[0].text + word.Star
	}
	return "", ""
}

// skipsUnless returns the test of "if not test: continue", or nil.
func skipsUnless(n *node) *node {
	if n.kind != nMaybe || n.kids[0].kind != nOpaque || len(n.kids[0].kids) != 1 {
		return nil
	}
	body := n.kids[1]
	if len(body.kids) == 1 {
		body = body.kids[0]
	}
	if body.kind != nName || body.text != "continue" && body.text != "next" {
		return nil
	}
	return n.kids[0].kids[0]
}

// filtered is list.filter(test). It keeps every item, narrowed where the test is of a name.
func filtered(m *machine, c call) value {
	test := c.arg(1)
	if test.kind != vFunction {
		return unknown(originOf(c.args))
	}
	_, shape := nameTest(test.box.function.definition.kids[1])
	kept := m.loop(c.arg(0), 1, func(item value) value {
		m.invoke(test, call{args: []value{item}})
		if folder, ok := strings.CutSuffix(item.Text, word.Star); ok && m.afford(len(folder)+len(shape)) {
			if item.Text = folder + shape; shape == "" {
				item.Text += word.Some
			}
		}
		return item
	})
	kept.box.partial = true
	return kept
}
