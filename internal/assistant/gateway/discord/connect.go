package discord

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const openTimeout = 30 * time.Second

// connection outlives its sockets, so that a new one resumes where the last ended.
type connection struct {
	*Adapter
	session *discordgo.Session
	lost    chan struct{}
	logins  *rate.Limiter
}

// Run implements [platform.Adapter].
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	// Discord resets a token that logs in over 1,000 times a day. This allows 964.
	c := &connection{Adapter: a, logins: rate.NewLimiter(rate.Every(100*a.link.Options.Second), 100)}
	return a.link.Keep(ctx, h, c.connect)
}

func (c *connection) connect(ctx context.Context, h platform.Handler) error {
	// The call that finds the gateway's address takes no token, so it proves none.
	me, err := c.rest.User("@me", discordgo.WithContext(ctx))
	if err != nil {
		return explain(err)
	}
	if err := c.logins.Wait(ctx); err != nil {
		return err
	}
	if c.session == nil {
		c.start(ctx, inbox{c.Adapter, h, me.ID})
	}
	socket, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if err := c.open(socket); err != nil {
		return explain(err)
	}
	h.State(Name, nil)
	select {
	case <-c.lost:
	case <-ctx.Done():
	}
	return nil
}

func (c *connection) start(ctx context.Context, in inbox) {
	lost := make(chan struct{}, 1)
	c.session, c.lost = c.newSession(), lost
	c.session.AddHandler(in.message)
	c.session.AddHandler(func(s *discordgo.Session, i *discordgo.InteractionCreate) { in.press(ctx, s, i.Interaction) })
	c.session.AddHandler(func(*discordgo.Session, *discordgo.Disconnect) {
		select {
		case lost <- struct{}{}:
		default:
		}
	})
}

// open ties the socket to ctx. Open has no deadline, and locks up if told to
// reconnect before it is done; such a session is given up.
func (c *connection) open(ctx context.Context) error {
	session, opened := c.session, make(chan error, 1)
	select {
	case <-c.lost: // said twice of the last socket
	default:
	}
	session.Dialer = &websocket.Dialer{
		Proxy: c.proxy, HandshakeTimeout: openTimeout,
		NetDialContext: func(dialing context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(dialing, network, address)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
	}
	go func() { opened <- session.Open() }()
	select {
	case err := <-opened:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(openTimeout):
		c.session = nil
		return errors.New("the gateway did not finish its greeting")
	}
}
