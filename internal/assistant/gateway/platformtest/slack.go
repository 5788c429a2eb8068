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

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// The only tokens that the stand-in takes.
const (
	SlackBotToken = "xoxb-made-up"
	SlackAppToken = "xapp-made-up"
)

const slackBot = "U0HERMA"

// Slack stands in for the Web API and Socket Mode.
type Slack struct {
	*board
	Answered atomic.Int64 // envelopes
	NoScope  atomic.Bool  // the app's token lacks connections:write

	feed    feed
	acked   sync.Map
	sockets atomic.Int64
}

// NewSlack starts a stand-in for the length of a test.
func NewSlack(t testing.TB) *Slack {
	s := &Slack{board: newBoard(t, "slack")}
	s.feed.frame = func(i int, event object) object {
		return object{"envelope_id": strconv.Itoa(i), "type": event["type"], "payload": event["payload"]}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /socket", s.socket)
	mux.HandleFunc("GET /files/{file}", func(w http.ResponseWriter, r *http.Request) {
		if s.rule(r.Header.Get("Authorization") == "Bearer "+SlackBotToken, "a file needs the bot's token") {
			s.serveFile(w, r)
		}
	})
	mux.HandleFunc("POST /api/{method}", func(w http.ResponseWriter, r *http.Request) {
		status, answer := http.StatusOK, s.call(r)
		if answer["ok"] = answer["error"] == nil; answer["error"] == "ratelimited" {
			w.Header().Set("Retry-After", "1")
			status = http.StatusTooManyRequests
		}
		platform.WriteJSON(w, status, answer)
	})
	s.serve(mux)
	t.Cleanup(s.Drop)
	return s
}

// Environ implements [Service].
func (s *Slack) Environ() []string {
	return []string{"SLACK_BOT_TOKEN=" + SlackBotToken, "SLACK_APP_TOKEN=" + SlackAppToken, "SLACK_API_URL=" + s.server.URL + "/api"}
}

// User implements [Service].
func (s *Slack) User(n int) string { return "U" + strconv.Itoa(1_000_000+n) }

// Group implements [Service].
func (s *Slack) Group(n int) string { return "C" + strconv.Itoa(1_000_000+n) }

// Drop cuts the bot's socket.
func (s *Slack) Drop() { s.feed.leave(nil) }

// Move tells the bot to reconnect, as Slack does every few hours.
func (s *Slack) Move() { s.feed.leave(object{"type": "disconnect", "reason": "refresh_requested"}) }

// Repeat implements [Service].
func (s *Slack) Repeat() { s.feed.push(nil) }

func (s *Slack) stamp() string { return "1700000000." + strconv.Itoa(100_000+s.next()) }

// Say implements [Service]. Text that starts with a slash is a slash command.
func (s *Slack) Say(said Said) platform.Chat {
	chat := s.chat(cmp.Or(said.Group, "D"+said.User), said.Thread)
	text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(said.Text)
	if command, rest, _ := strings.Cut(text, " "); strings.HasPrefix(command, "/") {
		s.feed.push(object{"type": "slash_commands", "payload": object{
			"command": command, "text": rest, "user_id": said.User, "user_name": "Ada", "channel_id": chat.ID, "trigger_id": s.newID(), "is_enterprise_install": "false",
		}})
		return s.chat(chat.ID, "")
	}
	m := object{"type": "message", "user": said.User, "text": text, "ts": s.stamp(), "thread_ts": chat.Thread, "channel": chat.ID, "channel_type": "im", "user_profile": object{"name": "Ada"}}
	if said.Group != "" {
		m["channel_type"] = "channel"
	}
	if said.Bot {
		m["bot_id"] = "B1"
	}
	if said.Mention {
		m["text"] = "<@" + slackBot + "> " + text
	}
	if said.File != nil {
		m["subtype"], m["files"] = "file_share", []object{{"name": "notes.txt", "url_private": s.server.URL + "/files/" + s.keep(said.File)}}
	}
	s.Event(m)
	return chat
}

// Event delivers any event of the Events API.
func (s *Slack) Event(event map[string]any) {
	s.feed.push(object{"type": "events_api", "payload": object{"type": "event_callback", "event_id": "Ev" + s.newID(), "event": event}})
}

// Press implements [Service].
func (s *Slack) Press(user string, on Post, data string) {
	s.feed.push(object{"type": "interactive", "payload": object{
		"type": "block_actions", "user": object{"id": user, "name": "Ada"}, "channel": object{"id": on.Chat.ID},
		"message": object{"ts": on.ID, "thread_ts": on.Chat.Thread},
		"actions": []object{{"type": "button", "block_id": "b", "action_id": "a", "value": data, "action_ts": s.stamp()}},
	}})
}

func (s *Slack) socket(w http.ResponseWriter, r *http.Request) {
	socket, err := upgrade(w, r)
	if err != nil {
		return
	}
	defer socket.Close()
	hello := object{"type": "hello", "num_connections": s.sockets.Add(1)}
	defer s.sockets.Add(-1)
	go s.feed.attach(socket, func(int) []object { return []object{hello} }, func(i int) bool {
		_, acked := s.acked.Load(strconv.Itoa(i))
		return !acked
	})
	defer keepPinging(socket)()
	for {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		if socket.ReadJSON(&ack) != nil {
			return
		}
		s.acked.Store(ack.ID, true)
		s.Answered.Add(1)
	}
}

func (s *Slack) call(r *http.Request) object {
	method, want := r.PathValue("method"), SlackBotToken
	if method == "apps.connections.open" {
		want = SlackAppToken
	}
	if want == SlackAppToken && s.NoScope.Load() {
		return object{"error": "missing_scope"}
	}
	if cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.FormValue("token")) != want {
		return object{"error": "invalid_auth"}
	}
	switch method {
	case "auth.test":
		return object{"user_id": slackBot}
	case "apps.connections.open":
		return object{"url": "ws://" + r.Host + "/socket"}
	case "chat.postMessage", "chat.update":
		return s.write(r)
	}
	return object{"error": "unknown_method"}
}

func (s *Slack) write(r *http.Request) object {
	p := Post{Chat: s.chat(r.FormValue("channel"), r.FormValue("thread_ts")), ID: r.FormValue("ts")}
	switch s.admit(p.Chat.ID) {
	case http.StatusForbidden:
		return object{"error": "not_in_channel"}
	case http.StatusTooManyRequests:
		return object{"error": "ratelimited"}
	}
	s.rule(r.FormValue("mrkdwn") == "false" && !strings.ContainsAny(r.FormValue("text"), "<>"), "no markup or mention")
	s.rule(r.FormValue("unfurl_links") == "false" && r.FormValue("unfurl_media") == "false", "no link preview")
	switch {
	case !s.fits("a text", r.FormValue("text"), 4000):
		return object{"error": "msg_too_long"}
	case !s.render(r.FormValue("blocks"), &p):
		return object{"error": "invalid_blocks"}
	case p.ID == "":
		p.ID = s.stamp()
		s.add(p)
		s.Event(object{"type": "message", "user": slackBot, "bot_id": "B0", "text": r.FormValue("text"), "ts": p.ID, "channel": p.Chat.ID})
	case !s.change(p.Chat.ID, p.ID, func(old *Post) { old.Text, old.Buttons = p.Text, p.Buttons }):
		return object{"error": "message_not_found"}
	}
	return object{"channel": p.Chat.ID, "ts": p.ID}
}

func (s *Slack) render(source string, p *Post) bool {
	var blocks []struct {
		Type     string
		Elements []struct {
			Value    string
			Text     struct{ Text string }
			Elements []struct{ Type, Text string }
		}
	}
	ok := s.rule(json.Unmarshal([]byte(source), &blocks) == nil && len(blocks) <= 50, "a message has up to 50 blocks")
	for _, block := range blocks {
		ok = ok && s.rule(len(block.Elements) <= 25, "a block has up to 25 elements")
		for _, e := range block.Elements {
			if block.Type == "actions" {
				ok = ok && s.fits("a label", e.Text.Text, 75) && s.fits("a value", e.Value, 2000)
				p.Buttons = append(p.Buttons, platform.Button{Label: e.Text.Text, Data: e.Value})
			}
			for _, run := range e.Elements {
				ok = ok && s.rule(run.Type == "text", "no markup or mention") && s.fits("a section", run.Text, 3000)
				p.Text += run.Text
			}
		}
	}
	return ok
}
