package secrets

import (
	"iter"
	"strings"
)

// IndexPlaceholder returns where the first placeholder, with or without a name, stands in text, or -1.
func IndexPlaceholder(text string) int { return strings.Index(text, placeholderStart) }

// CountPlaceholders counts those with and without a name.
func CountPlaceholders(text string) int { return strings.Count(text, placeholderStart) }

// Overwritten reports whether a change to a file puts a placeholder where a secret is. In a secret file
// that is any new one outside a comment, since a later line or file overrides an earlier one.
func (r *Redactor) Overwritten(before, after string, isSecretFile bool) bool {
	added := map[string]int{} // by the word before each, and by its own text
	for text, count := range map[string]int{before: -1, after: 1} {
		for lead, placeholder := range placeholders(text) {
			if !isSecretFile || !strings.HasPrefix(strings.TrimSpace(lead), "#") {
				added[lastWord(lead)] += count
				added[placeholder] += count
			}
		}
	}
	isAdded := false
	for _, count := range added {
		isAdded = isAdded || count > 0
	}
	if !isAdded || isSecretFile || before == after {
		return isAdded && before != after
	}
	r = r.In(Output)
	left := map[string]int{}
	for found := range r.find(after, r.index.find(after), &carried{}) {
		left[after[found.start:found.end]]++
	}
	for found := range r.find(before, r.index.find(before), &carried{}) {
		secret := before[found.start:found.end]
		if left[secret]--; left[secret] < 0 && (added[lastWord(lineBefore(before, found.start))] > 0 || found.name != "" && added[found.placeholder()] > 0) {
			return true
		}
	}
	return false
}

// placeholders yields each one in a text, after what stands before it on its line.
func placeholders(text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for at := 0; ; at += len(placeholderStart) {
			i := IndexPlaceholder(text[at:])
			if i < 0 {
				return
			}
			at += i
			name, _, _ := strings.Cut(text[at:min(len(text), at+2*longestName)], "]")
			if !yield(lineBefore(text, at), name+"]") {
				return
			}
		}
	}
}

func lineBefore(text string, at int) string {
	text = text[max(0, at-4*longestName):at]
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func lastWord(text string) string {
	text = strings.TrimRightFunc(text, func(r rune) bool { return r >= 0x80 || !isAlphanumeric(byte(r)) })
	return text[strings.LastIndexFunc(text, func(r rune) bool { return r >= 0x80 || !isAlphanumeric(byte(r)) })+1:]
}
