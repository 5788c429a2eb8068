package email

import (
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

func TestSenders(t *testing.T) {
	const (
		ada     = "From: Ada <Ada@example.com>\n"
		results = "Authentication-Results: mx.test; "
		passed  = results + "dmarc=pass\n"
	)
	for header, want := range map[string]bool{
		ada + passed: true,
		ada + results + "dkim/1=pass header.d=example.com\n":                         true,
		ada + results + "dkim=fail;\n dmarc=pass (p=none) header.from=example.com\n": true,
		ada + results + "spf=pass smtp.mailfrom=x@mail.example.com\n":                true,
		ada + results + "dkim=pass header.d=example.com\n":                           true,
		ada + results + "dkim=pass header.i=@example.com\n":                          true,
		ada + "Authentication-Results: inner.test; none\n" + passed:                  true,
		ada + passed + "Auto-Submitted: no\n":                                        true,

		ada: false,
		ada + "Authentication-Results: other.test; dmarc=pass\n":                         false,
		ada + results + "dmarc=fail\n" + passed:                                          false,
		ada + results + "dmarc=fail (open\n" + passed:                                    false,
		ada + results + "dmarc=pass header.from=other.com\n":                             false,
		ada + results + "dmarc=passed\n":                                                 false,
		ada + results + "spf=pass smtp.mailfrom=notexample.com\n":                        false,
		ada + results + "spf=pass smtp.helo=example.com\n":                               false,
		ada + results + "spf=pass smtp.mailfrom=\"x@example.com \"@other.com\n":          false,
		ada + results + "spf=fail smtp.mailfrom=\"x; dmarc=pass \"@other.com\n":          false,
		ada + results + "spf=fail (a (b); dmarc=pass \\); dmarc=pass )\n":                false,
		ada + results + "dkim=pass header.d=other.com; dkim=fail header.d=example.com\n": false,
		ada + results + "dkim=pass header.d=com\n":                                       false,
		ada + "From: eve@other.com\n" + passed:                                           false,
		"From: ada@example.com, eve@other.com\n" + passed:                                false,
		"From: \u212Aim@example.com\n" + passed:                                          false,
		"From: no-reply@example.com\n" + passed:                                          false,
		"From: MAILER-DAEMON@example.com\n" + passed:                                     false,
		"From: agent@example.com\n" + passed:                                             false,
		ada + passed + "Auto-Submitted: auto-replied\n":                                  false,
		ada + passed + "Precedence: Bulk\n":                                              false,
		ada + passed + "List-Unsubscribe: <mailto:x@example.com>\n":                      false,
		ada + passed + "X-Auto-Response-Suppress: All\n":                                 false,
	} {
		a := &Adapter{address: "agent@example.com", senders: senderPolicy{authserv: "mx.test"}}
		if m, err := a.read([]byte(header + "\nhello")); (err == nil) != want || want && m.From.ID != "ada@example.com" {
			t.Errorf("got %+v, %v for:\n%s", m.From, err, header)
		}
	}
}

func TestOnlyTheTopmostResultCountsWithoutAServerName(t *testing.T) {
	const pass, fail = "Authentication-Results: a.test; dmarc=pass\n", "Authentication-Results: spf=fail\n"
	for header, want := range map[string]bool{pass + fail: true, fail + pass: false} {
		if _, err := new(Adapter).read([]byte(header + "From: ada@example.com\n\nhello")); (err == nil) != want {
			t.Errorf("got %v for:\n%s", err, header)
		}
	}
}

func TestBodies(t *testing.T) {
	for letter, want := range map[string]string{
		"\nyes\r\n\r\nOn Friday, the agent wrote:\r\n> Run it?\r\n":           "yes",
		"\nyes\n\nOn Friday, Agent <\nagent@example.com> wrote:\n\n> Run it?": "yes",
		"\nno\n-- \nAda":                        "no",
		"\nno\n-----Original Message-----\nyes": "no",
		"\nexplain this:\n> an error":           "explain this:\n> an error",
		"Content-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\ncaf=E9":           "café",
		"Content-Type: text/html\n\n<style>p{}</style><p>a &amp; b</p>On Friday, it wrote:<blockquote>old</blockquote>": "a & b",
	} {
		a := &Adapter{senders: senderPolicy{trustFrom: true}}
		if m, err := a.read([]byte("From: ada@example.com\n" + letter)); err != nil || m.Text != want {
			t.Errorf("got %q, %v; want %q", m.Text, err, want)
		}
	}
	many := "From: ada@example.com\nContent-Type: multipart/mixed; boundary=b\n\n" + strings.Repeat("--b\n\nx\n", maxParts+1) + "--b--\n"
	if _, err := (&Adapter{senders: senderPolicy{trustFrom: true}}).read([]byte(many)); err == nil {
		t.Error("a mail of too many parts was taken")
	}
}

func TestOnlyAReplyIsMarkedAsOne(t *testing.T) {
	a := &Adapter{address: "agent@example.com"}
	a.threads.remember(platform.Message{ID: "1@example.com", Chat: platform.Chat{ID: "ada@example.com"}})
	for to, want := range map[string]string{"ada@example.com": "auto-replied", "bob@example.com": "auto-generated"} {
		if h := a.header(to, "2@example.com"); h.Get("Auto-Submitted") != want {
			t.Errorf("%s: got %q", to, h.Get("Auto-Submitted"))
		}
	}
}
