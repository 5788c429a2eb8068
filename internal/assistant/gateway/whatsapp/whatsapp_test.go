package whatsapp_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/assistant/gateway/whatsapp"
	"github.com/herma-guard/herma/internal/config/configtest"
)

func TestConforms(t *testing.T) {
	pt.Conform(t, pt.NewWhatsApp, whatsapp.New, "WHATSAPP_CLOUD_ACCESS_TOKEN")
}

func TestWebhook(t *testing.T) {
	s := pt.NewWhatsApp(t)
	a, err := whatsapp.New(configtest.Load(t, "", s.Environ()...).Platform(whatsapp.Name), new(pt.Log).Options())
	pt.Must(t, err)
	events := pt.Run(t, a)
	for token, want := range map[string]bool{pt.WhatsAppVerifyToken: true, "wrong": false, "": false} {
		response, err := http.Get(s.Hook + "?hub.mode=subscribe&hub.challenge=1158201444&hub.verify_token=" + token)
		pt.Must(t, err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		pt.Same(t, "verified with "+token, string(body) == "1158201444", want)
	}

	const header = "X-Hub-Signature-256"
	body := []byte(`{"entry":[{"changes":[{"value":{"metadata":{"phone_number_id":"2"},"messages":[{"id":"a","from":"1","text":{"body":"no"}}]}}]}]}`)
	unsigned, _ := pt.Deliver(t, s.Hook, body)
	wrong, _ := pt.Deliver(t, s.Hook, body, header, pt.HubSignature("wrong", body))
	large, _ := pt.Deliver(t, s.Hook, make([]byte, 3<<20+1))
	otherNumber, _ := pt.Deliver(t, s.Hook, body, header, pt.HubSignature(pt.WhatsAppSecret, body))
	pt.Same(t, "statuses", []int{unsigned, wrong, large, otherNumber}, []int{401, 401, 413, 200})

	chat := s.Say(pt.Said{User: "US.1349", Text: "no number"})
	pt.Same(t, "sender", events.NextMessage().From, platform.User{ID: "US.1349", Name: "Ada"})
	_, err = a.Send(t.Context(), chat, "reply")
	pt.Must(t, err)
	pt.Await(t, s, chat, "reply")
}

func TestSettings(t *testing.T) {
	for want, environ := range map[string][]string{
		"Cloud API":  {"WHATSAPP_ENABLED=true"},
		"APP_SECRET": append(pt.NewWhatsApp(t).Environ(), "WHATSAPP_CLOUD_APP_SECRET="),
		"https":      append(pt.NewWhatsApp(t).Environ(), "WHATSAPP_CLOUD_API_URL=http://graph.example"),
	} {
		if _, err := whatsapp.New(configtest.Load(t, "", environ...).Platform(whatsapp.Name), platform.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestAnAccountsErrorIsLoggedWithItsDetails(t *testing.T) {
	s, log := pt.NewWhatsApp(t), new(pt.Log)
	a, err := whatsapp.New(configtest.Load(t, "", s.Environ()...).Platform(whatsapp.Name), log.Options())
	pt.Must(t, err)
	pt.Run(t, a)
	s.Report(131031, "the account is locked")
	pt.Eventually(t, "it is logged", func() bool { return strings.Contains(log.String(), "the account is locked") })
}
