package platformtest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// TelegramToken is the only token that the stand-in takes.
const TelegramToken = "777:made-up-telegram-token"

// Telegram stands in for the Bot API.
type Telegram struct {
	*board
	Answered atomic.Int64 // presses

	queue        sync.Mutex
	updates      []object // not yet confirmed
	last         object
	repeat       bool
	poller       int
	news         chan struct{}
	hook, secret string
}

// NewTelegram starts a stand-in for the length of a test.
func NewTelegram(t testing.TB) *Telegram {
	s := &Telegram{board: newBoard(t, "telegram"), news: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /file/bot"+TelegramToken+"/{file}", s.serveFile)
	mux.HandleFunc("POST /{bot}/{method}", func(w http.ResponseWriter, r *http.Request) {
		status, answer := s.call(r)
		answer["ok"] = status == http.StatusOK
		platform.WriteJSON(w, status, answer)
	})
	s.serve(mux)
	return s
}

// Environ implements [Service].
func (s *Telegram) Environ() []string {
	return []string{"TELEGRAM_BOT_TOKEN=" + TelegramToken, "TELEGRAM_API_URL=" + s.server.URL}
}

// User implements [Service].
func (s *Telegram) User(n int) string { return strconv.FormatInt(5_000_000_000+int64(n), 10) }

// Group implements [Service].
func (s *Telegram) Group(n int) string { return "-100" + s.User(n) }

// Drop cuts the bot's connections.
func (s *Telegram) Drop() { s.server.CloseClientConnections() }

// Say implements [Service].
func (s *Telegram) Say(said Said) platform.Chat {
	chat := s.chat(cmp.Or(said.Group, said.User), said.Thread)
	m := telegramMessage(chat, s.next())
	m["from"], m["text"] = object{"id": number(said.User), "is_bot": said.Bot, "first_name": "Ada"}, said.Text
	if said.Mention {
		m["text"], m["entities"] = said.Text+" @herma_bot", []object{{"type": "mention", "offset": units(said.Text) + 1, "length": 10}}
	}
	if said.File != nil {
		m["caption"], m["text"], m["document"] = m["text"], "", object{"file_id": s.keep(said.File), "file_name": "notes.txt"}
	}
	s.Update("message", m)
	return chat
}

// Press implements [Service].
func (s *Telegram) Press(user string, on Post, data string) {
	s.Update("callback_query", object{
		"id": s.newID(), "from": object{"id": number(user), "first_name": "Ada"}, "data": data, "message": telegramMessage(on.Chat, int(number(on.ID))),
	})
}

func telegramMessage(chat platform.Chat, id int) object {
	kind := "private"
	if strings.HasPrefix(chat.ID, "-") {
		kind = "supergroup"
	}
	return object{
		"message_id": id, "date": time.Now().Unix(), "chat": object{"id": number(chat.ID), "type": kind},
		"message_thread_id": number(chat.Thread), "is_topic_message": chat.Thread != "",
	}
}

// Update delivers any update of the Bot API.
func (s *Telegram) Update(kind string, content map[string]any) {
	s.queue.Lock()
	defer s.queue.Unlock()
	s.last = object{"update_id": s.next(), kind: content}
	if s.hook == "" {
		s.updates = append(s.updates, s.last)
	}
	s.announce()
}

// Repeat implements [Service].
func (s *Telegram) Repeat() {
	s.queue.Lock()
	defer s.queue.Unlock()
	if s.hook == "" {
		s.updates, s.repeat = append(s.updates, s.last), true
	}
	s.announce()
}

func (s *Telegram) announce() {
	if s.hook != "" {
		status, _ := Deliver(s.t, s.hook, encode(s.last), "X-Telegram-Bot-Api-Secret-Token", s.secret)
		s.rule(status == http.StatusOK, "a webhook answers 200")
	}
	s.wake()
}

func (s *Telegram) wake() {
	close(s.news)
	s.news = make(chan struct{})
}

func telegramError(status int, description string) (int, object) {
	return status, object{"error_code": status, "description": description}
}

func (s *Telegram) call(r *http.Request) (int, object) {
	if r.PathValue("bot") != "bot"+TelegramToken {
		return telegramError(http.StatusUnauthorized, "Unauthorized")
	}
	result := object{"result": true}
	switch r.PathValue("method") {
	case "getMe":
		result["result"] = object{"id": 777, "is_bot": true, "username": "herma_bot"}
	case "getFile":
		result["result"] = object{"file_path": r.FormValue("file_id")}
	case "setWebhook", "deleteWebhook":
		hook, secret := r.FormValue("url"), r.FormValue("secret_token")
		s.queue.Lock()
		defer s.queue.Unlock()
		s.hook, s.secret = hook, secret
	case "answerCallbackQuery":
		s.Answered.Add(1)
	case "getUpdates":
		return s.poll(r)
	case "sendMessage", "editMessageText":
		return s.write(r)
	default:
		return telegramError(http.StatusNotFound, "Not Found")
	}
	return http.StatusOK, result
}

func (s *Telegram) poll(r *http.Request) (int, object) {
	offset, wait := int(number(r.FormValue("offset"))), time.After(time.Duration(number(r.FormValue("timeout")))*time.Second)
	s.rule(offset == 0 || strings.Contains(r.FormValue("allowed_updates"), "callback_query"), "a poll lists the updates it wants")
	s.queue.Lock()
	defer s.queue.Unlock()
	s.poller++
	mine := s.poller
	s.wake()
	if !s.repeat {
		s.updates = slices.DeleteFunc(s.updates, func(u object) bool { return u["update_id"].(int) < offset })
	}
	for waiting := true; waiting && len(s.updates) == 0 && s.poller == mine; s.queue.Lock() {
		news := s.news
		s.queue.Unlock()
		select {
		case <-news:
		case <-wait:
			waiting = false
		case <-r.Context().Done():
			waiting = false
		}
	}
	switch {
	case s.hook != "":
		return telegramError(http.StatusConflict, "Conflict: can't use getUpdates method while webhook is active")
	case s.poller != mine:
		return telegramError(http.StatusConflict, "Conflict: terminated by other getUpdates request")
	}
	s.repeat = false
	return http.StatusOK, object{"result": append([]object{}, s.updates[:min(100, len(s.updates))]...)}
}

func (s *Telegram) write(r *http.Request) (int, object) {
	p := Post{Chat: s.chat(r.FormValue("chat_id"), r.FormValue("message_thread_id")), ID: r.FormValue("message_id"), Text: r.FormValue("text")}
	switch status := s.admit(p.Chat.ID); status {
	case http.StatusForbidden:
		return telegramError(status, "Forbidden: bot was blocked by the user")
	case http.StatusTooManyRequests:
		return status, object{"error_code": status, "description": "Too Many Requests", "parameters": object{"retry_after": 1}}
	}
	p.Buttons = s.buttons(r.FormValue("reply_markup"))
	s.rule(r.FormValue("parse_mode") == "", "no markup")
	s.rule(strings.Contains(r.FormValue("link_preview_options"), `"is_disabled":true`), "no link preview")
	s.rule(!mentions(p.Text, r.FormValue("entities")), "no mention")
	switch {
	case !s.fits("a text", p.Text, 4096):
		return telegramError(http.StatusBadRequest, "Bad Request: message is too long")
	case p.ID == "":
		p.ID = s.newID()
		s.add(p)
	case !s.change(p.Chat.ID, p.ID, func(old *Post) { old.Text, old.Buttons = p.Text, p.Buttons }):
		return telegramError(http.StatusBadRequest, "Bad Request: message to edit not found")
	}
	return http.StatusOK, object{"result": telegramMessage(p.Chat, int(number(p.ID)))}
}

func (s *Telegram) buttons(markup string) (buttons []platform.Button) {
	var keyboard struct {
		Rows [][]struct {
			Text string
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	}
	s.rule(markup == "" || json.Unmarshal([]byte(markup), &keyboard) == nil, "reply_markup is JSON")
	for _, b := range slices.Concat(keyboard.Rows...) {
		s.rule(b.Data != "" && len(b.Data) <= 64, "callback_data has 1 to 64 bytes")
		buttons = append(buttons, platform.Button{Label: b.Text, Data: b.Data})
	}
	return buttons
}

// mentions reports an @ outside code, of the 100 entities that count.
func mentions(text, entities string) bool {
	var marked []struct {
		Type           string
		Offset, Length int
	}
	_ = json.Unmarshal([]byte(entities), &marked)
	rest := utf16.Encode([]rune(text))
	for _, e := range marked[:min(100, len(marked))] {
		if e.Type == "code" || e.Type == "pre" {
			clear(rest[e.Offset : e.Offset+e.Length])
		}
	}
	return slices.Contains(rest, '@')
}
