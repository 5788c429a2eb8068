package whatsapp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// WhatsApp has neither a plain mode nor escapes, and would show `rm *a*` as
// "rm a" in bold. It does not format where a marker touches white space, so
// each gets a hair space on both sides.
const (
	markers   = "*_~`"
	hairSpace = "\u200a"
)

func width(r rune) int {
	if strings.ContainsRune(markers, r) {
		return 3
	}
	return platform.UTF16(r)
}

// literal leaves alone a marker that has no partner.
func literal(text string) string {
	for _, marker := range strings.Split(markers, "") {
		if strings.Count(text, marker) > 1 {
			text = strings.ReplaceAll(text, marker, hairSpace+marker+hairSpace)
		}
	}
	return text
}

type outgoing struct {
	Product     string       `json:"messaging_product"`
	To          string       `json:"to,omitempty"`
	Recipient   string       `json:"recipient,omitempty"`
	Type        string       `json:"type"`
	Text        *plain       `json:"text,omitempty"`
	Interactive *interactive `json:"interactive,omitempty"`
}

type plain struct {
	Body    string `json:"body"`
	Preview bool   `json:"preview_url"`
}

type interactive struct {
	Type string `json:"type"`
	Body struct {
		Text string `json:"text"`
	} `json:"body"`
	Action struct {
		Buttons []button `json:"buttons"`
	} `json:"action"`
}

type button struct {
	Type  string `json:"type"`
	Reply choice `json:"reply"`
}

type choice struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

func (a *Adapter) post(ctx context.Context, to platform.Chat, text string, buttons []platform.Button) (string, error) {
	body, err := json.Marshal(compose(to.ID, literal(text), buttons))
	if err != nil {
		return "", err
	}
	sent, err := a.call(ctx, http.MethodPost, url.PathEscape(a.number)+"/messages", body)
	if err != nil {
		return "", err
	}
	if len(sent.Messages) == 0 {
		return "", errors.New("the answer names no message")
	}
	return sent.Messages[0].ID, nil
}

func compose(to, text string, buttons []platform.Button) outgoing {
	out := outgoing{Product: "whatsapp", To: to, Type: "text", Text: &plain{Body: text}}
	if strings.Contains(to, ".") { // a user id such as US.123, for someone who hides their number
		out.To, out.Recipient = "", to
	}
	if len(buttons) > 0 {
		out.Type, out.Text, out.Interactive = "interactive", nil, &interactive{Type: "button"}
		out.Interactive.Body.Text = text
		for _, b := range buttons {
			out.Interactive.Action.Buttons = append(out.Interactive.Action.Buttons, button{"reply", choice{b.Data, b.Label}})
		}
	}
	return out
}
