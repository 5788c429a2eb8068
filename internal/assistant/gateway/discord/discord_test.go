package discord_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/discord"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/config/configtest"
)

func TestConforms(t *testing.T) { pt.Conform(t, pt.NewDiscord, discord.New, "DISCORD_BOT_TOKEN") }

func open(t *testing.T, s *pt.Discord) platform.Adapter {
	a, err := discord.New(configtest.Load(t, "", s.Environ()...).Platform(discord.Name), new(pt.Log).Options())
	pt.Must(t, err)
	return a
}

func TestResumesWhenToldToMove(t *testing.T) {
	s := pt.NewDiscord(t)
	events := pt.Run(t, open(t, s))
	s.Move()
	chat := s.Say(pt.Said{User: s.User(1), Group: s.Group(1), Roles: []string{"5", "6"}, Text: "hello"})
	pt.Same(t, "roles", events.NextMessage().From.Roles, []string{"5", "6"})
	pt.Same(t, "logins and resumes", []int64{s.Logins.Load(), s.Resumes.Load()}, []int64{1, 1})
	s.Press(s.User(1), pt.Post{Chat: chat, ID: "1"}, "x")
	pt.Eventually(t, "the press is answered", func() bool { return s.Answered.Load() == 1 })
}

func TestMissingIntentIsNotRetried(t *testing.T) {
	s := pt.NewDiscord(t)
	s.NoContentIntent.Store(true)
	err := open(t, s).Run(t.Context(), pt.NewRecorder(t))
	if !errors.Is(err, platform.ErrCredentials) || !strings.Contains(err.Error(), "Message Content") {
		t.Errorf("got %v", err)
	}
}

func TestChatIDStaysOutOfThePath(t *testing.T) {
	_, err := open(t, pt.NewDiscord(t)).Send(t.Context(), platform.Chat{ID: "1/../2"}, "hello")
	if err == nil || !strings.Contains(err.Error(), "not a Discord id") {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsSaidInAGapArrives(t *testing.T) {
	s := pt.NewDiscord(t)
	events := pt.Run(t, open(t, s))
	for _, interrupt := range []func(){s.Garble, s.Drop} {
		interrupt()
		s.Say(pt.Said{User: s.User(1), Text: "in the gap"})
		pt.Same(t, "text", events.NextMessage().Text, "in the gap")
	}
	pt.Same(t, "logins", s.Logins.Load(), 1)
	s.Forget()
	pt.Eventually(t, "it logs in afresh", func() bool { return s.Logins.Load() == 2 })
}

func TestResumesWhenHeartbeatsGoUnanswered(t *testing.T) {
	s := pt.NewDiscord(t)
	s.Heartbeat.Store(200)
	pt.Run(t, open(t, s))
	s.Deaf.Store(true)
	pt.Eventually(t, "it resumes", func() bool { return s.Resumes.Load() > 0 })
}
