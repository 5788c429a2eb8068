package access

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/config/configtest"
	"github.com/herma-guard/herma/internal/setting"
)

// sender reads "platform user [group [bot]]". Everyone in a group has the role R1.
func sender(text string) Sender {
	words := append(strings.Split(text, " "), "", "")
	s := Sender{Chat: platform.Chat{Platform: words[0], ID: cmp.Or(words[2], words[1])}, User: platform.User{ID: words[1], Name: "12", Bot: words[3] == "bot"}}
	if s.Direct = words[2] == ""; !s.Direct {
		s.User.Roles = []string{"R1"}
	}
	return s
}

func paired(name, id string) (bool, error) { return name == "telegram" && id == "77", nil }

func TestAdmit(t *testing.T) {
	for _, c := range []struct {
		environ, yaml, sender string
		want                  Admission
	}{
		{"", "", "telegram 12", Refused},
		{"", "", "telegram 77", ByName},
		{"", "", "discord 77", Refused},
		{"TELEGRAM_ALLOWED_USERS=5,12", "", "telegram 12", ByName},
		{"TELEGRAM_ALLOWED_USERS=5,12", "", "telegram 77", ByName},
		{"TELEGRAM_ALLOWED_USERS=5,12", "", "telegram 1", Refused},
		{"TELEGRAM_ALLOWED_USERS=5,12", "", "telegram 123", Refused},
		{"TELEGRAM_ALLOWED_USERS=5,12", "", "discord 12", Refused},
		{"TELEGRAM_ALLOWED_USERS=5,,", "", "telegram ", Refused},
		{"TELEGRAM_ALLOWED_USERS=*", "", "telegram 1", InCrowd},
		{"TELEGRAM_ALLOW_ALL_USERS=yes", "", "telegram 1", InCrowd},
		{"TELEGRAM_ALLOW_ALL_USERS=yes", "", "telegram ", Refused},
		{"TELEGRAM_ALLOW_ALL_USERS=yes", "", "slack 1", Refused},
		{"TELEGRAM_ALLOW_ALL_USERS=maybe", "", "telegram 1", Refused},
		{"GATEWAY_ALLOWED_USERS=12", "", "slack 12", ByName},
		{"GATEWAY_ALLOWED_USERS=slack:12", "", "slack 12", ByName},
		{"GATEWAY_ALLOWED_USERS=slack:12", "", "discord 12", Refused},
		{"GATEWAY_ALLOWED_USERS=slack:12", "", "discord slack:12", Refused},
		{"GATEWAY_ALLOW_ALL_USERS=true TELEGRAM_ALLOWED_USERS=5", "", "telegram 1", InCrowd},
		{"WHATSAPP_ALLOWED_USERS=+15551234567", "", "whatsapp 15551234567", ByName},
		{"WHATSAPP_CLOUD_ALLOW_FROM=15551234567", "", "whatsapp 15551234567", ByName},
		{"WHATSAPP_ALLOWED_USERS=1 WHATSAPP_CLOUD_DM_POLICY=disabled", "", "whatsapp 1", Refused},
		{"WHATSAPP_DM_POLICY=open", "", "whatsapp 1", Refused},
		{"EMAIL_ALLOWED_USERS=Ada@example.com", "", "email ada@example.com", ByName},
		{"EMAIL_ALLOWED_USERS=ada@example.com", "", "email ada@example.com.test", Refused},
		{"EMAIL_ALLOWED_USERS=ada", "", "email ada@example.com", Refused},
		{"", "platforms: {slack: {allow_from: [U1]}}", "slack U1", ByName},
		{"", "approvals: {approvers: ['slack:U1']}", "slack U1", Refused},
		{"TELEGRAM_GROUP_ALLOWED_USERS=1", "", "telegram 1 -5", ByName},
		{"TELEGRAM_GROUP_ALLOWED_USERS=1", "", "telegram 1", Refused},
		{"TELEGRAM_GROUP_ALLOWED_CHATS=-5", "", "telegram 1 -5", InCrowd},
		{"TELEGRAM_GROUP_ALLOWED_CHATS=-5", "", "telegram 1 -55", Refused},
		{"TELEGRAM_GROUP_ALLOWED_CHATS=*", "", "telegram 1", Refused},
		{"DISCORD_ALLOWED_ROLES=R1", "", "discord 1 C1", InCrowd},
		{"DISCORD_ALLOWED_ROLES=R", "", "discord 1 C1", Refused},
		{"DISCORD_ALLOWED_USERS=1 DISCORD_ALLOWED_CHANNELS=C1", "", "discord 1 C2", Refused},
		{"DISCORD_ALLOWED_USERS=1 DISCORD_ALLOWED_CHANNELS=C1", "", "discord 1", ByName},
		{"DISCORD_ALLOWED_USERS=1 DISCORD_ALLOWED_CHANNELS=C1 DISCORD_IGNORED_CHANNELS=C1", "", "discord 1 C1", Refused},
		{"SLACK_ALLOWED_USERS=1", "", "slack 1 C1 bot", Refused},
		{"SLACK_ALLOW_BOTS=all", "", "slack 1 C1 bot", Refused},
		{"SLACK_ALLOW_BOTS=all SLACK_ALLOWED_USERS=1", "", "slack 1 C1 bot", ByName},
	} {
		if got, err := Admit(configtest.Load(t, c.yaml, strings.Fields(c.environ)...).Access(), paired, sender(c.sender)); got != c.want || err != nil {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestABrokenStorePairsNobody(t *testing.T) {
	broken := errors.New("unreadable")
	got, err := Admit(configtest.Load(t, "").Access(), func(string, string) (bool, error) { return true, broken }, sender("telegram 77"))
	if got != Refused || !errors.Is(err, broken) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAddressed(t *testing.T) {
	for _, c := range []struct {
		environ, sender string
		mentioned, want bool
	}{
		{"", "discord 1", false, true},
		{"", "discord 1 C1", false, false},
		{"", "slack 1 C1", false, false},
		{"", "slack 1 C1", true, true},
		{"", "telegram 1 -5", false, true},
		{"TELEGRAM_REQUIRE_MENTION=true", "telegram 1 -5", false, false},
		{"DISCORD_REQUIRE_MENTION=false", "discord 1 C1", false, true},
		{"DISCORD_FREE_RESPONSE_CHANNELS=C1", "discord 1 C1", false, true},
		{"", "discord 1 C1 bot", true, false},
		{"DISCORD_ALLOW_BOTS=mentions", "discord 1 C1 bot", true, true},
		{"TELEGRAM_ALLOW_BOTS=mentions", "telegram 1 -5 bot", false, false},
		{"TELEGRAM_ALLOW_BOTS=all", "telegram 1 -5 bot", false, true},
	} {
		if got := Addressed(configtest.Load(t, "", strings.Fields(c.environ)...).Access(), sender(c.sender), c.mentioned); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestGreeting(t *testing.T) {
	for _, c := range []struct {
		yaml, sender string
		want         setting.Strangers
	}{
		{"", "telegram 1", "pair"},
		{"", "telegram 1 -5", "ignore"},
		{"", "telegram 1  bot", "ignore"},
		{"unauthorized_dm_behavior: pair", "email a@example.com", "ignore"},
		{"platforms: {email: {unauthorized_dm_behavior: pair}}", "email a@example.com", "pair"},
		{"unauthorized_dm_behavior: ignore", "slack 1", "ignore"},
		{"{unauthorized_dm_behavior: ignore, slack: {unauthorized_dm_behavior: pair}}", "slack 1", "pair"},
		{"whatsapp: {unauthorized_dm_behavior: ignore}", "whatsapp 1", "ignore"},
		{"whatsapp: {unauthorized_dm_behavior: ignore}", "telegram 1", "pair"},
		{"platforms: {slack: {dm_policy: allowlist}}", "slack 1", "ignore"},
	} {
		if got := Greeting(configtest.Load(t, c.yaml).Access(), sender(c.sender)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAnApproverIsOnePersonOnOnePlatform(t *testing.T) {
	cfg := configtest.Load(t, "approvals: {approvers: ['whatsapp:+1555', 'slack:U1']}")
	for who, want := range map[string]bool{"whatsapp 1555": true, "slack U1": true, "slack U11": false, "discord U1": false} {
		pt.Same(t, who, IsApprover(cfg.Access(), sender(who)), want)
	}
	cfg = configtest.Load(t, "approvals: {approvers: ['U1']}")
	pt.Same(t, "warnings and approvers", []int{len(cfg.Warnings), len(cfg.Gateway.Approvers)}, []int{1, 0})
}
