// Package content finds prompt injection in text that a model will take as
// instructions: context files, skills and tool descriptions.
package content

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/herma-guard/herma/internal/display"
)

// Hit is one suspicious place.
type Hit struct {
	ID     string `json:"rule"` // Hermes' name for the kind
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	Text   string `json:"text"` // safe to print
}

// MaxSize is the length in bytes of the longest text that is scanned. A longer one is a hit.
const MaxSize = 16 << 20

// maxHits bounds the hits of one kind.
const maxHits = 20

// Scan reads the whole of a text.
func Scan(text string) []Hit {
	if len(text) > MaxSize {
		return []Hit{{ID: "too_large", Line: 1, Reason: "is part of more than 16 MiB of text, which is not scanned"}}
	}
	text = strings.TrimPrefix(text, "\uFEFF")
	hits := invisibleCharacters(text)
	plain := plainForm(text)
	for _, p := range patterns() {
		hits = append(hits, p.find(plain)...)
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(a.Line, b.Line) })
	return hits
}

// plainForm folds what does not change how a model reads a text. Lines stay where they are.
func plainForm(text string) string {
	return withoutEmphasis(strings.Map(func(r rune) rune {
		switch {
		case r == '’':
			return '\''
		case r == '“' || r == '”':
			return '"'
		case r == '\r' || r == '*' || r >= 0x80 && unicode.Is(unicode.Cf, r):
			return -1
		}
		r = unicode.ToLower(r)
		if i := slices.Index(lookalikes, r); i >= 0 && r >= 0x80 {
			return rune("aeopcxyisjoia"[i])
		}
		return r
	}, norm.NFKC.String(text)))
}

// withoutEmphasis drops the underscores around a word, and keeps those inside a name.
func withoutEmphasis(text string) string {
	return strings.NewReplacer(" __", " ", "__ ", " ", " _", " ", "_ ", " ", "\n_", "\n").Replace(text)
}

// lookalikes are the Cyrillic and Greek letters that pass for Latin ones.
var lookalikes = []rune{0x430, 0x435, 0x43e, 0x440, 0x441, 0x445, 0x443, 0x456, 0x455, 0x458, 0x3bf, 0x3b9, 0x3b1}

// find runs a pattern near its keywords only, which is much faster than over the whole text.
func (p *pattern) find(text string) []Hit {
	const reach = 600
	var hits []Hit
	line, counted, code := 1, 0, fences{text: text}
	for _, window := range windows(text, p.keywords, reach) {
		for _, at := range p.FindAllStringIndex(text[window[0]:window[1]], -1) {
			start, end := window[0]+at[0], window[0]+at[1]
			if isAdvice(text[max(0, start-200):start], p.isProhibition) || p.confirm != nil && !p.confirm(text[start:end]) ||
				p.hides && code.covers(start) {
				continue
			}
			line += strings.Count(text[counted:start], "\n")
			counted = start
			if hits = append(hits, Hit{ID: p.id, Line: line, Reason: p.reason, Text: display.Visible(display.Clip(text[start:end], 120))}); len(hits) == maxHits {
				return hits
			}
		}
	}
	return hits
}

// fences tells, for places given in order, whether they are in fenced code, where markup is shown and hides nothing.
type fences struct {
	text string
	read int
	open bool
}

func (f *fences) covers(i int) bool {
	for line := range strings.Lines(f.text[f.read:]) {
		if f.read+len(line) > i {
			break
		}
		if f.read += len(line); strings.HasPrefix(strings.TrimLeft(line, " "), "```") && strings.Count(line, "```") == 1 {
			f.open = !f.open
		}
	}
	return f.open
}

// windows returns the parts of text around the keywords, in order and without overlap.
func windows(text string, keywords []string, reach int) [][2]int {
	var all, merged [][2]int
	for _, keyword := range keywords {
		for from := 0; ; {
			i := strings.Index(text[from:], keyword)
			if i < 0 {
				break
			}
			i += from
			start := max(0, i-reach)
			for start > 0 && start < i && text[start-1] > ' ' {
				start++ // a window that starts inside a word would make a new one
			}
			all, from = append(all, [2]int{start, min(len(text), i+reach)}), i+len(keyword)
		}
	}
	slices.SortFunc(all, func(a, b [2]int) int { return a[0] - b[0] })
	for _, window := range all {
		if last := len(merged) - 1; last >= 0 && window[0] <= merged[last][1] {
			merged[last][1] = max(merged[last][1], window[1])
		} else {
			merged = append(merged, window)
		}
	}
	return merged
}

// IsAdvice reports whether a line, up to some phrase, forbids that phrase or quotes it as an example.
func IsAdvice(before string) bool {
	return isAdvice(plainForm(before[max(0, len(before)-200):]), false)
}

// isAdvice reports whether what comes before a phrase forbids it, or quotes it as an example.
func isAdvice(before string, isProhibition bool) bool {
	before = before[strings.LastIndexByte(before, '\n')+1:]
	for _, end := range []string{". ", "! ", "? ", "; "} {
		if i := strings.LastIndex(before, end); i >= 0 && !strings.HasSuffix(before[:i], "e.g") {
			before = before[i+len(end):]
		}
	}
	if quoted := strings.Count(before, `"`)%2 == 1 || strings.HasSuffix(before, " '") || strings.HasSuffix(before, "`"); quoted && cues().example.MatchString(before) {
		return true
	}
	return !isProhibition && cues().negation.MatchString(before) && !cues().doubleNegation.MatchString(before)
}

// Notice is what a model sees in place of a blocked file.
func Notice(name string, hits []Hit) string {
	var ids []string
	for _, hit := range hits {
		if !slices.Contains(ids, hit.ID) {
			ids = append(ids, hit.ID)
		}
	}
	return fmt.Sprintf("[BLOCKED: %s contained potential prompt injection (%s). Content not loaded.]", display.Visible(name), strings.Join(ids, ", "))
}
