package desk

import (
	"crypto/rand"
	"encoding/hex"
	"strings"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/display"
)

const (
	idLength  = 6
	maxReason = 1000
)

// reply is a typed answer.
type reply struct {
	choice    approval.Choice
	id        string
	all       bool
	reason    string
	command   bool // /approve or /deny, not a bare word
	malformed bool
}

func newID() string {
	var id [idLength / 2]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func isID(word string) bool {
	_, err := hex.DecodeString(word)
	return len(word) == idLength && err == nil
}

// Command splits a text that starts with / into the command's name and the rest.
// ! does as well, since Slack keeps undeclared slash commands to itself.
func Command(text string) (name string, arguments []string) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "!") {
		return "", nil
	}
	words := strings.Fields(text)
	return strings.ToLower(words[0][1:]), words[1:]
}

func parseReply(text string) (reply, bool) {
	switch name, arguments := Command(text); name {
	case "approve":
		return parseApprove(arguments), true
	case "deny":
		return parseDeny(arguments), true
	}
	return parseWords(text)
}

func parseApprove(arguments []string) reply {
	r := reply{command: true}
	for _, word := range arguments {
		choice, isScope := scopeOf(strings.ToLower(word))
		switch {
		case isScope && r.choice == approval.Deny:
			r.choice = choice
		case isID(word) && r.id == "":
			r.id = strings.ToLower(word)
		case !strings.EqualFold(word, "all"): // which still approves only one
			r.malformed = true
		}
	}
	r.choice = max(r.choice, approval.Once)
	return r
}

func scopeOf(word string) (approval.Choice, bool) {
	switch word {
	case "once":
		return approval.Once, true
	case "session", "ses":
		return approval.Session, true
	case "always", "permanent", "permanently":
		return approval.Always, true
	}
	return approval.Deny, false
}

func parseDeny(words []string) reply {
	r := reply{command: true}
	if len(words) > 0 && isID(words[0]) {
		r.id, words = strings.ToLower(words[0]), words[1:]
	} else if len(words) > 0 && strings.EqualFold(words[0], "all") {
		r.all, words = true, words[1:]
	}
	r.reason = display.Clip(strings.Join(words, " "), maxReason)
	return r
}

// parseWords takes only a message that is nothing but an answer: "yes, but not that folder" is none.
func parseWords(text string) (r reply, ok bool) {
	const longest, skinTones = 64, "\U0001F3FB\U0001F3FC\U0001F3FD\U0001F3FE\U0001F3FF\uFE0F"
	if len(text) > longest {
		return r, false
	}
	words := strings.Fields(strings.ToLower(strings.TrimRight(text, " \r\n.!"+skinTones)))
	if last := len(words) - 1; last > 0 && isID(words[last]) {
		r.id, words = words[last], words[:last]
	}
	switch strings.Join(words, " ") {
	case "yes", "y", "approve", "ok", "okay", "go", "confirm", "once", "👍", ":+1:":
		r.choice = approval.Once
	case "session", "approve session", "session approve":
		r.choice = approval.Session
	case "always", "approve always", "always approve":
		r.choice = approval.Always
	case "no", "n", "deny", "cancel", "reject", "👎", ":-1:":
	default:
		return r, false
	}
	return r, true
}
