package shell

import (
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// longestMatched bounds the values that patterns are tried on, since each cut point is tried in turn.
const longestMatched = 512

func (c *command) mapWords(elements []word.Word, change func(string) string) []word.Word {
	changed := make([]word.Word, len(elements))
	for i, element := range elements {
		changed[i] = word.Unknown(element.Origin)
		if n := len(element.Text); n <= longestMatched && c.w.spend(&c.f, n*n/4) {
			changed[i].Text = change(element.Text)
		}
	}
	return changed
}

// transform applies the operators that cut or recase a value.
func (c *command) transform(exp *syntax.Expansion, elements []word.Word) []word.Word {
	operand := c.pattern(exp.Word)
	if exp.Op == syntax.OtherParamOps && operand == "P" {
		if text := word.Concat(elements...).Text; !word.IsLiteral(text) || strings.ContainsAny(text, "$`\\") {
			c.unreadable("${…@P} runs the commands that a value holds")
		}
	}
	return c.mapWords(elements, func(text string) string {
		switch exp.Op {
		case syntax.RemSmallPrefix, syntax.RemLargePrefix:
			return trim(text, operand, true, exp.Op == syntax.RemLargePrefix)
		case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
			return trim(text, operand, false, exp.Op == syntax.RemLargeSuffix)
		case syntax.UpperFirst, syntax.UpperAll, syntax.LowerFirst, syntax.LowerAll:
			if operand == "" && word.IsLiteral(text) {
				return recase(text, exp.Op)
			}
		}
		return word.Hole
	})
}

func recase(text string, op syntax.ParExpOperator) string {
	end := len(text)
	if op == syntax.UpperFirst || op == syntax.LowerFirst {
		_, end = utf8.DecodeRuneInString(text)
	}
	if op == syntax.UpperFirst || op == syntax.UpperAll {
		return strings.ToUpper(text[:end]) + text[end:]
	}
	return strings.ToLower(text[:end]) + text[end:]
}

// trim removes the shortest or longest prefix or suffix that matches pattern.
func trim(text, pattern string, prefix, longest bool) string {
	if word.HasHole(pattern) || len(pattern) > longestMatched {
		return word.Hole
	}
	for n := range len(text) + 1 {
		if longest {
			n = len(text) - n
		}
		removed, kept := text[len(text)-n:], text[:len(text)-n]
		if prefix {
			removed, kept = text[:n], text[n:]
		}
		if utf8.ValidString(removed) == utf8.ValidString(text) || !word.IsLiteral(text) {
			if word.Match(pattern, removed) {
				return keptOf(text, kept, longest)
			}
		}
	}
	return keptOf(text, text, true)
}

// keptOf returns what is left of text. Where the cut may fall inside an unknown part, so is the rest.
func keptOf(text, kept string, unsure bool) string {
	if unsure && word.HasHole(text) && kept == "" {
		return word.Hole
	}
	return strings.ReplaceAll(kept, word.Some, word.Hole)
}

// replace is ${text/pattern/with}.
func replace(text, pattern, with string, all bool) string {
	if word.HasHole(text) || word.HasHole(pattern) || len(pattern)+len(with) > longestMatched || strings.Contains(with, "&") {
		return word.Hole
	}
	if anchored, ok := strings.CutPrefix(pattern, "#"); ok && !all {
		if rest := trim(text, anchored, true, true); rest != text || word.Match(anchored, "") {
			return with + rest
		}
		return text
	}
	if anchored, ok := strings.CutPrefix(pattern, "%"); ok && !all {
		if rest := trim(text, anchored, false, true); rest != text || word.Match(anchored, "") {
			return rest + with
		}
		return text
	}
	switch {
	case pattern == "":
		return text
	case word.IsLiteral(pattern) && all:
		return strings.ReplaceAll(text, pattern, with)
	case word.IsLiteral(pattern):
		return strings.Replace(text, pattern, with, 1)
	}
	return word.Hole
}
