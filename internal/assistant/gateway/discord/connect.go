package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const (
	openTimeout = 30 * time.Second
	intents     = discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages | discordgo.IntentMessageContent
)

// The gateway's opcodes.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11
)

// connection outlives its sockets, so that a new one resumes where the last ended. It does without
// discordgo's socket, which ends the session when a read fails and ignores the address for resuming.
type connection struct {
	inbox
	logins   *rate.Limiter
	session  session // zero if there is none to resume
	sequence atomic.Int64
}

type session struct {
	ID  string `json:"session_id"`
	URL string `json:"resume_gateway_url"`
}

type frame[T any] struct {
	Op       int    `json:"op"`
	Data     T      `json:"d"`
	Sequence int64  `json:"s,omitempty"`
	Type     string `json:"t,omitempty"`
}

// Run implements [platform.Adapter].
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	// Discord resets a token that logs in over 1,000 times a day. This allows 964.
	c := &connection{inbox: inbox{Adapter: a, handler: h, parents: map[string]string{}}, logins: rate.NewLimiter(rate.Every(100*a.link.Options.Second), 100)}
	return a.link.Keep(ctx, h, func(ctx context.Context, _ platform.Handler) error {
		err := c.connect(ctx)
		if websocket.IsCloseError(err, 4007, 4009) { // a wrong sequence number, or a session that has timed out
			c.session = session{}
		}
		return explain(err)
	})
}

func (c *connection) connect(ctx context.Context) error {
	socket, err := c.dial(ctx)
	if err != nil {
		return err
	}
	life, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(life, func() { _ = socket.Close() }) // with no close code: 1000 and 1001 end the session
	socket.SetReadLimit(platform.MaxFrameBytes)
	_ = socket.SetReadDeadline(time.Now().Add(openTimeout)) // A broken socket fails the read.
	var hello frame[struct {
		Interval float64 `json:"heartbeat_interval"`
	}]
	if err := socket.ReadJSON(&hello); err != nil {
		return err
	} else if hello.Op != opHello || hello.Data.Interval < 1 {
		return errors.New("the gateway did not greet")
	}
	if err := c.logIn(socket); err != nil {
		return err
	}
	interval, asked := time.Duration(hello.Data.Interval)*time.Millisecond, make(chan struct{}, 1)
	go c.beat(life, socket, interval, asked)
	return c.listen(ctx, socket, interval, asked)
}

func (c *connection) dial(ctx context.Context) (*websocket.Conn, error) {
	// The call that finds the gateway's address takes no token, so it proves none.
	me, err := c.rest.User("@me", discordgo.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	c.me = me.ID
	address := c.session.URL
	if address == "" {
		if err := c.logins.Wait(ctx); err != nil {
			return nil, err
		}
		if address, err = c.rest.Gateway(discordgo.WithContext(ctx)); err != nil {
			return nil, err
		}
	}
	dialer := websocket.Dialer{Proxy: c.proxy, HandshakeTimeout: openTimeout}
	//nolint:bodyclose // the library closes it
	socket, _, err := dialer.DialContext(ctx, strings.TrimSuffix(address, "/")+"/?encoding=json&v="+discordgo.APIVersion, nil)
	if err != nil { // Discord's API answers, so it is the session's own server that has gone.
		c.session = session{}
		return nil, fmt.Errorf("cannot reach the gateway: %w", err)
	}
	return socket, nil
}

func (c *connection) logIn(socket *websocket.Conn) error {
	type login struct {
		Token      string            `json:"token"`
		Intents    discordgo.Intent  `json:"intents,omitempty"`
		Properties map[string]string `json:"properties,omitempty"`
		Session    string            `json:"session_id,omitempty"`
		Sequence   *int64            `json:"seq,omitempty"`
	}
	if c.session.URL != "" {
		return socket.WriteJSON(frame[login]{Op: opResume, Data: login{Token: c.token, Session: c.session.ID, Sequence: new(c.sequence.Load())}})
	}
	c.sequence.Store(0)
	properties := map[string]string{"os": runtime.GOOS, "browser": "herma", "device": "herma"}
	return socket.WriteJSON(frame[login]{Op: opIdentify, Data: login{Token: c.token, Intents: intents, Properties: properties}})
}

// beat is the socket's only writer after the login.
func (c *connection) beat(ctx context.Context, socket *websocket.Conn, interval time.Duration, asked <-chan struct{}) {
	for pause := rand.N(interval); ; pause = interval {
		select {
		case <-ctx.Done():
			return
		case <-asked:
		case <-time.After(pause):
		}
		beat := frame[*int64]{Op: opHeartbeat}
		if last := c.sequence.Load(); last > 0 {
			beat.Data = &last
		}
		_ = socket.WriteJSON(beat) // A beat that is lost is not acknowledged.
	}
}

// listen ends when a heartbeat has not been acknowledged by the time of the next.
func (c *connection) listen(ctx context.Context, socket *websocket.Conn, interval time.Duration, asked chan<- struct{}) error {
	for acknowledged := time.Now(); ; {
		_ = socket.SetReadDeadline(acknowledged.Add(2 * interval)) // A broken socket fails the read.
		var f frame[json.RawMessage]
		if err := socket.ReadJSON(&f); err != nil {
			return err
		}
		switch f.Op {
		case opDispatch:
			c.sequence.Store(max(f.Sequence, c.sequence.Load()))
			c.dispatch(ctx, f.Type, f.Data)
		case opHeartbeat:
			select {
			case asked <- struct{}{}:
			default:
			}
		case opHeartbeatAck:
			acknowledged = time.Now()
		case opReconnect:
			return nil
		case opInvalidSession:
			if string(f.Data) != "true" {
				c.session = session{}
			}
			return errors.New("the session is no longer valid")
		}
	}
}

func (c *connection) dispatch(ctx context.Context, kind string, data json.RawMessage) {
	switch kind {
	case "READY":
		on(data, func(s *session) { c.session = *s })
		fallthrough
	case "RESUMED":
		c.handler.State(Name, nil)
	case "MESSAGE_CREATE":
		on(data, c.message)
	case "INTERACTION_CREATE":
		on(data, func(i *discordgo.Interaction) { c.press(ctx, i) })
	case "THREAD_CREATE", "THREAD_UPDATE":
		on(data, func(t *thread) { c.parents[t.ID] = t.Parent })
	case "THREAD_DELETE":
		on(data, func(t *thread) { delete(c.parents, t.ID) })
	case "GUILD_CREATE", "THREAD_LIST_SYNC":
		on(data, func(guild *struct{ Threads []thread }) {
			for _, t := range guild.Threads {
				c.parents[t.ID] = t.Parent
			}
		})
	}
}

// on drops an event that cannot be read.
func on[T any](data json.RawMessage, handle func(*T)) {
	if event := new(T); json.Unmarshal(data, event) == nil {
		handle(event)
	}
}
