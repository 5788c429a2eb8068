package wording

import (
	"cmp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// order is a verb and what it is aimed at, which is "" if the words do not say.
type order struct{ verb, object string }

// orderIn finds the verb of destruction among the parts of one word, unless an earlier part makes a subject of it.
func orderIn(parts []string) (o order, found bool) {
	for i, part := range parts {
		if getopt.Listed(takingNames, part) || i == 0 && getopt.Listed(nounsToo, part) && !isBareVerb(parts[1:]) {
			return o, false
		}
		if o = split(part); part == "tear" && slices.Contains(parts, "down") {
			o.verb = "teardown"
		}
		if o.verb == "" {
			continue
		}
		after := slices.DeleteFunc(slices.Clone(parts[i+1:]), func(part string) bool { return getopt.Listed("all force now by id name", part) })
		switch last := len(after) - 1; {
		case last >= 0 && getopt.Listed("status help protection preview dryrun", after[last]):
			return o, false
		case last >= 0:
			o.object = after[last]
		case i > 0:
			o.object = cmp.Or(o.object, parts[i-1])
		}
		return o, true
	}
	return o, false
}

func isBareVerb(parts []string) bool { return len(parts) == 1 && IsVerb(parts[0]) }

// IsVerb reports whether a word is a verb of destruction, and no more.
func IsVerb(text string) bool { return getopt.Listed(destroying, text) }

// split reads one run of letters, which may hold both the verb and its object.
func split(part string) order {
	if getopt.Listed(destroying, part) || getopt.Listed(emptying, part) {
		return order{verb: part}
	}
	for verb := range strings.FieldsSeq(prefixes + " unregister") {
		if object, ok := strings.CutPrefix(part, verb); ok && isNoun(precious+" group", strings.TrimPrefix(object, "all")) {
			return order{verb, object}
		}
	}
	for verb := range strings.FieldsSeq(suffixes + " del rm") {
		object, ok := strings.CutSuffix(part, verb)
		if ok && (isNoun(precious+" group", object) || len(verb) > 3 && len(object) > 1 && !strings.HasSuffix(object, "un") && !getopt.Listed("auto no", object)) {
			return order{verb, object}
		}
	}
	return order{}
}

func (o order) destroys() bool {
	switch {
	case getopt.Listed(emptying, o.verb):
		return isNoun(precious, o.object) && !getopt.Listed("project app application repo repository index node host service", o.object)
	case getopt.Listed(removing, o.verb):
		return !isNoun(cheap, o.object) && !isNoun(cheapToRemove, o.object)
	}
	stem, isPlural := strings.CutSuffix(o.object, "s")
	return !isNoun(cheap, o.object) || isPlural && getopt.Listed(hostedWhenPlural, stem)
}

// Destroys returns the program with the words that tell it to destroy something, or "". isFile says whether a name is on the disk.
func (l *Line) Destroys(isFile func(name string) bool) string {
	if l.RunsTests() {
		return ""
	}
	said, noun, afterNoun := l.Program, "", false
	terms := l.Subcommand()
	for i, t := range terms {
		rest := l.Terms[i+1:]
		o, found := orderIn(t.Parts)
		if found && t.isCommand(rest, said != l.Program) && (!afterNoun || IsVerb(t.Text) && !t.IsValue) && (len(rest) > 0 || !isFile(t.Text)) {
			if o.object = cmp.Or(o.object, noun); l.aims(o, rest) {
				return said + " " + t.Text
			}
			return ""
		}
		if t.Option == "" && len(t.Parts) > 0 {
			said, noun = said+" "+t.Text, t.Parts[len(t.Parts)-1]
			afterNoun = afterNoun || getopt.Listed(nounsToo, t.Parts[0])
		} else if last := len(t.Parts) - 1; last >= 0 && !getopt.Listed(dataOptions, t.Option) && isNoun(precious+" "+cheap, t.Parts[last]) {
			noun = t.Parts[last] // the option may be a switch
		}
	}
	if slices.ContainsFunc(terms, func(t Term) bool { return t.Option == "" && hasAny(t.Parts, "help man explain test tests lint fmt") }) {
		return ""
	}
	if flag := l.destroyingFlag(noun); flag != "" {
		return l.firstWords() + " " + flag
	}
	return ""
}

// isCommand tells a verb from an option's value.
func (t *Term) isCommand(rest []Term, afterCommand bool) bool {
	return t.Option == "" || !afterCommand && len(rest) > 0 && !getopt.Listed(dataOptions, t.Option)
}

// aims weighs an order by the words that follow it.
func (l *Line) aims(o order, rest []Term) bool {
	next := ""
	if len(rest) > 0 && len(rest[0].Parts) == 1 && rest[0].Option == "" {
		next = rest[0].Parts[0]
	}
	if len(rest) == 1 && getopt.Listed(looking, rest[0].Text) && rest[0].Option == "" {
		return false
	}
	if o.object != "" {
		return o.destroys()
	}
	if i := slices.IndexFunc(l.Flags, func(flag string) bool { return isNoun(cheap, strings.TrimLeft(flag, "-")) }); i >= 0 && len(rest) == 0 {
		return false // as in purge --cache
	}
	o.object = next
	switch {
	case isNoun(precious, next):
		return o.destroys()
	case l.managesSoftware():
		return false
	case o.verb == "remove": // alone, it is what package managers say
		return o.destroys() && l.operates(rest)
	}
	return o.destroys()
}

func (l *Line) managesSoftware() bool {
	return getopt.MatchesAny("*pkg*|*package*|*plug*|*pm|*env|*-get|*brew*", l.Program)
}

// operates looks for signs that a tool manages more than software.
func (l *Line) operates(rest []Term) bool {
	for sign := range strings.FieldsSeq(operating) {
		if strings.Contains(l.Program, sign) {
			return true
		}
	}
	return slices.ContainsFunc(l.Flags, func(flag string) bool {
		return flag == "-r" || isNoun(precious+" recursive stage region", strings.TrimLeft(flag, "-"))
	}) ||
		slices.ContainsFunc(rest, func(t Term) bool { return strings.Contains(t.Text, "://") || word.NamesProduction(t.Text) })
}

// destroyingFlag returns a flag that is itself the order, as opposed to one that adjusts another.
func (l *Line) destroyingFlag(noun string) string {
	for _, flag := range l.Flags {
		parts := word.Parts(flag)
		o, found := orderIn(parts)
		if !found || o.verb == "rm" || len(parts) > 1 && getopt.Listed("cap auto log on after before", parts[0]) {
			continue
		}
		isBare := o.object == ""
		switch o.object = cmp.Or(o.object, noun); {
		case getopt.Listed(removing, o.verb) || getopt.Listed(emptying, o.verb):
			found = isNoun(precious, o.object) && (!isBare || o.verb != "prune" && !getopt.Listed(emptying, o.verb)) || isBare && o.verb == "remove" && l.operates(nil)
		case o.verb == "truncate":
			found = isNoun(precious, o.object)
		case !isBare:
			found = isNoun(precious+" existing", o.object) || o.verb == "erase" || o.verb == "wipe"
		}
		if found && o.destroys() && !l.managesSoftware() {
			return flag
		}
	}
	return ""
}

// firstWords are the program and its first subcommand, if it has one.
func (l *Line) firstWords() string {
	if len(l.Terms) > 0 && l.Terms[0].Option == "" && len(l.Terms[0].Parts) > 0 {
		return l.Program + " " + l.Terms[0].Text
	}
	return l.Program
}

// NameDestroys reports whether the name of a program or an MCP tool, such as lxc-destroy or delete_repository, says so by itself.
func NameDestroys(name string) bool {
	// Its first words may be a product's, as in docs_delete_page.
	parts := slices.DeleteFunc(word.Parts(name), func(part string) bool { return getopt.Listed("doc docs spec commit switch scaffold", part) })
	o, found := orderIn(parts)
	return found && o.destroys() && !hasAny(parts, "test tests drag")
}
