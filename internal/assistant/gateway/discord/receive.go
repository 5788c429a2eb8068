package discord

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

type inbox struct {
	*Adapter
	handler platform.Handler
	me      string
	parents map[string]string // of threads
}

type thread struct {
	ID     string
	Parent string `json:"parent_id"`
}

func (in inbox) message(m *discordgo.Message) {
	said := m.Type == discordgo.MessageTypeDefault || m.Type == discordgo.MessageTypeReply
	if !said || m.Author == nil || m.Author.ID == in.me || !in.seen.First(m.ID) {
		return
	}
	out := platform.Message{
		ID: m.ID, Chat: in.chatOf(m.ChannelID), From: userOf(m.Author, m.Member), Direct: m.GuildID == "",
		Mentioned: slices.ContainsFunc(m.Mentions, in.isMe) || m.ReferencedMessage != nil && in.isMe(m.ReferencedMessage.Author),
		Text:      strings.TrimSpace(strings.NewReplacer("<@"+in.me+">", "", "<@!"+in.me+">", "").Replace(m.Content)),
	}
	out.From.Bot = out.From.Bot || m.WebhookID != ""
	for _, file := range m.Attachments {
		out.Media = append(out.Media, platform.Media{Name: file.Filename, MIME: file.ContentType, Size: int64(file.Size), URL: file.URL})
	}
	if out.Text != "" || len(out.Media) > 0 {
		in.handler.Message(out)
	}
}

func (in inbox) isMe(u *discordgo.User) bool { return u != nil && u.ID == in.me }

func (in inbox) press(ctx context.Context, i *discordgo.Interaction) {
	data, isPress := i.Data.(discordgo.MessageComponentInteractionData)
	user := i.User
	if i.Member != nil {
		user = i.Member.User
	}
	if !isPress || user == nil || i.Message == nil || !in.seen.First(i.ID) {
		return
	}
	in.errands.Go(func() { in.acknowledge(ctx, i) })
	in.handler.Press(platform.Press{
		Chat: in.chatOf(i.ChannelID), MessageID: i.Message.ID, From: userOf(user, i.Member), Direct: i.GuildID == "", Data: data.CustomID,
	})
}

// acknowledge is InteractionRespond without the rate bucket that it would keep for each press.
func (in inbox) acknowledge(ctx context.Context, i *discordgo.Interaction) {
	body, _ := json.Marshal(discordgo.InteractionResponse{Type: discordgo.InteractionResponseDeferredMessageUpdate})
	_, err := in.rest.RequestWithLockedBucket(http.MethodPost, discordgo.EndpointInteractionResponse(i.ID, i.Token),
		"application/json", body, discordgo.NewRatelimiter().LockBucket(i.ID), 0, discordgo.WithContext(ctx))
	if err != nil && ctx.Err() == nil {
		in.link.Options.Log.Warn("cannot acknowledge a press", "error", platform.Secrets{in.token, i.Token}.Scrub(err))
	}
}

// chatOf names a thread's channel too, which is what settings list.
func (in inbox) chatOf(channel string) platform.Chat {
	if parent := in.parents[channel]; parent != "" {
		return platform.Chat{Platform: Name, ID: parent, Thread: channel}
	}
	return platform.Chat{Platform: Name, ID: channel}
}

func userOf(u *discordgo.User, member *discordgo.Member) platform.User {
	user := platform.User{ID: u.ID, Name: u.Username, Bot: u.Bot}
	if member != nil {
		user.Roles = member.Roles
	}
	return user
}

// Download implements [platform.Adapter].
func (a *Adapter) Download(ctx context.Context, client *http.Client, m platform.Media) ([]byte, error) {
	return platform.Fetch(ctx, client, m.URL, "")
}
