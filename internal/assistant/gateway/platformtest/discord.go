package platformtest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// DiscordToken is the only token that the stand-in takes.
const DiscordToken = "made-up-discord-token"

const (
	discordBot   = "777"
	discordGuild = "888"
	// A private channel's id is its user's with this before it.
	discordPrivate = "1"
)

// Discord stands in for the REST API and the gateway.
type Discord struct {
	*board
	Answered, Logins, Resumes atomic.Int64
	NoContentIntent           atomic.Bool // as if it were off in the developer portal

	Deaf      atomic.Bool  // heartbeats are not acknowledged
	Heartbeat atomic.Int64 // the interval, in milliseconds

	feed    feed
	session atomic.Pointer[string] // nil once it has ended
	parents sync.Map               // thread to channel
}

// NewDiscord starts a stand-in for the length of a test.
func NewDiscord(t testing.TB) *Discord {
	s := &Discord{board: newBoard(t, "discord")}
	s.feed.frame = func(i int, event object) object { return object{"op": 0, "s": i + 1, "t": event["t"], "d": event["d"]} }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /socket/", s.gateway)
	mux.HandleFunc("GET /resume/", s.gateway)
	mux.HandleFunc("GET /attachments/{file}", s.serveFile)
	mux.HandleFunc("GET /api/{v}/gateway", func(w http.ResponseWriter, r *http.Request) {
		platform.WriteJSON(w, http.StatusOK, object{"url": "ws://" + r.Host + "/socket/"})
	})
	mux.HandleFunc("POST /api/{v}/interactions/{id}/{token}/callback", func(w http.ResponseWriter, _ *http.Request) {
		s.Answered.Add(1)
		w.WriteHeader(http.StatusNoContent)
	})
	mux.Handle("GET /api/{v}/users/@me", s.rest(func(*http.Request) (int, object) { return http.StatusOK, object{"id": discordBot} }))
	mux.Handle("POST /api/{v}/channels/{channel}/messages", s.rest(s.write))
	mux.Handle("PATCH /api/{v}/channels/{channel}/messages/{id}", s.rest(s.write))
	s.serve(mux)
	t.Cleanup(s.Drop)
	return s
}

// Environ implements [Service].
func (s *Discord) Environ() []string {
	return []string{"DISCORD_BOT_TOKEN=" + DiscordToken, "DISCORD_API_URL=" + s.server.URL}
}

// User implements [Service].
func (s *Discord) User(n int) string { return strconv.FormatInt(2e17+int64(n), 10) }

// Group implements [Service].
func (s *Discord) Group(n int) string { return strconv.FormatInt(3e17+int64(n), 10) }

// Drop cuts the bot's socket.
func (s *Discord) Drop() { s.feed.leave(nil) }

// Move tells the bot to reconnect, as Discord does now and then.
func (s *Discord) Move() { s.feed.leave(object{"op": 7}) }

// Garble sends the bot a frame that cannot be read, and leaves the closing to it.
func (s *Discord) Garble() { s.feed.leave(object{"op": "?"}) }

// Forget ends the session, and cuts the socket.
func (s *Discord) Forget() {
	s.session.Store(nil)
	s.Drop()
}

// Repeat implements [Service].
func (s *Discord) Repeat() { s.feed.push(nil) }

// Say implements [Service]. As on Discord, it is lost if the bot has not logged in.
func (s *Discord) Say(said Said) platform.Chat {
	chat := s.chat(cmp.Or(said.Group, discordPrivate+said.User), said.Thread)
	m := object{"id": s.newID(), "channel_id": cmp.Or(chat.Thread, chat.ID), "content": said.Text, "author": object{"id": said.User, "username": "Ada", "bot": said.Bot}}
	if said.Group != "" {
		m["guild_id"], m["member"] = discordGuild, object{"roles": said.Roles}
	}
	if said.Thread != "" {
		s.parents.Store(said.Thread, said.Group)
		s.feed.push(object{"t": "THREAD_CREATE", "d": object{"id": said.Thread, "type": 11, "guild_id": discordGuild, "parent_id": said.Group}})
	}
	if said.Mention {
		m["content"], m["mentions"] = "<@"+discordBot+"> "+said.Text, []object{{"id": discordBot}}
	}
	if said.File != nil {
		m["attachments"] = []object{{"filename": "notes.txt", "url": s.server.URL + "/attachments/" + s.keep(said.File)}}
	}
	s.feed.push(object{"t": "MESSAGE_CREATE", "d": m})
	return chat
}

// Press implements [Service].
func (s *Discord) Press(user string, on Post, data string) {
	who := object{"id": user, "username": "Ada"}
	i := object{
		"id": s.newID(), "type": 3, "token": "press-token", "channel_id": cmp.Or(on.Chat.Thread, on.Chat.ID),
		"message": object{"id": on.ID}, "data": object{"custom_id": data, "component_type": 2},
	}
	if strings.HasPrefix(on.Chat.ID, discordPrivate) {
		i["user"] = who
	} else {
		i["guild_id"], i["member"] = discordGuild, object{"user": who}
	}
	s.feed.push(object{"t": "INTERACTION_CREATE", "d": i})
}

func (s *Discord) gateway(w http.ResponseWriter, r *http.Request) {
	socket, err := upgrade(w, r)
	if err != nil {
		return
	}
	defer socket.Close()
	socket.SetReadLimit(4096)
	s.feed.write(socket, object{"op": 10, "d": object{"heartbeat_interval": cmp.Or(s.Heartbeat.Load(), 41250)}})
	for {
		var frame struct {
			Op int
			D  json.RawMessage
		}
		if err := socket.ReadJSON(&frame); err != nil {
			if websocket.IsCloseError(err, websocket.CloseNormalClosure, websocket.CloseGoingAway) {
				s.session.Store(nil)
			}
			return
		}
		s.rule(frame.Op == 1 || (frame.Op == 6) == (r.URL.Path == "/resume/"), "only a resume goes to resume_gateway_url, and always")
		if frame.Op == 1 {
			if !s.Deaf.Load() {
				s.feed.write(socket, object{"op": 11})
			}
		} else if code := s.login(socket, frame.Op == 6, frame.D); code != 0 {
			_ = socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
			return
		}
	}
}

// login returns the code with which to close the socket, or 0.
func (s *Discord) login(socket *websocket.Conn, resume bool, data json.RawMessage) int {
	var login struct {
		Token        string
		Session      string `json:"session_id"`
		Intents, Seq int
	}
	switch session := s.session.Load(); {
	case json.Unmarshal(data, &login) != nil || strings.TrimPrefix(login.Token, "Bot ") != DiscordToken:
		return 4004
	case s.NoContentIntent.Load() && login.Intents&(1<<15) != 0:
		return 4014
	case resume && (session == nil || *session != login.Session):
		s.feed.write(socket, object{"op": 9, "d": false})
		return 0
	case resume:
		s.Resumes.Add(1)
		s.feed.attach(socket, func(int) []object { return nil }, func(i int) bool { return i >= login.Seq })
		s.feed.push(object{"t": "RESUMED", "d": object{}})
		return 0
	}
	s.Logins.Add(1)
	id := s.newID()
	s.session.Store(&id)
	s.rule(login.Intents&(1<<9) != 0 && login.Intents&(1<<12) != 0, "messages need their intents")
	s.feed.attach(socket, func(events int) []object {
		return []object{
			{"op": 0, "s": events, "t": "READY", "d": object{"session_id": id, "resume_gateway_url": "ws://" + socket.LocalAddr().String() + "/resume", "user": object{"id": discordBot}}},
			{"op": 0, "s": events, "t": "GUILD_CREATE", "d": object{"id": discordGuild}},
		}
	}, func(int) bool { return false })
	return 0
}

func (s *Discord) rest(call func(*http.Request) (int, object)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.rule(strings.HasPrefix(r.UserAgent(), "DiscordBot ("), "the user agent is DiscordBot")
		status, answer := http.StatusUnauthorized, object{"message": "401: Unauthorized", "code": 0}
		if r.Header.Get("Authorization") == "Bot "+DiscordToken {
			status, answer = call(r)
		}
		platform.WriteJSON(w, status, answer)
	})
}

type discordRow struct {
	Components []struct {
		Label string
		ID    string `json:"custom_id"`
	}
}

func (s *Discord) write(r *http.Request) (int, object) {
	p := Post{Chat: s.chat(r.PathValue("channel"), ""), ID: r.PathValue("id")}
	if parent, ok := s.parents.Load(p.Chat.ID); ok {
		p.Chat = s.chat(parent.(string), p.Chat.ID)
	}
	switch status := s.admit(p.Chat.ID); status {
	case http.StatusForbidden:
		return status, object{"message": "Cannot send messages to this user", "code": 50007}
	case http.StatusTooManyRequests:
		return status, object{"message": "You are being rate limited.", "retry_after": Second.Seconds()}
	}
	var m struct {
		Content    string
		Flags      int
		Components []discordRow
		Mentions   *struct{ Parse, Users, Roles []string } `json:"allowed_mentions"`
	}
	if json.NewDecoder(r.Body).Decode(&m) != nil || !s.fits("content", m.Content, 2000) {
		return http.StatusBadRequest, object{"message": "Invalid Form Body", "code": 50035}
	}
	s.rule(m.Mentions != nil && len(m.Mentions.Parse)+len(m.Mentions.Users)+len(m.Mentions.Roles) == 0, "no mention")
	s.rule(m.Flags&4 != 0, "no link preview")
	p.Text, p.Buttons = s.render(m.Content), s.buttons(m.Components)
	edit := func(old *Post) {
		if old.Text = p.Text; m.Components != nil { // Buttons stay unless they are named.
			old.Buttons = p.Buttons
		}
	}
	if p.ID == "" {
		p.ID = s.newID()
		s.add(p)
	} else if !s.change(p.Chat.ID, p.ID, edit) {
		return http.StatusNotFound, object{"message": "Unknown Message", "code": 10008}
	}
	return http.StatusOK, object{"id": p.ID}
}

func (s *Discord) buttons(rows []discordRow) (buttons []platform.Button) {
	for _, row := range rows {
		s.rule(len(row.Components) <= 5, "a row has 5 buttons")
		for _, b := range row.Components {
			s.fits("a label", b.Label, 80)
			s.fits("custom_id", b.ID, 100)
			buttons = append(buttons, platform.Button{Label: b.Label, Data: b.ID})
		}
	}
	return buttons
}

func (s *Discord) render(content string) string {
	var shown strings.Builder
	escaped := false
	for _, r := range content {
		s.rule(escaped || !strings.ContainsRune("*_~`|<[#>", r), "no markup")
		if escaped = !escaped && r == '\\'; !escaped {
			shown.WriteRune(r)
		}
	}
	s.rule(!escaped, "no escape is cut in two")
	return shown.String()
}
