package config

import (
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/setting"
)

func TestPlatforms(t *testing.T) {
	c := newScratch(t, `
whatsapp: {unauthorized_dm_behavior: ignore, mode: bot}
slack: {unauthorized_dm_behavior: ignroe}
platforms:
  telegram: {enabled: false, extra: {allow_from: "1, 2"}}
  discord:
  email: {unauthorized_dm_behavior: pair, require_authenticated_sender: maybe}
  matrix: {port: none}
  api_server: {extra: {key: "${UNSET}"}}
  webhook:
    enabled: true
    extra: {port: 9000, routes: {ci: {secret: hunter2hunter2, events: [push]}}}
`).load()
	g := &c.Gateway
	same(t, "strangers", []setting.Strangers{g.Strangers, c.Platform("whatsapp").Strangers, c.Platform("slack").Strangers, c.Platform("email").Strangers},
		[]setting.Strangers{"", setting.StrangersIgnore, setting.StrangersIgnore, setting.StrangersPair})
	same(t, "allow_from", c.Platform("telegram").AllowFrom, []string{"1", "2"})
	same(t, "off", []bool{c.Platform("telegram").Disabled, c.Platform("discord").Disabled}, []bool{true, false})
	hook := c.Platform("webhook")
	same(t, "webhook", []any{hook.Fault, hook.Enabled, hook.Port, hook.RateLimit}, []any{nil, true, 9000, 30})
	same(t, "route", hook.Routes["ci"], setting.Route{Enabled: true, Secret: "hunter2hunter2", Events: []string{"push"}, Deliver: "log"})
	wantError(t, c.Platform("email").Fault, c.Home.ConfigFile(), 7, "true or false")
	wantError(t, c.Platform("api_server").Fault, c.Home.ConfigFile(), 9, "not set")
	same(t, "warnings", len(c.Warnings), 2)
	if shown, _ := c.Get("platforms"); strings.Contains(string(shown.Value), "hunter2") {
		t.Errorf("the secret is shown: %s", shown.Value)
	}
}
