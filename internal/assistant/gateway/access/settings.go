package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
)

const (
	globalList     = "GATEWAY_ALLOWED_USERS"
	globalAllowAll = "GATEWAY_ALLOW_ALL_USERS"
)

// settings reads one platform's variables, by what follows their prefix.
type settings struct {
	cfg  *setting.Access
	name string
}

func settingsOf(cfg *setting.Access, name string) settings { return settings{cfg, name} }

func (p settings) variables(suffix string) []string {
	if p.name == "whatsapp" {
		return []string{"WHATSAPP_CLOUD_" + suffix, "WHATSAPP_" + suffix}
	}
	return []string{strings.ToUpper(p.name) + "_" + suffix}
}

func (p settings) word(suffix string) (value string) {
	for _, name := range p.variables(suffix) {
		value = cmp.Or(value, strings.ToLower(strings.TrimSpace(p.cfg.Env.Get(name))))
	}
	return value
}

func (p settings) list(suffix string) (entries []string) {
	for _, name := range p.variables(suffix) {
		entries = append(entries, split(p.cfg.Env.Get(name))...)
	}
	return entries
}

func split(list string) (entries []string) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// allowed joins the lists that hold in any chat. An entry of the global one may name its platform.
func (p settings) allowed() []string {
	ids := slices.Concat(p.list("ALLOWED_USERS"), p.list("ALLOW_FROM"), p.cfg.Platform(p.name).AllowFrom)
	for _, entry := range split(p.cfg.Env.Get(globalList)) {
		if id := strings.TrimPrefix(entry, p.name+":"); !strings.Contains(id, ":") {
			ids = append(ids, id)
		}
	}
	return ids
}

// allowAll returns the variable that lets everybody in, or "".
func (p settings) allowAll() string {
	for _, name := range append(p.variables("ALLOW_ALL_USERS"), globalAllowAll) {
		if slices.Contains([]string{"true", "1", "yes"}, strings.ToLower(strings.TrimSpace(p.cfg.Env.Get(name)))) {
			return name
		}
	}
	return ""
}

// bots returns "mentions", "all", or "" if bots are not heard.
func (p settings) bots() string {
	if mode := p.word("ALLOW_BOTS"); mode == "mentions" || mode == "all" {
		return mode
	}
	return ""
}

func (p settings) dmPolicy() string {
	return cmp.Or(p.word("DM_POLICY"), p.cfg.Platform(p.name).DMPolicy)
}

// serves applies every list of places, wherever it is written.
func (p settings) serves(chat platform.Chat) bool {
	own := p.cfg.Platform(p.name)
	for _, only := range [][]string{p.list("ALLOWED_CHANNELS"), p.list("ALLOWED_CHATS"), own.AllowedChannels, own.AllowedChats} {
		if len(only) > 0 && !holdsChat(only, chat) {
			return false
		}
	}
	topic := cmp.Or(chat.Thread, "1") // Telegram's general topic
	for _, only := range [][]string{p.list("ALLOWED_TOPICS"), own.AllowedTopics} {
		if len(only) > 0 && !slices.Contains(only, topic) {
			return false
		}
	}
	return !holdsChat(slices.Concat(p.list("IGNORED_CHANNELS"), own.IgnoredChannels), chat) &&
		!slices.Contains(slices.Concat(p.list("IGNORED_THREADS"), own.IgnoredThreads), topic)
}

// hearsInGroup applies group_policy, and group_allow_from, which names senders on some platforms and groups on others.
func (p settings) hearsInGroup(s Sender) bool {
	own := p.cfg.Platform(p.name)
	switch policy := cmp.Or(p.word("GROUP_POLICY"), own.GroupPolicy); {
	case policy == "disabled":
		return false
	case policy != "allowlist":
		return true
	}
	listed := slices.Concat(own.GroupAllowFrom, p.list("GROUP_ALLOWED_USERS"), p.list("GROUP_ALLOWED_CHATS"))
	return holdsChat(listed, s.Chat) || slices.ContainsFunc(listed, s.is)
}

func (p settings) admitsMember(s Sender) bool {
	return holdsChat(p.list("GROUP_ALLOWED_CHATS"), s.Chat) ||
		slices.ContainsFunc(p.list("ALLOWED_ROLES"), func(role string) bool { return slices.Contains(s.User.Roles, role) })
}

// holdsChat takes a thread's id only on Discord: elsewhere it is unique only within its chat.
func holdsChat(list []string, chat platform.Chat) bool {
	return slices.Contains(list, "*") || slices.Contains(list, chat.ID) || chat.Platform == "discord" && slices.Contains(list, chat.Thread)
}
