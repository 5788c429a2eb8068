//go:build unix

package gateway

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/config/configtest"
	"github.com/herma-guard/herma/internal/store/pairing"
)

func TestAStrangerGetsOneCodeAndNoModel(t *testing.T) {
	r := start(t, "")
	stranger := r.private(9)
	code := regexp.MustCompile(`code is (\w{8})`).FindStringSubmatch(stranger.say("hello").gets("pairing code").Text)[1]
	stranger.say("hello again")
	r.awaitLog("gave no pairing code")
	r.member(8).say("hello from a group")
	r.awaitLog("user=" + r.User(8))
	pt.Same(t, "posts and model calls", []int{len(r.Posts(stranger.chat)), len(r.Posts(r.member(8).chat)), len(r.model.Requests())}, []int{1, 0, 0})
	_, err := pairing.New(r.home, r.environ, time.Now).Approve("telegram", code)
	pt.Must(t, err)
	stranger.say("now").gets("heard now (1)")
	holds(t, "the log", r.log(), code, false)
	holds(t, "the log", r.log(), "hello", false)
}

func TestDecliningIsSaidOnce(t *testing.T) {
	r := start(t, "unauthorized_dm_behavior: decline\n")
	r.private(9).say("hello").gets("private")
	r.private(9).say("hello")
	r.private(8).say("hello").gets("private")
	pt.Same(t, "posts", len(r.Posts(r.private(9).chat)), 1)
}

func TestAnUnreadablePairingStoreIsReported(t *testing.T) {
	r := start(t, "")
	pt.Must(t, os.MkdirAll(filepath.Join(r.home.Dir, "pairing"), 0o700))
	pt.Must(t, os.WriteFile(filepath.Join(r.home.Dir, "pairing", "telegram-approved.json"), []byte("{"), 0o600))
	stranger := r.private(9).say("hello")
	r.awaitLog("telegram-approved.json")
	r.private(1).say("hello").gets("heard")
	pt.Same(t, "posts", len(r.Posts(stranger.chat)), 0)
}

func TestRevokingClosesAWaitingRequest(t *testing.T) {
	r := start(t, "unauthorized_dm_behavior: ignore\n")
	ada := r.private(1)
	prompt, _ := ada.say(r.folder("a")).prompt()
	r.allow(r.User(2))
	ada.press(prompt, "Allow once").closed(prompt, "no longer admitted")
	ada.say("hello")
	r.awaitLog("refused a message")
	pt.Eventually(t, "the session is closed", func() bool { return r.status().Sessions == 0 })
	pt.Same(t, "the folder is there, and posts", []any{r.exists("a"), len(r.Posts(ada.chat))}, []any{true, 1})
}

func TestRevokingStopsTheNextToolCall(t *testing.T) {
	t.Parallel()
	r := prepare(t, "")
	r.configure(modeltest.Serve(t, func(*modeltest.Request) modeltest.Step {
		pt.Same(t, "revoking", config.SetEnv(r.home, "TELEGRAM_ALLOWED_USERS", r.User(2)), nil)
		return modeltest.Step{Calls: []modeltest.Call{{Name: "write_file", Arguments: `{"path":"late.txt","content":"x"}`}}}
	}).Config())
	r.run()
	r.private(1).say("write")
	r.awaitLog("no longer admitted")
	pt.Same(t, "the file was written", r.exists("late.txt"), false)
}

func TestGroupMembersHaveSessionsOfTheirOwn(t *testing.T) {
	r := start(t, "", "TELEGRAM_REQUIRE_MENTION=true")
	for _, n := range []int{1, 2} {
		member := r.member(n).say("chatter")
		r.Say(pt.Said{User: member.id, Group: member.group, Text: "a robot", Mention: true, Bot: true})
		r.Say(pt.Said{User: member.id, Group: member.group, Text: "hi", Mention: true})
		member.gets("heard hi (1)")
	}
	r.private(1).say("hi").gets("heard hi (1)")
	pt.Same(t, "model calls", len(r.model.Requests()), 3)
}

func TestAttachmentsObeyTheURLPolicy(t *testing.T) {
	r := start(t, "")
	ada := r.private(1)
	r.Say(pt.Said{User: ada.id, Text: "see", File: []byte("first file")})
	refused := ada.gets("is missing").Text
	holds(t, "the reply", refused, "first file", false)
	holds(t, "the reply and the log", refused+r.log(), pt.TelegramToken, false)

	r.configure(r.model.Config() + "security: {allow_private_urls: true}\n")
	r.Say(pt.Said{User: ada.id, Text: "see", File: []byte("second file")})
	ada.gets("no instruction:\nsecond file")
	r.Say(pt.Said{User: ada.id, Text: "see", File: []byte("\x00binary")})
	_, saved, _ := strings.Cut(ada.gets("is saved").Text, "machine as ")
	data, err := os.ReadFile(strings.Fields(saved)[0])
	pt.Must(t, err)
	pt.Same(t, "the saved file", string(data), "\x00binary")
}

func TestOnlyAnOperatorGetsTheAdvisoryAndOnce(t *testing.T) {
	t.Parallel()
	r := prepare(t, "", "GATEWAY_ALLOW_ALL_USERS=true")
	r.options.Advisory = func(*config.Config, string) string { return "A package is compromised." }
	r.run()
	for i, p := range []*person{r.private(9), r.member(1), r.private(1), r.private(1)} {
		holds(t, "the reply", p.say("hi").gets("heard").Text, "compromised", i == 2)
	}
	holds(t, "the log", r.log(), "A package is compromised.", true)
	holds(t, "the log", r.log(), "GATEWAY_ALLOW_ALL_USERS is on", true)
}

func TestSurvey(t *testing.T) {
	const token = "TELEGRAM_BOT_TOKEN=1:a"
	for _, c := range []struct{ yaml, environ, platforms, warning string }{
		{"", "", "", ""},
		{"", token, "telegram", "No user allowlists configured"},
		{"", token + " GATEWAY_ALLOWED_USERS=1", "telegram", ""},
		{"", token + " DISCORD_ALLOWED_USERS=1", "telegram", "No user allowlists configured"},
		{"", token + " TELEGRAM_ALLOW_ALL_USERS=1", "telegram", "TELEGRAM_ALLOW_ALL_USERS is on"},
		{"", token + " TELEGRAM_ALLOWED_USERS=1,*", "telegram", `holds "*"`},
		{"", token + " TELEGRAM_ALLOWED_USERS=@ada", "telegram", "matches nobody"},
		{"", "API_SERVER_ENABLED=true", "api_server", "api_server cannot start: API_SERVER_KEY"},
		{"", "API_SERVER_ENABLED=true API_SERVER_KEY=made-up", "api_server", ""},
		{"approvals: {notify: 'slack:C1'}", "", "", "names slack, which is not configured"},
		{"approvals: {notify: telegram}", token + " GATEWAY_ALLOWED_USERS=1", "telegram", "TELEGRAM_HOME_CHANNEL is not set"},
	} {
		platforms, warnings := Survey(configtest.Load(t, c.yaml, strings.Fields(c.environ)...))
		if strings.Join(platforms, " ") != c.platforms || len(warnings) != min(1, len(c.warning)) || !strings.Contains(strings.Join(warnings, ""), c.warning) {
			t.Errorf("%+v: got %q and %q", c, platforms, warnings)
		}
	}
}
