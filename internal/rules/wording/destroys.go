package wording

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Destroys returns the program with the words that tell it to destroy something, or "". isFile says whether a name is on the disk.
func (l *Line) Destroys(isFile func(name string) bool) string {
	said := l.destroyingWords(isFile)
	if said == "" || l.RunsTests() || l.looksThingsUp() || hasAny(l.Flags, rehearsing) {
		return ""
	}
	return said
}

func (l *Line) destroyingWords(isFile func(name string) bool) string {
	said, noun := l.Program, ""
	for i, t := range l.Subcommand() {
		rest := l.Terms[i+1:]
		if o, found := orderIn(t.Parts); found && l.isCommand(i) && (len(rest) > 0 || !isFile(t.Text)) {
			if o.object = cmp.Or(o.object, noun); l.aims(o, rest) {
				return said + " " + t.Text
			} else if !o.isWeak() { // a weak verb may be a noun, as in release delete
				return ""
			}
		}
		if len(t.Parts) == 0 {
			continue
		}
		if last := t.Parts[len(t.Parts)-1]; t.Option == "" {
			said, noun = said+" "+t.Text, last
		} else if !getopt.Listed(dataOptions, t.Option) && isNoun(precious+" "+cheap, last) {
			noun = last // the option may be a switch
		}
	}
	if flag := l.destroyingFlag(noun); flag != "" {
		return l.firstWords() + " " + flag
	}
	return ""
}

// isCommand tells a term that is a verb from an option's value, and from what an earlier word asks about.
func (l *Line) isCommand(i int) bool {
	t := &l.Terms[i]
	follows := func(list string) bool {
		return slices.ContainsFunc(l.Terms[:i], func(t Term) bool { return t.isWord() && (list == "" || getopt.Listed(list, t.Parts[0])) })
	}
	switch {
	case t.Option != "":
		return !follows("") && i+1 < len(l.Terms) && !getopt.Listed(dataOptions, t.Option)
	case follows(nounsToo):
		return IsVerb(t.Text) && !t.IsValue && (!t.IsLast || !follows(mostlyVerbs))
	}
	return true
}

// aims weighs an order by the words that follow it.
func (l *Line) aims(o order, rest []Term) bool {
	next := ""
	if len(rest) > 0 && len(rest[0].Parts) == 1 && rest[0].Option == "" {
		next = rest[0].Parts[0]
	}
	switch {
	case len(rest) == 1 && rest[0].Option == "" && getopt.Listed(looking, rest[0].Text):
		return false
	case o.verb == "rb": // short for remove bucket, and Ruby's extension
		return len(rest) > 0 && strings.Contains(rest[0].Text, "://")
	case o.object != "":
		return o.destroys() || getopt.Listed(removing, o.verb) && isNoun(hostedByOperators, o.object) && (l.isForOperators() || strings.HasSuffix(o.object, "s"))
	case len(rest) == 0 && l.hasFlag(cheap): // as in purge --cache
		return false
	}
	switch o.object = next; {
	case isNoun(precious, next) && o.destroys():
		return true
	case l.managesSoftware() && !getopt.Listed("yank unpublish destroy", o.verb):
		return false
	case o.isWeak():
		isOfAll := getopt.Listed(startingOver, o.verb) || o.verb == "uninstall" && (len(rest) == 0 || rest[0].Option != "")
		return !isNoun(cheap, next) && (o.verb == "expire" || isOfAll && (l.isForOperators() || l.hasFlag(precious)))
	case o.verb == "remove": // with only a name, it is what package managers say
		return o.destroys() && (len(rest) == 0 || l.operates(rest))
	}
	return o.destroys()
}

func (l *Line) hasFlag(nouns string) bool {
	return slices.ContainsFunc(l.Flags, func(flag string) bool { return isNoun(nouns, strings.TrimLeft(flag, "-")) })
}

func (l *Line) managesSoftware() bool {
	return getopt.MatchesAny("*pkg*|*package*|*plug*|*pm|*env|*-get|*brew*", l.Program)
}

// looksThingsUp goes by a program's name, such as ansible-doc or Get-Help.
func (l *Line) looksThingsUp() bool {
	return getopt.MatchesAny("get-*|*grep|*find|*-doc|*info|*dict|*-search|*-query|*-help|*-why|*say", l.Program)
}

// isForOperators reports whether a program, by its name, manages more than software.
func (l *Line) isForOperators() bool {
	for sign := range strings.FieldsSeq(operating) {
		if strings.Contains(l.Program, sign) {
			return true
		}
	}
	return namesPrecious(word.Parts(l.Program))
}

// operates also looks for such signs in the arguments.
func (l *Line) operates(rest []Term) bool {
	return l.isForOperators() || slices.Contains(l.Flags, "-r") || l.hasFlag(precious+" recursive stage region id uuid") ||
		slices.ContainsFunc(rest, func(t Term) bool {
			return strings.Contains(t.Text, "://") || word.NamesProduction(t.Text) || namesPrecious(t.Parts) || isID(t.Text)
		})
}

// isID reports whether a name is a number, a hash or a UUID, as no package's is.
func isID(text string) bool {
	return strings.Trim(text, "0123456789abcdef-") == "" && strings.ContainsAny(text, "0123456789") && (startsWithDigit(text) || len(text) > len("b2ab"))
}

func namesPrecious(parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return part != "node" && isNoun(precious, part) }) // node is also a language
}

// destroyingFlag returns a flag that is itself the order, as opposed to one that adjusts another.
func (l *Line) destroyingFlag(noun string) string {
	i := slices.IndexFunc(l.Flags, func(flag string) bool { return len(flag) > len("-rm") && l.flagDestroys(word.Parts(flag), noun) })
	if i < 0 || l.managesSoftware() || slices.ContainsFunc(l.Subcommand(), func(t Term) bool {
		return t.Option == "" && (hasAny(t.Parts, "help man explain test tests lint fmt") || isMedia(t.Text) && !l.isForOperators())
	}) {
		return ""
	}
	return l.Flags[i]
}

func (l *Line) flagDestroys(parts []string, noun string) bool {
	o, found := orderIn(parts)
	if !found || o.verb == "rm" || len(parts) > 1 && getopt.Listed("cap auto log on after before", parts[0]) {
		return false
	}
	isBare := o.object == ""
	if o.object = cmp.Or(o.object, noun); !o.destroys() {
		return false
	}
	switch {
	case o.isWeak():
		return !isBare && getopt.Listed(emptying, o.verb)
	case o.verb == "prune" && isBare:
		return false
	case getopt.Listed(removing+" truncate", o.verb):
		return isNoun(precious, o.object) || isBare && o.verb == "remove" && l.operates(nil)
	}
	return isBare || isNoun(precious+" existing", o.object) || o.verb == "erase" || o.verb == "wipe"
}

// isMedia reports whether a name is that of a file which converters take parts out of.
func isMedia(name string) bool {
	return !strings.Contains(name, ":") && getopt.Listed(media, word.Lower(path.Ext(name)))
}

// firstWords are the program and its first subcommand, if it has one.
func (l *Line) firstWords() string {
	if len(l.Terms) > 0 && l.Terms[0].isWord() {
		return l.Program + " " + l.Terms[0].Text
	}
	return l.Program
}
