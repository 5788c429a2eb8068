package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/word"
)

const (
	maxBraces       = 64 // in one word; splitting more takes quadratic time
	maxBraceResults = 4096
	maxSequence     = 64 // a longer run of numbers is kept as a pattern
)

func hasBraces(w *syntax.Word) bool { return countBraces(w) > 0 }

func countBraces(w *syntax.Word) int {
	count := 0
	for _, part := range w.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			count += strings.Count(literal.Value, "{")
		}
	}
	return count
}

// expandBraces returns the words that braces stand for, each as its parts.
func (c *command) expandBraces(w *syntax.Word) [][]syntax.WordPart {
	if countBraces(w) > maxBraces {
		c.unreadable("a word has more than 64 braces")
		return [][]syntax.WordPart{w.Parts}
	}
	if closesLate(w) {
		c.unreadable("a word has a stray closing brace, which bash may pair with an earlier one")
	}
	split := *w
	syntax.SplitBraces(&split)
	results := c.product(split.Parts)
	for i, parts := range results {
		results[i] = mergeLiterals(parts)
	}
	return results
}

// closesLate finds words such as {a},b}, in which bash passes over the first closing brace.
func closesLate(w *syntax.Word) bool {
	depth, opened, separated := 0, false, false
	for _, part := range w.Parts {
		literal, ok := part.(*syntax.Lit)
		for i := 0; ok && i < len(literal.Value); i++ {
			switch c := literal.Value[i]; {
			case c == '\\':
				i++
			case c == '{':
				depth, opened = depth+1, true
			case c == ',' || c == '.':
				separated = separated || opened
			case c == '}' && depth > 0:
				depth--
			case c == '}' && separated:
				return true
			}
		}
	}
	return false
}

func (c *command) product(parts []syntax.WordPart) [][]syntax.WordPart {
	results := [][]syntax.WordPart{nil}
	for _, part := range parts {
		options := [][]syntax.WordPart{{part}}
		if braces, ok := part.(*syntax.BraceExp); ok {
			options = c.braceOptions(braces)
		}
		if len(results)*len(options) > maxBraceResults {
			c.unreadable("braces expand to more than 4,096 words")
			options = options[:1]
		}
		if !c.w.spend(&c.f, len(results)*len(options)*(stepCost+len(results[0]))) {
			break
		}
		var longer [][]syntax.WordPart
		for _, result := range results {
			for _, option := range options {
				longer = append(longer, slices.Concat(result, option))
			}
		}
		results = longer
	}
	return results
}

func (c *command) braceOptions(braces *syntax.BraceExp) [][]syntax.WordPart {
	var options [][]syntax.WordPart
	if braces.Sequence {
		for _, item := range sequence(braces.Elems) {
			options = append(options, []syntax.WordPart{&syntax.Lit{Value: item}})
		}
		return options
	}
	for _, element := range braces.Elems {
		options = append(options, c.product(element.Parts)...)
	}
	return options
}

func sequence(bounds []*syntax.Word) []string {
	first, last, step := bounds[0].Lit(), bounds[1].Lit(), int64(1)
	if len(bounds) > 2 {
		step, _ = strconv.ParseInt(strings.TrimPrefix(bounds[2].Lit(), "-"), 10, 32)
		step = max(step, 1)
	}
	from, fromErr := strconv.ParseInt(first, 10, 32)
	to, _ := strconv.ParseInt(last, 10, 32)
	format := "%d"
	switch padded := func(n string) bool { n = strings.TrimPrefix(n, "-"); return len(n) > 1 && n[0] == '0' }; {
	case fromErr != nil && len(first) == 1:
		from, to, format = int64(first[0]), int64(last[0]), "%c"
	case fromErr != nil || max(from-to, to-from)/step >= maxSequence:
		if min(from, to) < 0 {
			return []string{word.Some}
		}
		return []string{word.Digits}
	case padded(first) || padded(last):
		format = "%0" + strconv.Itoa(max(len(first), len(last))) + "d"
	}
	if from > to {
		step = -step
	}
	var items []string
	for n := from; (to-n)*step >= 0; n += step {
		items = append(items, fmt.Sprintf(format, n))
	}
	return items
}

// mergeLiterals joins neighbours, since a tilde prefix or a bracket pattern may span them.
func mergeLiterals(parts []syntax.WordPart) []syntax.WordPart {
	var merged []syntax.WordPart
	for _, part := range parts {
		literal, isLiteral := part.(*syntax.Lit)
		if isLiteral && len(merged) > 0 {
			switch previous := merged[len(merged)-1].(type) {
			case *syntax.Lit:
				merged[len(merged)-1] = &syntax.Lit{Value: previous.Value + literal.Value}
				continue
			case *syntax.ParamExp:
				// Braces expand first, so $a{b,c} names other variables.
				if previous.Short && isName(previous.Param.Value) && literal.Value != "" && isNameByte(literal.Value[0]) {
					tail := strings.TrimLeftFunc(literal.Value, func(r rune) bool { return r < 0x80 && isNameByte(byte(r)) })
					name := previous.Param.Value + strings.TrimSuffix(literal.Value, tail)
					merged[len(merged)-1] = &syntax.ParamExp{Short: true, Param: &syntax.Lit{Value: name}}
					if part = (&syntax.Lit{Value: tail}); tail == "" {
						continue
					}
				}
			}
		}
		merged = append(merged, part)
	}
	return merged
}
