package email_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/email"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/config/configtest"
)

func TestConforms(t *testing.T) { pt.Conform(t, pt.NewEmail, email.New, "EMAIL_PASSWORD") }

func open(t *testing.T, s *pt.Email, log *pt.Log, environ ...string) platform.Adapter {
	a, err := email.New(configtest.Load(t, "", append(s.Environ(), environ...)...).Platform(email.Name), log.Options())
	pt.Must(t, err)
	return a
}

func TestOtherKindsOfTLSAndThreading(t *testing.T) {
	s := pt.NewEmail(t)
	chat := s.Say(pt.Said{User: s.User(1), Text: "sent before the start"})
	a := open(t, s, new(pt.Log), "EMAIL_IMAP_PORT="+s.Port(pt.IMAPStartTLS), "EMAIL_IMAP_SECURITY=starttls", "EMAIL_SMTP_PORT="+s.Port(pt.SMTPTLS), "EMAIL_SMTP_SECURITY=tls")
	m := pt.Run(t, a).NextMessage()
	_, err := a.Send(t.Context(), chat, "done\n.\nreally")
	pt.Must(t, err)
	pt.Await(t, s, chat, "done\n.\nreally")
	for _, want := range []string{"In-Reply-To: <" + m.ID + ">", "Subject: Re: Chores", "Auto-Submitted: auto-replied"} {
		if letter := string(s.Letters(chat.ID)[0]); !strings.Contains(letter, want) {
			t.Errorf("%q is not in:\n%s", want, letter)
		}
	}
}

func TestRestartRepeatsNothing(t *testing.T) {
	s := pt.NewEmail(t)
	for _, text := range []string{"first", "second"} {
		t.Run(text, func(t *testing.T) {
			s.Say(pt.Said{User: s.User(1), Text: text})
			pt.Same(t, "text", pt.Run(t, open(t, s, new(pt.Log))).NextMessage().Text, text)
		})
	}
}

func TestDroppedMailIsLogged(t *testing.T) {
	s, log := pt.NewEmail(t), new(pt.Log)
	events := pt.Run(t, open(t, s, log))
	s.Mail("From: " + s.User(1) + "\n\nunauthenticated\n")
	s.Mail("From: " + s.User(1) + "\n\n" + strings.Repeat(strings.Repeat("x", 900)+"\n", 30_000))
	pt.Eventually(t, "both are dropped", func() bool {
		return strings.Contains(log.String(), "Authentication-Results") && strings.Contains(log.String(), "25 MiB")
	})
	s.Say(pt.Said{User: s.User(1), Text: "real"})
	pt.Same(t, "text", events.NextMessage().Text, "real")
}

func TestSendingFailsPlainly(t *testing.T) {
	s := pt.NewEmail(t)
	send := func(to string, environ ...string) error {
		_, err := open(t, s, new(pt.Log), environ...).Send(t.Context(), platform.Chat{ID: to}, "hello")
		return err
	}
	pt.Same(t, "wrong password", errors.Is(send(s.User(1), "EMAIL_PASSWORD=wrong"), platform.ErrCredentials), true)
	for want, err := range map[string]error{"certificate": send(s.User(1), "EMAIL_CA_FILE="), "not an email address": send(s.User(1) + "\r\nBcc: " + s.User(2))} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}
