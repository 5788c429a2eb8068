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

// IsVerb reports whether a word is a verb of destruction, and no more.
func IsVerb(text string) bool { return getopt.Listed(destroying, text) }

// orderIn finds the order among the parts of one word, as in delete-user or db:drop.
func orderIn(parts []string) (o order, found bool) {
	for i, part := range parts {
		if o = split(part); part == "tear" && slices.Contains(parts, "down") {
			return order{verb: "teardown"}, !isSubject(parts, i)
		} else if o.verb == "" || o.isWeak() && o.verb != "cancel" && hasAny(parts[i+1:], destroying) { // as in trash-purge
			continue
		}
		after := lastNoun(parts[i+1:])
		if i > 0 {
			o.object = cmp.Or(o.object, parts[i-1])
		}
		o.object = cmp.Or(after, o.object)
		return o, !isSubject(parts, i) && !getopt.Listed("status help protection preview dryrun", after)
	}
	return order{}, false
}

// isSubject reports whether the parts before a verb only speak of it, as in get-delete-policy.
func isSubject(parts []string, verb int) bool {
	isOfNoun := len(parts) == 2 && IsVerb(parts[1]) // as in list-delete
	return hasAny(parts[:verb], takingNames) || verb > 0 && getopt.Listed(nounsToo, parts[0]) && !isOfNoun
}

func lastNoun(parts []string) string {
	for _, part := range slices.Backward(parts) {
		if !getopt.Listed("all force now by id name", part) {
			return part
		}
	}
	return ""
}

// split reads one run of letters, which may hold both the verb and its object.
func split(part string) order {
	if getopt.Listed(destroying+" "+weak, part) {
		return order{verb: part}
	}
	if len(part) < len("rmvm") {
		return order{}
	}
	for _, verb := range longVerbs {
		before, after, found := strings.Cut(part, verb)
		if found && !getopt.Listed(inflections, after) && !getopt.MatchesAny(negations, before) && before+verb != "swipe" {
			return order{verb, cmp.Or(strings.TrimPrefix(after, "all"), before)}
		}
	}
	const longestMark = len("ubi") // of a suite's programs, as in ubirmvol
	for _, verb := range shortVerbs {
		before, after, found := strings.Cut(part, verb)
		if !found || getopt.Listed(endingLikeVerbs, before+verb) {
			continue
		}
		object := cmp.Or(strings.TrimPrefix(after, "all"), before)
		if after == "" && getopt.MatchesAny("*user|*group", before) { // as in luserdel
			object = "account"
		}
		if (after == "" || len(before) <= longestMark) && isNoun(precious+" group", object) {
			return order{verb, object}
		}
	}
	return order{}
}

func (o order) isWeak() bool { return getopt.Listed(weak, o.verb) }

func (o order) destroys() bool {
	switch {
	case o.isWeak():
		return slices.ContainsFunc(harmedBy[:], func(h harm) bool { return getopt.Listed(h.verbs, o.verb) && isNoun(h.objects, o.object) })
	case getopt.Listed(removing, o.verb):
		return !isNoun(cheap+" "+cheapToRemove, o.object)
	}
	stem, isPlural := strings.CutSuffix(o.object, "s")
	return !isNoun(cheap, o.object) || isPlural && getopt.Listed(hostedWhenPlural, stem)
}

// NameDestroys reports whether the name of a program or an MCP tool, such as lxc-destroy or delete_repository, says so by itself.
func NameDestroys(name string) bool {
	o, found := orderInName(word.Parts(name))
	return found && o.destroys()
}

// NameMovesMoney reports whether the name of an MCP tool says that it pays, pays back or ends a subscription.
func NameMovesMoney(name string) bool {
	parts := word.Parts(name)
	return !hasAny(parts, "get list search retrieve fetch preview calculate estimate") &&
		(hasAny(parts, "create issue send process") && hasAny(parts, "refund payout") ||
			hasAny(parts, "refund") && hasAny(parts, "payment charge order transaction") ||
			hasAny(parts, "cancel") && hasAny(parts, "subscription") || hasAny(parts, "send transfer") && hasAny(parts, "money funds payment"))
}

// IsNamedToDestroy is [NameDestroys] for the line's program, which needs arguments unless its name says what it takes.
func (l *Line) IsNamedToDestroy() bool {
	o, found := orderInName(slices.Clone(l.parts[:l.named]))
	return found && o.destroys() && !IsVerb(l.Program) && !l.onlyLooks() && (len(l.Terms)+len(l.Flags) > 0 || isNoun(precious, o.object))
}

func orderInName(parts []string) (order, bool) {
	// Its first words may be a product's, as in docs_delete_page.
	parts = slices.DeleteFunc(parts, func(part string) bool { return getopt.Listed("doc docs spec commit switch runner scaffold zap", part) })
	o, found := orderIn(parts)
	return o, found && !hasAny(parts, "test tests drag")
}
