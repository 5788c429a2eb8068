package getopt

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// AnyWords stands in a phrase for any number of words.
const AnyWords = "…"

// Says reports whether arguments hold a phrase, such as a subcommand.
//
// "a|b" is either word, "*" is any text within a word, and "…" is any number of words. One that starts with a
// dash is an option that has to be given, anywhere: "-f", "--force", or "--env=prod" with a value. A phrase is
// written in lower case and matches any, but for its options of one letter.
func Says(args []word.Word, phrase string) bool { return reading{}.says(args, phrase) }

// MaySay is [Says] for some value of the unknown words, where a subcommand or an option's value stands.
func MaySay(args []word.Word, phrase string) bool { return reading{guesses: true}.says(args, phrase) }

// SurelySays is [Says] for a phrase that makes a command harmless. An option counts only as a word of its own, before any "--".
func SurelySays(args []word.Word, phrase string) bool {
	if end := slices.IndexFunc(args, func(arg word.Word) bool { return arg.Text == "--" }); end >= 0 {
		args = args[:end]
	}
	return reading{exact: true}.says(args, phrase)
}

// IsShort reports whether text is an option of one letter.
func IsShort(text string) bool { return len(text) == 2 && text[0] == '-' && text[1] != '-' }

type reading struct{ guesses, exact bool }

func (r reading) says(args []word.Word, phrase string) bool {
	var room [8]string
	wanted := room[:0]
	for want := range strings.FieldsSeq(phrase) {
		if want[0] != '-' {
			wanted = append(wanted, want)
		} else if !r.isGiven(args, want) {
			return false
		}
	}
	return r.follows(args, wanted)
}

func (r reading) isGiven(args []word.Word, options string) bool {
	for i, arg := range args {
		if !strings.HasPrefix(arg.Text, "-") {
			continue
		}
		name, value, attached := strings.Cut(arg.Text, "=")
		for option := range strings.SplitSeq(options, "|") {
			option, wanted, takesValue := strings.Cut(option, "=")
			switch named := r.isNamed(name, option); {
			case !takesValue:
				if named && word.Lower(value) != "false" {
					return true
				}
			case named && attached && r.matches(wanted, value),
				named && !attached && i+1 < len(args) && r.matches(wanted, args[i+1].Text),
				IsShort(option) && strings.HasPrefix(arg.Text, option) && r.matches(wanted, arg.Text[2:]):
				return true
			}
		}
	}
	return false
}

func (r reading) isNamed(name, option string) bool {
	const longestCluster = len("-abc") // a longer one is likely a whole name
	if !IsShort(strings.TrimSuffix(option, "*")) {
		name = word.Lower(name)
	}
	return MatchesAny(option, name) || name[1:] == option || !r.exact && (name == option[1:] ||
		IsShort(option) && len(name) <= longestCluster && !strings.HasPrefix(name, "--") && strings.Contains(name[1:], option[1:]))
}

func (r reading) matches(patterns, text string) bool {
	return MatchesAny(patterns, word.Lower(text)) || r.guesses && word.IsUnknown(text)
}

// follows reports whether args hold the wanted words in order. Only options, and
// words that may be their values, can stand before and between them.
func (r reading) follows(args []word.Word, wanted []string) bool {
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
			case want == AnyWords:
				reached |= 2 << i
				next |= 1 << i
			case MatchesAny(want, word.Lower(arg.Text)), r.guesses && !afterOption && word.IsUnknown(arg.Text):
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
