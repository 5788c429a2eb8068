package whatsapp

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const maxBodyBytes = 3 << 20

type inbox struct {
	*Adapter
	handler platform.Handler
}

type notification struct {
	Entry []struct{ Changes []struct{ Value change } }
}

type change struct {
	Metadata struct {
		Number string `json:"phone_number_id"`
	}
	Contacts []struct {
		Phone   string `json:"wa_id"`
		UserID  string `json:"user_id"`
		Profile struct{ Name string }
	}
	Messages []incoming
	Errors   []fault // of the account or the number
	Statuses []struct {
		ID     string
		Errors []fault
	}
}

type incoming struct {
	ID, From    string
	UserID      string `json:"from_user_id"`
	Group       string `json:"group_id"`
	Context     struct{ ID string }
	Text        struct{ Body string }
	Interactive struct {
		Reply *choice `json:"button_reply"`
	}
	Image, Video, Audio, Document *attachment
}

type attachment struct {
	ID, Caption, Filename string
	MIME                  string `json:"mime_type"`
}

func (in inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refusal := &platform.Refusal{Status: http.StatusNotFound, Reason: "no such path"}
	switch {
	case r.URL.Path != in.path:
	case r.Method == http.MethodGet:
		refusal = in.verify(w, r)
	case r.Method == http.MethodPost:
		refusal = in.accept(w, r)
	}
	if refusal != nil {
		refusal.Write(w)
	}
}

func (in inbox) verify(w http.ResponseWriter, r *http.Request) *platform.Refusal {
	query := r.URL.Query()
	right := query.Get("hub.mode") == "subscribe" && platform.Same(query.Get("hub.verify_token"), in.verifyToken)
	if refusal := in.link.Door().Check(w, r, right, in.verifyToken, "the verify token is wrong"); refusal != nil {
		if refusal.Status == http.StatusUnauthorized {
			refusal.Status = http.StatusForbidden
		}
		return refusal
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, query.Get("hub.challenge"))
	return nil
}

func (in inbox) accept(w http.ResponseWriter, r *http.Request) *platform.Refusal {
	body, refusal := platform.ReadBody(w, r, maxBodyBytes)
	if refusal != nil {
		return refusal
	}
	right := platform.Same(r.Header.Get("X-Hub-Signature-256"), "sha256="+hex.EncodeToString(platform.Sign(in.appSecret, "", body)))
	if refusal := in.link.Door().Check(w, r, right, in.appSecret, "the signature is wrong"); refusal != nil {
		return refusal
	}
	var n notification
	if err := json.Unmarshal(body, &n); err != nil {
		return &platform.Refusal{Status: http.StatusBadRequest, Reason: "the body is not a notification"}
	}
	for _, entry := range n.Entry {
		for _, c := range entry.Changes {
			if c.Value.Metadata.Number == in.number { // One app can serve several.
				in.change(c.Value)
			}
		}
	}
	return nil
}

func (in inbox) change(c change) {
	names := map[string]string{}
	for _, contact := range c.Contacts {
		names[cmp.Or(contact.Phone, contact.UserID)] = contact.Profile.Name
	}
	for _, m := range c.Messages {
		// A reply to someone in a group would reach them in private, so groups are left out.
		if id := cmp.Or(m.From, m.UserID); id != "" && m.Group == "" && in.seen.First(m.ID) {
			in.message(m, platform.User{ID: id, Name: names[id]})
		}
	}
	for _, f := range c.Errors {
		in.link.Options.Log.Warn("WhatsApp reports a problem", "error", f.explain(http.StatusOK))
	}
	for _, status := range c.Statuses {
		for _, f := range status.Errors {
			in.link.Options.Log.Warn("a message was not delivered", "message", status.ID, "error", f.explain(http.StatusOK))
		}
	}
}

func (in inbox) message(m incoming, from platform.User) {
	chat := platform.Chat{Platform: Name, ID: from.ID}
	if reply := m.Interactive.Reply; reply != nil {
		in.handler.Press(platform.Press{Chat: chat, MessageID: m.Context.ID, From: from, Direct: true, Data: reply.ID})
		return
	}
	out := platform.Message{ID: m.ID, Chat: chat, From: from, Direct: true, Text: m.Text.Body}
	if file := cmp.Or(m.Image, m.Video, m.Audio, m.Document); file != nil {
		out.Text, out.Media = file.Caption, []platform.Media{{ID: file.ID, Name: file.Filename, MIME: file.MIME}}
	}
	if out.Text != "" || len(out.Media) > 0 {
		in.handler.Message(out)
	}
}
