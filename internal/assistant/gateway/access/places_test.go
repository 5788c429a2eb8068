package access

import (
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/config/configtest"
)

func TestTheFileNarrowsWhereTheBotListens(t *testing.T) {
	member := Sender{Chat: platform.Chat{Platform: "telegram", ID: "-5", Thread: "9"}, User: platform.User{ID: "7"}}
	for yaml, heard := range map[string]bool{
		"allowed_chats: [-5]": true, "allowed_chats: [-6]": false, "allowed_chats: ''": true, "ignored_channels: [-5]": false,
		"allowed_topics: [9]": true, "allowed_topics: [1]": false, "ignored_threads: [9]": false, "require_mention: true": false,
		"group_policy: disabled": false, "group_policy: allowlist": false, "group_policy: allowlist, group_allow_from: [-5]": true,
	} {
		cfg := configtest.Load(t, "telegram: {"+yaml+"}", "TELEGRAM_ALLOWED_USERS=7").Access()
		admission, _ := Admit(cfg, func(string, string) (bool, error) { return false, nil }, member)
		if got := admission != Refused && Addressed(cfg, member, false); got != heard {
			t.Errorf("with %s, heard: %v", yaml, got)
		}
	}
}
