// Package access says who may talk to the gateway. It keeps no state, so an
// edit to the settings counts from the next call.
package access

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/store/pairing"
)

// Sender is someone who wrote or pressed, and where.
type Sender struct {
	Chat   platform.Chat
	User   platform.User
	Direct bool
}

// ID is the sender's id in the form in which ids are compared.
func (s Sender) ID() string { return pairing.Canonical(s.Chat.Platform, s.User.ID) }

// Admission is why a sender is let in. The zero value refuses.
type Admission uint8

// The admissions.
const (
	Refused Admission = iota
	InCrowd           // as one of everybody, of a group or of a role
	ByName            // their own id is paired or listed
)

// Paired reports whether a user has been approved on a platform.
type Paired func(platform, userID string) (bool, error)

// Admit decides about a sender. An error is the pairing store's: the lists still count then.
func Admit(cfg *setting.Access, paired Paired, s Sender) (Admission, error) {
	p := settingsOf(cfg, s.Chat.Platform)
	if s.ID() == "" || s.Direct && p.dmPolicy() == "disabled" || s.User.Bot && p.bots() == "" || !s.Direct && (!p.serves(s.Chat) || !p.hearsInGroup(s)) {
		return Refused, nil
	}
	listed := p.allowed()
	if !s.Direct {
		listed = append(listed, p.list("GROUP_ALLOWED_USERS")...)
	}
	if slices.ContainsFunc(listed, s.is) {
		return ByName, nil
	}
	known, err := paired(p.name, s.ID())
	switch {
	case known && err == nil:
		return ByName, nil
	case p.allowAll() != "", slices.Contains(listed, "*"), !s.Direct && p.admitsMember(s):
		return InCrowd, err
	}
	return Refused, err
}

func (s Sender) is(id string) bool {
	return id != "*" && pairing.Canonical(s.Chat.Platform, id) == s.ID()
}

// IsApprover reports whether approvals.approvers names a sender.
func IsApprover(cfg *setting.Access, s Sender) bool {
	return s.ID() != "" && slices.ContainsFunc(cfg.Approvers, func(entry string) bool {
		name, id, _ := strings.Cut(entry, ":")
		return strings.TrimSuffix(name, "_cloud") == s.Chat.Platform && s.is(id)
	})
}

// MayUse reports whether a sender may use a slash command.
func MayUse(cfg *setting.Access, s Sender, command string) bool {
	own := cfg.Platform(s.Chat.Platform)
	commands := own.GroupCommands
	if s.Direct {
		commands = own.DirectCommands
	}
	return len(commands.Admins) == 0 || slices.ContainsFunc(commands.Admins, s.is) ||
		slices.ContainsFunc(commands.ForOthers, func(entry string) bool { return strings.EqualFold(strings.TrimPrefix(entry, "/"), command) })
}

// Addressed reports whether a message is meant for the bot, rather than said in its hearing.
func Addressed(cfg *setting.Access, s Sender, mentioned bool) bool {
	p := settingsOf(cfg, s.Chat.Platform)
	switch {
	case s.User.Bot && p.bots() != "all":
		return mentioned && p.bots() == "mentions"
	case s.Direct || mentioned || holdsChat(p.list("FREE_RESPONSE_CHANNELS"), s.Chat):
		return true
	}
	required := p.word("REQUIRE_MENTION")
	if required == "" && cfg.Platform(p.name).RequireMention {
		return false
	}
	return required == "" && p.name == "telegram" || slices.Contains([]string{"false", "0", "no", "off"}, required)
}

// Greeting says what a refused sender gets.
func Greeting(cfg *setting.Access, s Sender) setting.Strangers {
	p := settingsOf(cfg, s.Chat.Platform)
	own, global, policy := cfg.Platform(p.name).Strangers, cfg.Strangers, p.dmPolicy()
	switch {
	case !s.Direct || s.User.Bot || s.ID() == "" || policy == "disabled":
		return setting.StrangersIgnore
	case own != "":
		return own
	case p.name == "email":
		return setting.StrangersIgnore
	case global != "" && global != setting.StrangersPair:
		return global
	case policy == "allowlist":
		return setting.StrangersIgnore
	}
	return setting.StrangersPair
}
