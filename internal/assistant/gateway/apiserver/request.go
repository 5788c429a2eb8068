package apiserver

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// request is the body of either endpoint.
type request struct {
	Stream       bool
	Messages     []turn
	Input        turns
	Instructions string
	Previous     string `json:"previous_response_id"`
}

type turn struct {
	Role    string
	Content content
}

// turns may be written as one string.
type turns []turn

func (t *turns) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]turn)(t))
	}
	*t = turns{{Role: "user"}}
	return json.Unmarshal(data, &(*t)[0].Content)
}

// content is a string or a list of parts.
type content struct {
	text  string
	media []platform.Media
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Type, Text string
		Image      image `json:"image_url"`
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var texts []string
	for _, part := range parts {
		switch part.Type {
		case "text", "input_text", "output_text":
			texts = append(texts, part.Text)
		case "image_url", "input_image":
			c.media = append(c.media, platform.Media(part.Image))
		default:
			return fmt.Errorf("content of type %q is not supported", part.Type)
		}
	}
	c.text = strings.Join(texts, "\n")
	return nil
}

// image is a URL, alone or in an object.
type image platform.Media

func (m *image) UnmarshalJSON(data []byte) (err error) {
	var wrapped struct{ URL string }
	if json.Unmarshal(data, &wrapped.URL) != nil {
		if err := json.Unmarshal(data, &wrapped); err != nil {
			return err
		}
	}
	inline, isInline := strings.CutPrefix(wrapped.URL, "data:")
	if !isInline {
		m.URL = wrapped.URL
		return nil
	}
	m.MIME, inline, _ = strings.Cut(inline, ";base64,")
	if m.Data, err = base64.StdEncoding.DecodeString(inline); err != nil || len(m.Data) == 0 {
		return errors.New("a data URL must hold base64")
	}
	m.Size = int64(len(m.Data))
	return nil
}

// conversation parts the user's last message from what came before.
func (r request) conversation() (history []platform.Turn, last content, err error) {
	all := append(r.Messages, r.Input...) //nolint:gocritic // r is a copy.
	if r.Previous != "" {
		return nil, last, errors.New("responses are not stored: send the whole conversation instead of previous_response_id")
	}
	if len(all) == 0 || all[len(all)-1].Role != "user" {
		return nil, last, errors.New("the last message must be the user's")
	}
	if last = all[len(all)-1].Content; strings.TrimSpace(last.text) == "" && len(last.media) == 0 {
		return nil, last, errors.New("the last message is empty")
	}
	if r.Instructions != "" {
		history = append(history, platform.Turn{Role: "system", Text: r.Instructions})
	}
	for _, t := range all[:len(all)-1] {
		switch t.Role {
		case "system", "developer":
			history = append(history, platform.Turn{Role: "system", Text: t.Content.text})
		case "user", "assistant":
			history = append(history, platform.Turn{Role: t.Role, Text: t.Content.text})
		default:
			return nil, last, fmt.Errorf("the role %q is not supported: the agent runs its own tools", t.Role)
		}
	}
	return history, last, nil
}
