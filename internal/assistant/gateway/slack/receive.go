package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

type inbox struct {
	*Adapter
	handler platform.Handler
	me      string
}

func (in inbox) receive(ctx context.Context, socket *socketmode.Client, event socketmode.Event) {
	request := event.Request
	if bad, ok := event.Data.(*socketmode.ErrorBadMessage); ok {
		// The library rejects a message for any part that it does not know.
		_ = json.Unmarshal(bad.Message, &request)
	}
	if request == nil {
		return
	}
	if request.EnvelopeID != "" {
		_ = socket.AckCtx(ctx, request.EnvelopeID, nil) // If it is lost, the repeat is dropped.
	}
	switch data := event.Data.(type) {
	case slack.InteractionCallback:
		in.press(data)
	case slack.SlashCommand:
		in.command(data)
	}
	switch request.Type {
	case socketmode.RequestTypeHello:
		in.hello(request.NumConnections)
	case socketmode.RequestTypeEventsAPI:
		in.message(request.Payload)
	}
}

func (in inbox) hello(connections int) {
	in.handler.State(Name, nil)
	if connections > 1 {
		in.link.Options.Log.Warn("another program may be using the same app: Slack gives each event to only one connection", "connections", connections)
	}
}

// said is the part of a message or app_mention event that matters here.
type said struct {
	Type, Subtype, User, Username, Text, Channel, TS string

	ChannelType string `json:"channel_type"`
	Thread      string `json:"thread_ts"`
	ParentUser  string `json:"parent_user_id"`
	BotID       string `json:"bot_id"`

	Profile struct{ Name string } `json:"user_profile"`
	Files   []struct {
		Name, Mimetype string
		Size           int64
		URL            string `json:"url_private"`
	}
}

// isNew leaves out edits, joins and the like.
func (s said) isNew() bool {
	switch s.Subtype {
	case "", "file_share", "thread_broadcast", "bot_message":
		return s.Type == "message" || s.Type == "app_mention"
	}
	return false
}

func (in inbox) message(payload json.RawMessage) {
	var callback struct{ Event said }
	err := json.Unmarshal(payload, &callback)
	// A mention comes as two events with one timestamp.
	m := callback.Event
	if err != nil || !m.isNew() || m.User == in.me || !in.seen.First(m.Channel+" "+m.TS) {
		return
	}
	mention := "<@" + in.me + ">"
	out := platform.Message{
		ID: m.TS, Chat: platform.Chat{Platform: Name, ID: m.Channel, Thread: m.Thread}, Direct: m.ChannelType == "im",
		From:      platform.User{ID: cmp.Or(m.User, m.BotID), Name: cmp.Or(m.Profile.Name, m.Username), Bot: m.BotID != ""},
		Mentioned: strings.Contains(m.Text, mention) || m.ParentUser == in.me,
		Text:      typed(strings.ReplaceAll(m.Text, mention, "")),
	}
	for _, file := range m.Files {
		out.Media = append(out.Media, platform.Media{Name: file.Name, MIME: file.Mimetype, Size: file.Size, URL: file.URL})
	}
	if out.Text != "" || len(out.Media) > 0 {
		in.handler.Message(out)
	}
}

// command passes on what was typed: Slack keeps text that starts with a slash out of the channel.
func (in inbox) command(c slack.SlashCommand) {
	if in.seen.First(c.TriggerID) {
		in.handler.Message(platform.Message{
			ID: c.TriggerID, Chat: platform.Chat{Platform: Name, ID: c.ChannelID}, From: platform.User{ID: c.UserID, Name: c.UserName},
			Direct: isDirect(c.ChannelID), Mentioned: true, Text: typed(c.Command + " " + c.Text),
		})
	}
}

func (in inbox) press(c slack.InteractionCallback) {
	for _, action := range c.ActionCallback.BlockActions {
		if in.seen.First(c.User.ID + " " + action.ActionTs) {
			in.handler.Press(platform.Press{
				Chat: platform.Chat{Platform: Name, ID: c.Channel.ID, Thread: c.Message.ThreadTimestamp}, MessageID: c.Message.Timestamp,
				From: platform.User{ID: c.User.ID, Name: c.User.Name}, Direct: isDirect(c.Channel.ID), Data: action.Value,
			})
		}
	}
}

func isDirect(channel string) bool { return strings.HasPrefix(channel, "D") }

// typed undoes what Slack does to a text: its escapes, and the brackets around links.
func typed(text string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "<")
		inside, after, closed := strings.Cut(rest, ">")
		if !closed {
			break
		}
		out.WriteString(before + link(inside))
		text = after
	}
	return strings.TrimSpace(strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(out.String() + text))
}

func link(inside string) string {
	target, label, _ := strings.Cut(inside, "|")
	switch {
	case label == "":
		return target
	case target == label || target == "http://"+label || target == "mailto:"+label:
		return label
	}
	return label + " (" + target + ")"
}
