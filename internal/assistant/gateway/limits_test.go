//go:build unix

package gateway

import (
	"testing"

	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/config/configtest"
)

func TestOnlySoManySessionsWorkAtOnce(t *testing.T) {
	r := start(t, "max_concurrent_sessions: 1\n")
	r.private(1).say("do hang")
	pt.Eventually(t, "the model is asked", func() bool { return len(r.model.Requests()) == 1 })
	r.private(2).say("hello").gets("too busy")
	pt.Same(t, "requests", len(r.model.Requests()), 1)
}

func TestIDsCanBeKeptFromTheModel(t *testing.T) {
	const number = "15551234567"
	a := &arrival{}
	a.sender.Chat.Platform, a.sender.Chat.Thread, a.sender.User.ID = "whatsapp", "1", number
	for yaml, shown := range map[string]bool{"": true, "privacy: {redact_pii: true}": false} {
		cfg := configtest.Load(t, yaml)
		holds(t, "the label", label(&cfg.Gateway, a), number, shown)
	}
}
