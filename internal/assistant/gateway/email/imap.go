package email

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/retry"
)

const (
	maxMailBytes = 25 << 20
	// backlog lets mail wait through a restart, without a first start obeying an old inbox.
	backlog = time.Hour
)

// inbox keeps its place across connections.
type inbox struct {
	*Adapter
	since    time.Time
	validity uint32
	next     imap.UID
}

// Run implements [platform.Adapter].
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	if a.senders.trustFrom {
		a.link.Options.Log.Warn("senders are not authenticated: anyone can write under an allowed address")
	} else if a.senders.authserv == "" {
		a.link.Options.Log.Warn("EMAIL_AUTHSERV_ID is not set, so the topmost Authentication-Results header is believed whoever wrote it")
	}
	in := &inbox{Adapter: a, since: time.Now().Add(-backlog)}
	return a.link.Keep(ctx, h, in.connect)
}

func (in *inbox) connect(ctx context.Context, h platform.Handler) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	watchdog := time.AfterFunc(exchangeTimeout, hangUp)
	defer watchdog.Stop()
	client, err := in.open(ctx)
	if err != nil {
		return err
	}
	h.State(Name, nil)
	for {
		if err := in.poll(client, h, func() { watchdog.Reset(exchangeTimeout) }); err != nil {
			return fmt.Errorf("cannot read the inbox: %w", err)
		}
		watchdog.Reset(in.interval + exchangeTimeout)
		if err := retry.Sleep(ctx, in.interval); err != nil {
			return err
		}
	}
}

func (in *inbox) open(ctx context.Context) (client *imapclient.Client, err error) {
	conn, err := in.imap.dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the IMAP server: %w", err)
	}
	if !in.imap.startTLS {
		client = imapclient.New(conn, nil)
	} else if client, err = imapclient.NewStartTLS(conn, &imapclient.Options{TLSConfig: in.imap.tls}); err != nil {
		return nil, fmt.Errorf("cannot start TLS with the IMAP server: %w", err)
	}
	if err := client.Login(in.address, in.password).Wait(); err != nil {
		return nil, explainLogin(err)
	}
	box, err := client.Select("INBOX", nil).Wait()
	if err != nil {
		return nil, fmt.Errorf("cannot open the inbox: %w", err)
	}
	if box.UIDValidity != in.validity {
		in.validity, in.next = box.UIDValidity, 1
	}
	return client, nil
}

func explainLogin(err error) error {
	if refusal, ok := errors.AsType[*imap.Error](err); ok && refusal.Type == imap.StatusResponseTypeNo {
		switch refusal.Code {
		case "", imap.ResponseCodeAuthenticationFailed, imap.ResponseCodeAuthorizationFailed, imap.ResponseCodeExpired:
			return fmt.Errorf("%w by the IMAP server (%s): check EMAIL_ADDRESS and EMAIL_PASSWORD", platform.ErrCredentials, refusal.Text)
		}
	}
	return fmt.Errorf("cannot log in to the IMAP server: %w", err)
}

func (in *inbox) poll(client *imapclient.Client, h platform.Handler, progress func()) error {
	if err := client.Noop().Wait(); err != nil { // Some servers show new mail only after it.
		return err
	}
	found, err := client.UIDSearch(&imap.SearchCriteria{
		UID: []imap.UIDSet{{{Start: in.next}}}, NotFlag: []imap.Flag{imap.FlagSeen},
		Since: in.since.AddDate(0, 0, -1), // a date, in the server's zone
	}, nil).Wait()
	if err != nil {
		return err
	}
	for _, uid := range found.AllUIDs() {
		if uid < in.next { // "N:*" always matches the last mail.
			continue
		}
		progress()
		if err := in.take(client, uid, h); err != nil {
			return err
		}
		in.next = uid + 1
	}
	return nil
}

// take marks as read only what it passes on.
func (in *inbox) take(client *imapclient.Client, uid imap.UID, h platform.Handler) error {
	one := imap.UIDSetNum(uid)
	about, err := client.Fetch(one, &imap.FetchOptions{InternalDate: true, RFC822Size: true}).Collect()
	if err != nil || len(about) == 0 || about[0].InternalDate.Before(in.since) {
		return err
	}
	if about[0].RFC822Size > maxMailBytes {
		in.link.Options.Log.Warn("dropped a mail", "reason", fmt.Sprintf("it is over the limit of %d MiB", maxMailBytes>>20))
		return nil
	}
	section := &imap.FetchItemBodySection{Peek: true}
	fetched, err := client.Fetch(one, &imap.FetchOptions{BodySection: []*imap.FetchItemBodySection{section}}).Collect()
	if err != nil || len(fetched) == 0 {
		return err
	}
	message, dropped := in.read(fetched[0].FindBodySection(section))
	if errors.As(dropped, new(unproven)) {
		in.link.Door().Refused(message.From.ID, dropped.Error())
	}
	if dropped != nil {
		in.link.Options.Log.Warn("dropped a mail", "from", message.From.ID, "reason", dropped)
		return nil
	}
	// Marked first: a crash between the two should lose a command, not run it twice.
	if err := client.Store(one, &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.FlagSeen}}, nil).Close(); err != nil {
		return err
	}
	if message.ID == "" || in.seen.First(message.From.ID+" "+message.ID) {
		in.threads.remember(message)
		h.Message(message)
	}
	return nil
}
