package telegram

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// inbox is the receiving side of one connection.
type inbox struct {
	*Adapter
	handler platform.Handler
	me      *models.User
}

func (in inbox) receive(ctx context.Context, u *models.Update) {
	switch {
	case !in.seen.First(decimal(u.ID)):
	case u.Message != nil:
		in.message(u.Message)
	case u.CallbackQuery != nil:
		in.press(ctx, u.CallbackQuery)
	}
}

func (in inbox) message(m *models.Message) {
	out := platform.Message{ID: strconv.Itoa(m.ID), Chat: chatOf(m), Direct: m.Chat.Type == models.ChatTypePrivate, Media: mediaOf(m)}
	// Anonymous admins and channels all write under one shared user.
	if m.From != nil && m.SenderChat == nil {
		out.From = userOf(m.From)
	}
	var forUs bool
	if out.Text, out.Mentioned, forUs = in.addressed(cmp.Or(m.Text, m.Caption), slices.Concat(m.Entities, m.CaptionEntities)); !forUs {
		return
	}
	if reply := m.ReplyToMessage; reply != nil && reply.From != nil && reply.From.ID == in.me.ID {
		out.Mentioned = true
	}
	if out.Text != "" || len(out.Media) > 0 {
		in.handler.Message(out)
	}
}

// addressed takes the bot's name out of a text. A command for another bot is not for us.
func (in inbox) addressed(text string, entities []models.MessageEntity) (rest string, mentioned, forUs bool) {
	units, kept, from := utf16.Encode([]rune(text)), []uint16(nil), 0
	for _, e := range entities {
		end := e.Offset + e.Length
		if e.Offset < from || end < e.Offset || end > len(units) {
			continue
		}
		_, name, named := strings.Cut(string(utf16.Decode(units[e.Offset:end])), "@")
		command := e.Type == models.MessageEntityTypeBotCommand
		switch {
		case !named || !command && e.Type != models.MessageEntityTypeMention:
		case strings.EqualFold(name, in.me.Username):
			kept, from, mentioned = append(kept, units[from:end-len("@"+in.me.Username)]...), end, true
		case command && e.Offset == 0:
			return "", false, false
		}
	}
	return strings.TrimSpace(string(utf16.Decode(append(kept, units[from:]...)))), mentioned, true
}

func (in inbox) press(ctx context.Context, q *models.CallbackQuery) {
	in.errands.Go(func() {
		// This only stops the spinner, and fails for a press from before a restart.
		_, _ = in.api.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: q.ID})
	})
	m := q.Message.Message
	if old := q.Message.InaccessibleMessage; old != nil {
		m = &models.Message{ID: old.MessageID, Chat: old.Chat}
	}
	if m != nil {
		in.handler.Press(platform.Press{
			Chat: chatOf(m), MessageID: strconv.Itoa(m.ID), From: userOf(&q.From), Direct: m.Chat.Type == models.ChatTypePrivate, Data: q.Data,
		})
	}
}

func chatOf(m *models.Message) platform.Chat {
	chat := platform.Chat{Platform: Name, ID: decimal(m.Chat.ID)}
	if m.IsTopicMessage { // A plain reply has a thread id too, which cannot be written to.
		chat.Thread = strconv.Itoa(m.MessageThreadID)
	}
	return chat
}

func userOf(u *models.User) platform.User {
	return platform.User{ID: decimal(u.ID), Name: cmp.Or(u.Username, strings.TrimSpace(u.FirstName+" "+u.LastName)), Bot: u.IsBot}
}

func mediaOf(m *models.Message) []platform.Media {
	switch {
	case len(m.Photo) > 0:
		largest := m.Photo[len(m.Photo)-1]
		return []platform.Media{{ID: largest.FileID, MIME: "image/jpeg", Size: int64(largest.FileSize)}}
	case m.Document != nil:
		return []platform.Media{{ID: m.Document.FileID, Name: m.Document.FileName, MIME: m.Document.MimeType, Size: m.Document.FileSize}}
	case m.Video != nil:
		return []platform.Media{{ID: m.Video.FileID, Name: m.Video.FileName, MIME: m.Video.MimeType, Size: m.Video.FileSize}}
	case m.Audio != nil:
		return []platform.Media{{ID: m.Audio.FileID, Name: m.Audio.FileName, MIME: m.Audio.MimeType, Size: m.Audio.FileSize}}
	case m.Voice != nil:
		return []platform.Media{{ID: m.Voice.FileID, MIME: m.Voice.MimeType, Size: m.Voice.FileSize}}
	}
	return nil
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
