package discord

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// markup can start formatting, a list, a link, a mention or an emoji. Discord
// has no plain mode, so each gets a backslash, which is not shown.
const markup = "\\*_~`|>#-[]<@:."

func width(r rune) int {
	if strings.ContainsRune(markup, r) {
		return 2
	}
	return platform.UTF16(r)
}

func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune(markup, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

func nobody() *discordgo.MessageAllowedMentions {
	return &discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}}
}

func (a *Adapter) post(ctx context.Context, to platform.Chat, text string, buttons []platform.Button) (string, error) {
	channel := cmp.Or(to.Thread, to.ID)
	if err := checkIDs(channel); err != nil {
		return "", err
	}
	sent, err := a.rest.ChannelMessageSendComplex(channel, &discordgo.MessageSend{
		Content: escape(text), Components: components(buttons), AllowedMentions: nobody(), Flags: discordgo.MessageFlagsSuppressEmbeds,
	}, discordgo.WithContext(ctx))
	if err != nil {
		return "", explain(err)
	}
	return sent.ID, nil
}

func (a *Adapter) edit(ctx context.Context, sent platform.Sent, text string) error {
	channel := cmp.Or(sent.Chat.Thread, sent.Chat.ID)
	if err := checkIDs(channel, sent.ID); err != nil {
		return err
	}
	_, err := a.rest.ChannelMessageEditComplex(&discordgo.MessageEdit{
		Channel: channel, ID: sent.ID,
		Content: new(escape(text)), Components: new(components(nil)), AllowedMentions: nobody(), Flags: discordgo.MessageFlagsSuppressEmbeds,
	}, discordgo.WithContext(ctx))
	return explain(err)
}

func components(buttons []platform.Button) []discordgo.MessageComponent {
	if len(buttons) == 0 {
		return []discordgo.MessageComponent{}
	}
	var row discordgo.ActionsRow
	for _, b := range buttons {
		row.Components = append(row.Components, discordgo.Button{Label: b.Label, CustomID: b.Data, Style: discordgo.SecondaryButton})
	}
	return []discordgo.MessageComponent{row}
}

// checkIDs matters because the library pastes ids into a URL as they are.
func checkIDs(ids ...string) error {
	for _, id := range ids {
		if _, err := strconv.ParseUint(id, 10, 64); err != nil {
			return fmt.Errorf("%q is not a Discord id", id)
		}
	}
	return nil
}
