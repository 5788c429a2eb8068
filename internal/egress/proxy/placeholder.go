package proxy

import (
	"math/rand/v2"
	"strings"
)

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

	// shortestKey is the fewest letters and digits that ordinary text does not hold by chance.
	shortestKey = 8
)

// placeholderFor returns a random text with a value's prefix, length, alphabet and punctuation, since clients check those.
// A value that is too short to be recognised gets a longer one.
func placeholderFor(value string) string {
	start := prefixLength(value)
	alphabet := alphabetOf(value[start:])
	placeholder, changed := []byte(value), 0
	for i := start; i < len(value); i++ {
		if strings.IndexByte(alphabet, value[i]) >= 0 {
			placeholder[i] = alphabet[rand.N(len(alphabet))]
			changed++
		}
	}
	if changed < shortestKey || string(placeholder) == value {
		return placeholderFor(strings.Repeat("z9", max(len(value)/2, shortestKey)))
	}
	return string(placeholder)
}

func alphabetOf(text string) string {
	alphabet := ""
	for _, class := range []string{digits, lower, upper} {
		if strings.ContainsAny(text, class) {
			alphabet += class
		}
	}
	if isHex := !strings.ContainsAny(text, lower[6:]+upper[6:]); isHex {
		return strings.NewReplacer(lower, lower[:6], upper, upper[:6]).Replace(alphabet)
	}
	return alphabet
}

// prefixLength measures the start of a value that says what kind of key it is, such as sk-proj- or ghp_.
func prefixLength(value string) int {
	const longestPrefix, longestWord, shortestRest = 16, 7, 12
	if strings.HasPrefix(value, "eyJ") && strings.Count(value, ".") == 2 && !strings.HasSuffix(value, ".") {
		return strings.LastIndexByte(value, '.') + 1 // clients read a JWT's claims; its signature is the secret
	}
	for _, known := range []string{"AIza", "AKIA", "ASIA", "SG."} {
		if strings.HasPrefix(value, known) && len(value) >= len(known)+shortestRest {
			return len(known)
		}
	}
	length := 0
	for {
		end := strings.IndexAny(value[length:], "-_.")
		if end <= 0 {
			return length
		}
		word, rest := value[length:length+end], value[length+end+1:]
		letters := strings.TrimRight(word, digits)
		isLabel := letters != "" && strings.Trim(letters, lower) == "" && len(word) <= longestWord && len(word)-len(letters) <= 2
		isPassphrase := len(word) > 3 && !strings.ContainsAny(rest, digits+upper)
		if !isLabel || isPassphrase || len(rest) < shortestRest || length+end >= longestPrefix {
			return length
		}
		length += end + 1
	}
}
