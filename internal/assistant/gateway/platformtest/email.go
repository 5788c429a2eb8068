package platformtest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// EmailPassword opens every mailbox of the servers that .ci/mail starts.
const EmailPassword = "made-up-password"

// The servers' ports, counted from HERMA_TEST_MAIL_PORT.
const (
	IMAPTLS = iota
	IMAPStartTLS
	SMTPTLS
	SMTPStartTLS
)

// Email is a set of new mailboxes on a real Dovecot and Postfix. They check no
// SPF or DKIM, so Say writes the Authentication-Results header itself.
type Email struct {
	Address string // the bot's

	t        testing.TB
	tag, pem string
	port     int
	tls      *tls.Config
	last     atomic.Pointer[string]
}

// NewEmail skips the test if the servers are not running.
func NewEmail(t testing.TB) *Email {
	t.Helper()
	port, err := strconv.Atoi(os.Getenv("HERMA_TEST_MAIL_PORT"))
	if reason := `HERMA_TEST_MAIL_PORT is not set: run eval "$(.ci/mail up)"`; err != nil && os.Getenv("HERMA_TEST_ALL") == "1" {
		t.Fatal(reason)
	} else if err != nil {
		t.Skip(reason)
	}
	s := &Email{t: t, tag: strings.ToLower(rand.Text()[:10]), port: port, pem: filepath.Join(os.Getenv("HERMA_TEST_MAIL_DIR"), "cert.pem")}
	s.Address, s.tls = "agent-"+s.tag+"@example.test", &tls.Config{RootCAs: x509.NewCertPool()}
	pem, err := os.ReadFile(s.pem)
	Must(t, err)
	s.tls.RootCAs.AppendCertsFromPEM(pem)
	return s
}

// Name implements [Service].
func (s *Email) Name() string { return "email" }

// Port returns one of the servers' ports.
func (s *Email) Port(which int) string { return strconv.Itoa(s.port + which) }

// Environ implements [Service].
func (s *Email) Environ() []string {
	return []string{
		"EMAIL_ADDRESS=" + s.Address, "EMAIL_PASSWORD=" + EmailPassword, "EMAIL_CA_FILE=" + s.pem, "EMAIL_AUTHSERV_ID=mx.example.test",
		"EMAIL_IMAP_HOST=127.0.0.1", "EMAIL_IMAP_PORT=" + s.Port(IMAPTLS), "EMAIL_POLL_INTERVAL=2",
		"EMAIL_SMTP_HOST=127.0.0.1", "EMAIL_SMTP_PORT=" + s.Port(SMTPStartTLS), "EMAIL_SMTP_SECURITY=starttls",
	}
}

// User implements [Service].
func (s *Email) User(n int) string { return fmt.Sprintf("user%d-%s@example.test", n, s.tag) }

// Group implements [Service].
func (s *Email) Group(int) string { return "" }

// Say implements [Service].
func (s *Email) Say(said Said) platform.Chat {
	letter := "Authentication-Results: mx.example.test; dmarc=pass header.from=example.test\n" +
		"From: Ada <" + said.User + ">\nSubject: Chores\nMessage-ID: <" + rand.Text() + "@example.test>\n" +
		"Content-Type: multipart/mixed; boundary=part\n\n--part\nContent-Type: text/plain; charset=utf-8\n\n" + said.Text + "\n"
	if said.File != nil {
		letter += "--part\nContent-Type: application/octet-stream\nContent-Disposition: attachment; filename=notes.txt\n" +
			"Content-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString(said.File) + "\n"
	}
	s.Mail(letter + "--part--\n")
	return platform.Chat{Platform: s.Name(), ID: said.User}
}

// Press implements [Service].
func (s *Email) Press(string, Post, string) { s.t.Error("email has no buttons") }

// Repeat implements [Service].
func (s *Email) Repeat() { s.Mail(*s.last.Load()) }

// Mail sends the bot any mail, headers and all.
func (s *Email) Mail(letter string) {
	s.last.Store(&letter)
	client, err := smtp.DialTLS("127.0.0.1:"+s.Port(SMTPTLS), s.tls)
	if err == nil {
		defer client.Close()
		err = cmp.Or(client.Auth(sasl.NewPlainClient("", s.User(0), EmailPassword)), client.SendMail(s.User(0), []string{s.Address}, strings.NewReader(letter)))
	}
	if err != nil {
		s.t.Errorf("cannot send a mail: %v", err)
	}
}

// Letters returns what is in a mailbox, headers and all.
func (s *Email) Letters(address string) (letters [][]byte) {
	client, err := imapclient.DialTLS("127.0.0.1:"+s.Port(IMAPTLS), &imapclient.Options{TLSConfig: s.tls})
	if err != nil {
		s.t.Errorf("cannot read a mailbox: %v", err)
		return nil
	}
	defer client.Close()
	login := client.Login(address, EmailPassword).Wait()
	box, err := client.Select("INBOX", nil).Wait()
	var all []*imapclient.FetchMessageBuffer
	if err == nil && box.NumMessages > 0 {
		all, err = client.Fetch(imap.SeqSet{{Start: 1}}, &imap.FetchOptions{BodySection: []*imap.FetchItemBodySection{{Peek: true}}}).Collect()
	}
	if err = cmp.Or(login, err); err != nil {
		s.t.Errorf("cannot read a mailbox: %v", err)
	}
	for _, m := range all {
		letters = append(letters, m.BodySection[0].Bytes)
	}
	return letters
}

// Posts implements [Service].
func (s *Email) Posts(chat platform.Chat) (posts []Post) {
	for _, letter := range s.Letters(chat.ID) {
		reader, err := mail.CreateReader(bytes.NewReader(letter))
		var part *mail.Part
		if err == nil {
			part, err = reader.NextPart()
		}
		if err != nil {
			s.t.Errorf("cannot read a mail: %v", err)
			continue
		}
		id, _ := reader.Header.MessageID()
		text, _ := io.ReadAll(part.Body)
		posts = append(posts, Post{Chat: chat, ID: id, Text: strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")})
	}
	return posts
}
