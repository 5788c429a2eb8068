// Package email connects the gateway to a mailbox, by IMAP and SMTP over TLS.
package email

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"math"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/setting"
)

// Name is the platform's id.
const Name = "email"

const exchangeTimeout = 2 * time.Minute

// Adapter is one mailbox. A chat's id is the other person's address.
type Adapter struct {
	*platform.Outbox
	link              platform.Link
	address, password string
	imap, smtp        server
	interval          time.Duration
	senders           senderPolicy
	seen              platform.Seen
	threads           threads
}

type server struct {
	address  string
	startTLS bool
	tls      *tls.Config
}

// New reads the settings. It returns [platform.ErrOff] if no server is named.
func New(settings setting.Platform, options platform.Options) (*Adapter, error) {
	vars := platform.Variables{Env: settings.Env}
	if vars.Get("EMAIL_IMAP_HOST", "")+vars.Get("EMAIL_SMTP_HOST", "") == "" || settings.Disabled && settings.Fault == nil {
		return nil, platform.ErrOff
	}
	vars.Err = settings.Fault
	roots := readRoots(&vars)
	a := &Adapter{
		address: vars.Need("EMAIL_ADDRESS", ""), password: vars.Need("EMAIL_PASSWORD", ""),
		imap: readServer(&vars, "EMAIL_IMAP_", 993, roots), smtp: readServer(&vars, "EMAIL_SMTP_", 587, roots),
		senders: senderPolicy{
			trustFrom: vars.Flag("EMAIL_TRUST_FROM_HEADER", !settings.RequireAuthenticatedSender),
			authserv:  strings.ToLower(vars.Get("EMAIL_AUTHSERV_ID", settings.AuthservID)),
		},
	}
	a.link = platform.Link{Name: Name, Options: options.For(Name), Secrets: platform.Secrets{a.password}}
	a.interval = time.Duration(vars.Number("EMAIL_POLL_INTERVAL", 15, 86400)) * a.link.Options.Second
	if !isAddress(a.address) {
		vars.Faultf("EMAIL_ADDRESS: expected an address such as agent@example.com")
	}
	if vars.Err != nil {
		return nil, vars.Err
	}
	a.Outbox = platform.NewOutbox(platform.Wire{Link: a.link, Limit: math.MaxInt32, Width: platform.UTF16, PerSecond: 5, Post: a.post})
	return a, nil
}

func readServer(vars *platform.Variables, prefix string, port int, roots *x509.CertPool) server {
	host, usual := vars.Need(prefix+"HOST", ""), "tls"
	switch vars.Number(prefix+"PORT", port, 65535) {
	case 25, 143, 587, 2525:
		usual = "starttls"
	}
	security := strings.ToLower(vars.Get(prefix+"SECURITY", usual))
	if security != "tls" && security != "starttls" {
		vars.Faultf("%sSECURITY: expected tls or starttls", prefix)
	}
	return server{vars.Address(host, prefix+"PORT", port), security == "starttls", &tls.Config{ServerName: host, RootCAs: roots}}
}

// readRoots returns nil for the system's.
func readRoots(vars *platform.Variables) *x509.CertPool {
	path := vars.Get("EMAIL_CA_FILE", "")
	if path == "" {
		return nil
	}
	roots := x509.NewCertPool()
	if pem, err := os.ReadFile(path); err != nil {
		vars.Faultf("EMAIL_CA_FILE: %w", err)
	} else if !roots.AppendCertsFromPEM(pem) {
		vars.Faultf("EMAIL_CA_FILE: %s holds no certificate", path)
	}
	return roots
}

// dial returns a connection that closes when ctx ends: neither library takes a context.
func (s server) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: platform.RequestTimeout}
	dial := (&tls.Dialer{NetDialer: dialer, Config: s.tls}).DialContext
	if s.startTLS {
		dial = dialer.DialContext
	}
	conn, err := dial(ctx, "tcp", s.address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

// Download implements [platform.Adapter]. Attachments came with the mail.
func (a *Adapter) Download(_ context.Context, _ *http.Client, m platform.Media) ([]byte, error) {
	return m.Data, nil
}
