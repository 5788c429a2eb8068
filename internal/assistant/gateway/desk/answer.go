package desk

import (
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const (
	// A platform shows a message a moment before it confirms it. A typed answer
	// that came longer ago than this cannot have been given to the whole question.
	confirmationLag = 500 * time.Millisecond
	maxEarly        = 8
)

// Person is someone whom the gateway has admitted, in a chat.
type Person struct {
	Chat     platform.Chat
	ID, Name string
	Direct   bool
	Approver bool // may answer others' questions
}

func (p Person) owns(q *open) bool { return q.Asker == p.ID || q.Asker == "" && p.Direct }

func (p Person) mayAnswer(q *open) bool { return p.ID != "" && (p.owns(q) || p.Approver) }

// decision is an answer, with whom to name for it.
type decision struct {
	approval.Answer
	person Person
}

// attempt is a decision that has yet to be accepted.
type attempt struct {
	decision
	pressed   bool
	messageID string
	at        time.Time
}

func newAttempt(by Person, choice approval.Choice, reason string) attempt {
	answer := approval.Answer{Choice: choice, By: by.Chat.Platform + ":" + by.ID, Reason: reason}
	return attempt{decision: decision{answer, by}, at: time.Now()}
}

// Press takes the use of a button.
func (d *Desk) Press(by Person, messageID, data string) {
	token, choice, ok := parseButton(data)
	d.mu.Lock()
	defer d.mu.Unlock()
	all := d.waiting[room(by.Chat)]
	i := slices.IndexFunc(all, func(q *open) bool { return ok && q.token == token })
	switch {
	case i < 0:
		d.say(by.Chat, staleButton)
	case !by.mayAnswer(all[i]):
		d.refuse(by, all[i])
	default:
		a := newAttempt(by, choice, "")
		a.pressed, a.messageID = true, messageID
		d.settle(all[i], a)
	}
}

func (d *Desk) refuse(by Person, q *open) {
	d.log.Warn("refused an answer", "platform", by.Chat.Platform, "chat", by.Chat.ID, "user", by.ID, "request", q.ID)
	d.say(by.Chat, q.notYours())
}

// Hear takes a typed message, and reports whether it was an answer. One that
// is not addressed to the bot counts only as /approve or /deny.
func (d *Desk) Hear(by Person, text string, addressed bool) bool {
	r, ok := parseReply(text)
	d.mu.Lock()
	defer d.mu.Unlock()
	if ok && (addressed || r.command && len(d.waiting[room(by.Chat)]) > 0) && d.hear(by, r) {
		return true
	}
	if addressed {
		delete(d.lapsed, by.Chat) // A late answer would have come before this.
	}
	return false
}

func (d *Desk) hear(by Person, r reply) bool {
	// Slack does not say in which thread a command was typed, so an id counts in all.
	meant := slices.DeleteFunc(slices.Clone(d.waiting[room(by.Chat)]), func(q *open) bool {
		return r.id != "" && q.ID != r.id || r.id == "" && q.Chat != by.Chat
	})
	theirs := slices.DeleteFunc(slices.Clone(meant), func(q *open) bool { return !by.mayAnswer(q) })
	_, lapsed := d.lapsed[by.Chat]
	switch {
	case r.malformed:
		d.say(by.Chat, usage)
	case len(theirs) == 0 && !r.command && r.id == "":
		return false
	case len(meant) == 0:
		d.say(by.Chat, nothingWaits(r.id))
	case len(theirs) == 0:
		d.refuse(by, meant[0])
	case r.all && r.choice == approval.Deny:
		for _, q := range theirs {
			d.settle(q, newAttempt(by, approval.Deny, r.reason))
		}
	case len(theirs) > 1, r.id == "" && (lapsed && r.choice != approval.Deny || !r.command && !by.owns(theirs[0])):
		delete(d.lapsed, by.Chat)
		d.say(by.Chat, askWhich(theirs))
	default:
		d.settle(theirs[0], newAttempt(by, r.choice, r.reason))
	}
	return true
}

// settle needs the lock. Of two answers, the first wins.
func (d *Desk) settle(q *open, a attempt) {
	if !q.Lasting && a.Choice != approval.Deny && (!q.Confirms || a.Choice != approval.Always) {
		a.Choice = approval.Once
	}
	switch {
	case !q.shown && len(q.early) < maxEarly:
		q.early = append(q.early, a)
	case !q.shown, !a.pressed && a.Choice != approval.Deny && time.Since(a.at) > confirmationLag:
		d.say(a.person.Chat, q.tooEarly())
	case a.pressed && a.messageID != q.messageID, !d.remove(q):
		d.say(a.person.Chat, staleButton)
	default:
		delete(d.lapsed, q.Chat)
		q.decided <- a.decision
	}
}

func (d *Desk) markShown(q *open, messageID string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	q.shown, q.messageID = true, messageID
	for _, a := range q.early {
		d.settle(q, a)
	}
	q.early = nil
}

// Waiting lists the questions that a person could answer in their chat, a line each.
func (d *Desk) Waiting(by Person) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return list(slices.DeleteFunc(slices.Clone(d.waiting[room(by.Chat)]), func(q *open) bool { return q.Chat != by.Chat || !by.mayAnswer(q) }))
}

func parseButton(data string) (token string, choice approval.Choice, ok bool) {
	token, name, _ := strings.Cut(data, ":")
	for choice := range approval.Always + 1 {
		if choice.String() == name {
			return token, choice, true
		}
	}
	return "", approval.Deny, false
}
