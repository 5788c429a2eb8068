package getopt

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// Says reports whether arguments hold a phrase, such as a subcommand.
//
// Its words are matched in any letter case. "a|b" is either, "*" is any text
// within a word, and "…" is any number of words. One that starts with a dash
// is an option that has to be given, anywhere.
func Says(args []word.Word, words string) bool {
	var wanted []string
	for want := range strings.FieldsSeq(words) {
		if want[0] != '-' {
			wanted = append(wanted, want)
		} else if !slices.ContainsFunc(args, func(arg word.Word) bool { return IsOption(arg.Text, want) }) {
			return false
		}
	}
	return follows(args, wanted)
}

// IsOption reports whether text is one of the options in a list such as "-f|--force".
func IsOption(text, options string) bool {
	name, value, _ := strings.Cut(word.Lower(text), "=")
	if !strings.HasPrefix(name, "-") || value == "false" {
		return false
	}
	for option := range strings.SplitSeq(options, "|") {
		clustered := len(option) == 2 && len(name) <= 4 && !strings.HasPrefix(name, "--") && strings.Contains(name[1:], option[1:])
		if name == option || name == "-"+option || clustered {
			return true
		}
	}
	return false
}

// follows reports whether args hold the wanted words in order. Only options, and
// words that may be their values, can stand before and between them.
func follows(args []word.Word, wanted []string) bool {
	// Bit i says that the words so far can be read as the first i wanted ones.
	reached, afterOption := uint(1), false
	for _, arg := range args {
		if strings.HasPrefix(arg.Text, "-") {
			afterOption = !strings.Contains(arg.Text, "=")
			continue
		}
		next := reached & (1 << len(wanted))
		for i, want := range wanted {
			switch {
			case reached&(1<<i) == 0:
			case want == "…":
				reached |= 2 << i
				next |= 1 << i
			case MatchesAny(want, word.Lower(arg.Text)):
				next |= 2 << i
			}
		}
		if afterOption {
			next |= reached
		}
		if reached, afterOption = next, false; reached == 0 {
			return false
		}
	}
	return reached&(1<<len(wanted)) != 0
}

// MatchesAny reports whether text is one of the words in a list such as "a|b*".
func MatchesAny(patterns, text string) bool {
	for pattern := range strings.SplitSeq(patterns, "|") {
		if pattern == text || strings.Contains(pattern, "*") && word.Match(word.Glob(pattern), text) {
			return true
		}
	}
	return false
}
