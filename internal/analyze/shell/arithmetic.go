package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// arithmetic walks an expression for what it runs and assigns, and returns its
// value as text. The walk uses a stack, since a long sum parses into a deep tree.
func (c *command) arithmetic(expression syntax.ArithmExpr) string {
	if expression == nil {
		return word.Digits
	}
	result := word.Digits
	if n, ok := c.compute(expression, 0); ok {
		result = strconv.FormatInt(n, 10)
	}
	for stack := []syntax.ArithmExpr{expression}; len(stack) > 0; {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch node := top.(type) {
		case *syntax.Word:
			c.auditOperand(c.text(node).Text)
		case *syntax.ParenArithm:
			stack = append(stack, node.X)
		case *syntax.UnaryArithm:
			if node.Op == syntax.Inc || node.Op == syntax.Dec {
				c.assignNumber(node.X)
			}
			stack = append(stack, node.X)
		case *syntax.BinaryArithm:
			if op := node.Op.String(); strings.HasSuffix(op, "=") && op != "==" && op != "!=" && op != "<=" && op != ">=" {
				c.assignNumber(node.X)
			}
			stack = append(stack, node.Y, node.X)
		}
	}
	return result
}

// auditOperand looks at text that bash evaluates again, along with the variable that it names.
func (c *command) auditOperand(text string) {
	if hidesSubscript(text) || isName(text) && hidesSubscript(c.lookup(text).first().Text) {
		c.unreadable(hiddenSubscript)
	}
}

func (c *command) assignNumber(target syntax.ArithmExpr) {
	if w, ok := target.(*syntax.Word); ok && isName(w.Lit()) {
		c.set(w.Lit(), scalar(word.Word{Text: word.Digits}))
	}
}

// compute evaluates plain sums and products of known decimal numbers.
func (c *command) compute(expression syntax.ArithmExpr, depth int) (int64, bool) {
	if depth > MaxDepth {
		return 0, false
	}
	switch node := expression.(type) {
	case *syntax.Word:
		text := node.Lit()
		if p, ok := node.Parts[0].(*syntax.ParamExp); ok && len(node.Parts) == 1 && p.Short && p.Index == nil {
			text = c.named(p.Param.Value, "0").first().Text
		} else if isName(text) {
			text = c.lookup(text).first().Text
		}
		n, err := strconv.ParseInt(text, 0, 64)
		return n, err == nil
	case *syntax.ParenArithm:
		return c.compute(node.X, depth+1)
	case *syntax.UnaryArithm:
		n, ok := c.compute(node.X, depth+1)
		return -n, ok && node.Op == syntax.Minus
	case *syntax.BinaryArithm:
		x, knownX := c.compute(node.X, depth+1)
		y, knownY := c.compute(node.Y, depth+1)
		switch known := knownX && knownY; {
		case node.Op == syntax.Add:
			return x + y, known
		case node.Op == syntax.Sub:
			return x - y, known
		case node.Op == syntax.Mul:
			return x * y, known
		case node.Op == syntax.Quo && y != 0:
			return x / y, known
		case node.Op == syntax.Rem && y != 0:
			return x % y, known
		}
	}
	return 0, false
}

// test walks the words of a [[ … ]].
func (c *command) test(expression syntax.TestExpr) {
	for stack := []syntax.TestExpr{expression}; len(stack) > 0; {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch node := top.(type) {
		case *syntax.Word:
			c.auditOperand(c.text(node).Text)
		case *syntax.ParenTest:
			stack = append(stack, node.X)
		case *syntax.UnaryTest:
			stack = append(stack, node.X)
		case *syntax.BinaryTest:
			if node.Op == syntax.TsReMatch {
				c.set("BASH_REMATCH", scalar(word.Unknown(0)))
			}
			stack = append(stack, node.Y, node.X)
		}
	}
}
