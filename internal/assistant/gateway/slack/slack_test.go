package slack_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/assistant/gateway/slack"
	"github.com/herma-guard/herma/internal/config/configtest"
)

type object = map[string]any

func TestConforms(t *testing.T) { pt.Conform(t, pt.NewSlack, slack.New, "SLACK_APP_TOKEN") }

func open(t *testing.T, s *pt.Slack, log *pt.Log, environ ...string) platform.Adapter {
	a, err := slack.New(configtest.Load(t, "", append(s.Environ(), environ...)...).Platform(slack.Name), log.Options())
	pt.Must(t, err)
	return a
}

func TestBadBotToken(t *testing.T) {
	err := open(t, pt.NewSlack(t), new(pt.Log), "SLACK_BOT_TOKEN=xoxb-wrong").Run(t.Context(), pt.NewRecorder(t))
	if err == nil || !strings.Contains(err.Error(), "SLACK_BOT_TOKEN") {
		t.Errorf("got %v", err)
	}
}

func TestEvents(t *testing.T) {
	s := pt.NewSlack(t)
	events := pt.Run(t, open(t, s, new(pt.Log)))
	s.Event(object{"type": "an_event_of_the_future"})
	s.Event(object{"type": "message", "subtype": "channel_join", "user": "U1", "channel": "C1", "ts": "1.1", "text": "joined"})
	for _, kind := range []string{"app_mention", "message"} {
		s.Event(object{"type": kind, "user": "U1", "channel": "C1", "ts": "1.2", "text": "get <https://a.test/?x&amp;y> <http://b.test|b.test> <https://c.test|this>"})
	}
	pt.Same(t, "links", events.NextMessage().Text, "get https://a.test/?x&y b.test this (https://c.test)")
	pt.Eventually(t, "every envelope is acknowledged", func() bool { return s.Answered.Load() == 4 })
	s.Move()
	s.Say(pt.Said{User: s.User(1), Text: "/deny too risky"})
	got := events.NextMessage()
	pt.Same(t, "slash command", []any{got.Text, got.Direct, got.From.ID}, []any{"/deny too risky", true, s.User(1)})
}

func TestSecondConnectionIsLogged(t *testing.T) {
	s, log := pt.NewSlack(t), new(pt.Log)
	pt.Run(t, open(t, s, new(pt.Log)))
	pt.Run(t, open(t, s, log))
	pt.Eventually(t, "it warns", func() bool { return strings.Contains(log.String(), "another program") })
}

func TestOtherHostsGetNoToken(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "token="+r.Header.Get("Authorization"))
	}))
	defer other.Close()
	data, err := open(t, pt.NewSlack(t), new(pt.Log)).Download(t.Context(), other.Client(), platform.Media{URL: other.URL})
	pt.Must(t, err)
	pt.Same(t, "seen", string(data), "token=")
}

func TestMissingScopeIsNotRetried(t *testing.T) {
	s := pt.NewSlack(t)
	s.NoScope.Store(true)
	if err := open(t, s, new(pt.Log)).Run(t.Context(), pt.NewRecorder(t)); err == nil || !strings.Contains(err.Error(), "give SLACK_APP_TOKEN the scopes") {
		t.Errorf("got %v", err)
	}
}
