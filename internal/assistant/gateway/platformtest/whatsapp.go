package platformtest

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// The only credentials that the stand-in takes.
const (
	WhatsAppToken       = "made-up-whatsapp-token"
	WhatsAppSecret      = "made-up-app-secret"
	WhatsAppVerifyToken = "made-up-verify-token"
)

const whatsAppNumber = "106540352242922"

// WhatsApp stands in for the Cloud API, and calls the adapter's webhook.
type WhatsApp struct {
	*board
	Hook string // the webhook's URL

	port   string
	markup *regexp.Regexp
	last   atomic.Pointer[[]byte]
}

// NewWhatsApp starts a stand-in for the length of a test.
func NewWhatsApp(t testing.TB) *WhatsApp {
	s := &WhatsApp{board: newBoard(t, "whatsapp"), port: FreePort(t)}
	s.Hook = "http://127.0.0.1:" + s.port + "/whatsapp/webhook"
	s.markup = regexp.MustCompile(`\*[^\s\x{200a}].*\*|_[^\s\x{200a}].*_|~[^\s\x{200a}].*~|\x60[^\s\x{200a}].*\x60`)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /media/{file}", s.serveFile)
	mux.HandleFunc("GET /{v}/{id}", func(w http.ResponseWriter, r *http.Request) {
		platform.WriteJSON(w, http.StatusOK, object{"id": r.PathValue("id"), "url": s.server.URL + "/media/" + r.PathValue("id")})
	})
	mux.HandleFunc("POST /{v}/"+whatsAppNumber+"/messages", s.write)
	s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+WhatsAppToken {
			mux.ServeHTTP(w, r)
		} else {
			graphError(w, 190, "Invalid OAuth access token")
		}
	}))
	return s
}

// Environ implements [Service].
func (s *WhatsApp) Environ() []string {
	const prefix = "WHATSAPP_CLOUD_"
	return []string{
		prefix + "PHONE_NUMBER_ID=" + whatsAppNumber, prefix + "ACCESS_TOKEN=" + WhatsAppToken, prefix + "APP_SECRET=" + WhatsAppSecret,
		prefix + "VERIFY_TOKEN=" + WhatsAppVerifyToken, prefix + "API_URL=" + s.server.URL, prefix + "WEBHOOK_HOST=127.0.0.1", prefix + "WEBHOOK_PORT=" + s.port,
	}
}

// User implements [Service].
func (s *WhatsApp) User(n int) string { return strconv.FormatInt(15_550_000_000+int64(n), 10) }

// Group implements [Service].
func (s *WhatsApp) Group(int) string { return "" }

// Say implements [Service]. A user id with a dot is someone who hides their number.
func (s *WhatsApp) Say(said Said) platform.Chat {
	m := object{"type": "text", "text": object{"body": said.Text}}
	if said.File != nil {
		m = object{"type": "document", "document": object{"id": s.keep(said.File), "filename": "notes.txt", "caption": said.Text}}
	}
	s.notify(said.User, m)
	return s.chat(said.User, "")
}

// Press implements [Service].
func (s *WhatsApp) Press(user string, on Post, data string) {
	s.notify(user, object{"type": "interactive", "context": object{"id": on.ID}, "interactive": object{"type": "button_reply", "button_reply": object{"id": data}}})
}

func (s *WhatsApp) notify(user string, m object) {
	from, contact := "from", "wa_id"
	if strings.Contains(user, ".") {
		from, contact = "from_user_id", "user_id"
	}
	m[from], m["id"] = user, "wamid."+s.newID()
	value := object{
		"metadata": object{"phone_number_id": whatsAppNumber}, "messages": []object{m},
		"contacts": []object{{contact: user, "profile": object{"name": "Ada"}}},
	}
	body := encode(object{"object": "whatsapp_business_account", "entry": []object{{"changes": []object{{"field": "messages", "value": value}}}}})
	s.last.Store(&body)
	s.deliver(body)
}

// Report delivers an error that is about no one message.
func (s *WhatsApp) Report(code int, details string) {
	value := object{"metadata": object{"phone_number_id": whatsAppNumber}, "errors": []object{{"code": code, "title": "Error", "error_data": object{"details": details}}}}
	s.deliver(encode(object{"entry": []object{{"changes": []object{{"field": "messages", "value": value}}}}}))
}

// Repeat implements [Service].
func (s *WhatsApp) Repeat() { s.deliver(*s.last.Load()) }

func (s *WhatsApp) deliver(body []byte) {
	status, _ := Deliver(s.t, s.Hook, body, "X-Hub-Signature-256", HubSignature(WhatsAppSecret, body))
	s.rule(status == http.StatusOK, "a webhook answers 200")
}

func graphError(w http.ResponseWriter, code int, message string) {
	platform.WriteJSON(w, http.StatusBadRequest, object{"error": object{"code": code, "message": message}})
}

type whatsAppMessage struct {
	Product             string `json:"messaging_product"`
	To, Recipient, Type string
	Text                struct {
		Body    string
		Preview bool `json:"preview_url"`
	}
	Interactive struct {
		Body   struct{ Text string }
		Action struct {
			Buttons []struct{ Reply struct{ ID, Title string } }
		}
	}
}

func (s *WhatsApp) write(w http.ResponseWriter, r *http.Request) {
	var m whatsAppMessage
	if json.NewDecoder(r.Body).Decode(&m) != nil || !s.valid(m) {
		graphError(w, 100, "Invalid parameter")
		return
	}
	p := Post{Chat: s.chat(m.To+m.Recipient, ""), ID: "wamid." + s.newID(), Text: m.Text.Body + m.Interactive.Body.Text}
	s.rule(!s.markup.MatchString(p.Text), "no markup")
	p.Text = strings.ReplaceAll(p.Text, "\u200a", "")
	for _, b := range m.Interactive.Action.Buttons {
		s.fits("a title", b.Reply.Title, 20)
		s.fits("a button's id", b.Reply.ID, 256)
		p.Buttons = append(p.Buttons, platform.Button{Label: b.Reply.Title, Data: b.Reply.ID})
	}
	switch s.admit(p.Chat.ID) {
	case http.StatusForbidden:
		graphError(w, 131047, "Re-engagement message")
	case http.StatusTooManyRequests:
		graphError(w, 131056, "Pair rate limit hit")
	default:
		s.add(p)
		platform.WriteJSON(w, http.StatusOK, object{"messages": []object{{"id": p.ID}}})
	}
}

func (s *WhatsApp) valid(m whatsAppMessage) bool {
	if !s.rule(m.Product == "whatsapp" && !strings.Contains(m.To, "."), "a message names the product, and `to` is a number") {
		return false
	}
	if m.Type == "text" {
		return s.fits("a text", m.Text.Body, 4096) && s.rule(!m.Text.Preview, "no link preview")
	}
	return s.fits("a body", m.Interactive.Body.Text, 1024) && s.rule(len(m.Interactive.Action.Buttons) <= 3, "three buttons")
}
