package telegram_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/assistant/gateway/telegram"
	"github.com/herma-guard/herma/internal/config/configtest"
)

type object = map[string]any

func TestConforms(t *testing.T) { pt.Conform(t, pt.NewTelegram, telegram.New, "TELEGRAM_BOT_TOKEN") }

func open(t *testing.T, s *pt.Telegram, environ ...string) platform.Adapter {
	a, err := telegram.New(configtest.Load(t, "", append(s.Environ(), environ...)...).Platform(telegram.Name), new(pt.Log).Options())
	pt.Must(t, err)
	return a
}

func TestSecondPollerIsReported(t *testing.T) {
	s := pt.NewTelegram(t)
	first := pt.Run(t, open(t, s))
	pt.Run(t, open(t, s))
	if err := first.NextState(); !errors.Is(err, platform.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
}

func TestUnreachableServerHidesTheToken(t *testing.T) {
	a := open(t, pt.NewTelegram(t), "TELEGRAM_API_URL=http://127.0.0.1:"+pt.FreePort(t))
	_, err := a.Send(t.Context(), platform.Chat{ID: "1"}, "hello")
	if err == nil || strings.Contains(err.Error(), pt.TelegramToken) {
		t.Errorf("got %v", err)
	}
}

func TestCommandsAndAnonymousAdmins(t *testing.T) {
	s := pt.NewTelegram(t)
	events := pt.Run(t, open(t, s))
	for _, command := range []string{"/yolo@other_bot", "/approve@Herma_Bot"} {
		s.Update("message", object{
			"message_id": 1, "chat": object{"id": -5, "type": "group"}, "message_thread_id": 9, "from": object{"id": 1087968824}, "sender_chat": object{"id": -5},
			"text": command + " all", "entities": []object{{"type": "bot_command", "length": len(command)}, {"type": "mention", "offset": 20, "length": 900}},
		})
	}
	pt.Same(t, "message", events.NextMessage(), platform.Message{ID: "1", Chat: platform.Chat{Platform: "telegram", ID: "-5"}, Mentioned: true, Text: "/approve all"})
}

func TestWebhook(t *testing.T) {
	s, port := pt.NewTelegram(t), pt.FreePort(t)
	url := "http://127.0.0.1:" + port + "/hook"
	environ := []string{"TELEGRAM_WEBHOOK_URL=" + url, "TELEGRAM_WEBHOOK_HOST=127.0.0.1", "TELEGRAM_WEBHOOK_PORT=" + port}
	if _, err := telegram.New(configtest.Load(t, "", append(s.Environ(), environ...)...).Platform(telegram.Name), platform.Options{}); err == nil {
		t.Error("a webhook without a secret was taken")
	}
	events := pt.Run(t, open(t, s, append(environ, "TELEGRAM_WEBHOOK_SECRET=right")...))
	const header = "X-Telegram-Bot-Api-Secret-Token"
	wrong, _ := pt.Deliver(t, url, []byte(`{"update_id":9,"message":{"text":"unsigned"}}`), header, "wrong")
	large, _ := pt.Deliver(t, url, make([]byte, 1<<20+1), header, "right")
	pt.Same(t, "statuses", []int{wrong, large}, []int{http.StatusUnauthorized, http.StatusRequestEntityTooLarge})
	chat := s.Say(pt.Said{User: s.User(1), Text: "hello"})
	pt.Same(t, "text", events.NextMessage().Text, "hello")
	s.Press(s.User(1), pt.Post{Chat: chat, ID: "1"}, "x")
	pt.Eventually(t, "the press is answered", func() bool { return s.Answered.Load() == 1 })
}
