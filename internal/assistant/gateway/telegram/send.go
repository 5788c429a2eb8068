package telegram

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const maxEntities = 100 // Telegram ignores the rest.

// gap keeps to 20 messages a minute in a group, whose id is negative.
func gap(to platform.Chat) int {
	if strings.HasPrefix(to.ID, "-") {
		return 3
	}
	return 1
}

func (a *Adapter) post(ctx context.Context, to platform.Chat, text string, buttons []platform.Button) (string, error) {
	thread, err := strconv.Atoi(cmp.Or(to.Thread, "0"))
	if err != nil {
		return "", fmt.Errorf("%q is not the number of a topic", to.Thread)
	}
	params := &bot.SendMessageParams{ChatID: to.ID, MessageThreadID: thread, Text: text, Entities: inert(text), LinkPreviewOptions: noPreview()}
	if len(buttons) > 0 {
		params.ReplyMarkup = keyboard(buttons)
	}
	sent, err := a.api.SendMessage(ctx, params)
	if err != nil {
		return "", a.explain(err)
	}
	return strconv.Itoa(sent.ID), nil
}

// edit removes the keyboard by sending none.
func (a *Adapter) edit(ctx context.Context, sent platform.Sent, text string) error {
	id, err := strconv.Atoi(sent.ID)
	if err != nil {
		return fmt.Errorf("%q is not the number of a message", sent.ID)
	}
	_, err = a.api.EditMessageText(ctx, &bot.EditMessageTextParams{
		ChatID: sent.Chat.ID, MessageID: id, Text: text, Entities: inert(text), LinkPreviewOptions: noPreview(),
	})
	if err != nil && strings.Contains(err.Error(), "message is not modified") {
		return nil
	}
	return a.explain(err)
}

func noPreview() *models.LinkPreviewOptions {
	return &models.LinkPreviewOptions{IsDisabled: bot.True()}
}

func keyboard(buttons []platform.Button) *models.InlineKeyboardMarkup {
	var rows [][]models.InlineKeyboardButton
	for pair := range slices.Chunk(buttons, 2) {
		var row []models.InlineKeyboardButton
		for _, b := range pair {
			row = append(row, models.InlineKeyboardButton{Text: b.Label, CallbackData: b.Data})
		}
		rows = append(rows, row)
	}
	return &models.InlineKeyboardMarkup{InlineKeyboard: rows}
}

// inert marks each word with an @ as code. Telegram finds mentions even in
// plain text, but not there.
func inert(text string) (entities []models.MessageEntity) {
	units := utf16.Encode([]rune(text))
	for at := 0; at < len(units); at++ {
		if units[at] != '@' {
			continue
		}
		start := at
		for at+1 < len(units) && units[at+1] > ' ' {
			at++
		}
		entities = append(entities, models.MessageEntity{Type: models.MessageEntityTypeCode, Offset: start, Length: at + 1 - start})
	}
	if len(entities) > maxEntities {
		return []models.MessageEntity{{Type: models.MessageEntityTypePre, Length: len(units)}}
	}
	return entities
}
