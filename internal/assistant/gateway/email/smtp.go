package email

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const (
	maxThreads     = 1024
	maxHeaderBytes = 500
)

// threads remembers each person's last mail, so that a reply joins it.
type threads struct {
	mutex sync.Mutex
	last  map[string]thread
}

type thread struct{ id, subject string }

func (t *threads) remember(m platform.Message) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.last == nil || len(t.last) >= maxThreads {
		t.last = map[string]thread{}
	}
	t.last[m.Chat.ID] = thread{m.ID, m.Subject}
}

func (t *threads) of(address string) thread {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.last[address]
}

func (a *Adapter) post(ctx context.Context, to platform.Chat, text string, _ []platform.Button) (string, error) {
	if !isAddress(to.ID) {
		return "", errors.New("it is not an email address")
	}
	id := rand.Text() + "@" + domainOf(a.address)
	var letter bytes.Buffer
	body, err := mail.CreateSingleInlineWriter(&letter, a.header(to.ID, id))
	if err != nil {
		return "", err
	}
	_, err = io.WriteString(body, text)
	if err = cmp.Or(err, body.Close()); err != nil {
		return "", err
	}
	return id, explainSMTP(a.submit(ctx, to.ID, &letter))
}

func (a *Adapter) header(to, id string) (h mail.Header) {
	earlier := a.threads.of(to)
	h.SetAddressList("From", []*mail.Address{{Address: a.address}})
	h.SetAddressList("To", []*mail.Address{{Address: to}})
	h.SetDate(time.Now())
	h.SetMessageID(id)
	h.SetSubject(cmp.Or(earlier.subject, "herma"))
	if earlier.subject != "" && !strings.HasPrefix(strings.ToLower(earlier.subject), "re:") {
		h.SetSubject("Re: " + earlier.subject)
	}
	h.Set("Auto-Submitted", "auto-generated") // RFC 3834: so that no other robot answers it
	if earlier.id != "" {
		h.Set("Auto-Submitted", "auto-replied")
		h.SetMsgIDList("In-Reply-To", []string{earlier.id})
		h.SetMsgIDList("References", []string{earlier.id})
	}
	h.SetContentType("text/plain", map[string]string{"charset": "utf-8"})
	return h
}

func (a *Adapter) submit(ctx context.Context, to string, letter io.Reader) error {
	ctx, hangUp := context.WithTimeout(ctx, exchangeTimeout)
	defer hangUp()
	conn, err := a.smtp.dial(ctx)
	if err != nil {
		return fmt.Errorf("cannot reach the SMTP server: %w", err)
	}
	var client *smtp.Client
	if !a.smtp.startTLS {
		client = smtp.NewClient(conn)
	} else if client, err = smtp.NewClientStartTLS(conn, a.smtp.tls); err != nil {
		return fmt.Errorf("cannot start TLS with the SMTP server: %w", err)
	}
	login := sasl.NewPlainClient("", a.address, a.password)
	if !client.SupportsAuth(sasl.Plain) && client.SupportsAuth(sasl.Login) {
		login = sasl.NewLoginClient(a.address, a.password)
	}
	if err := client.Auth(login); err != nil {
		return err
	}
	if err := client.SendMail(a.address, []string{to}, letter); err != nil {
		return err
	}
	_ = client.Quit() // The mail is already accepted.
	return nil
}

func explainSMTP(err error) error {
	refusal, ok := errors.AsType[*smtp.SMTPError](err)
	switch {
	case ok && (refusal.Code == 534 || refusal.Code == 535):
		return fmt.Errorf("%w by the SMTP server: check EMAIL_ADDRESS and EMAIL_PASSWORD", platform.ErrCredentials)
	case ok && refusal.Temporary():
		return platform.Busy(0, err)
	}
	return err
}
