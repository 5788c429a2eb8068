package slack

import (
	"context"
	"strconv"

	"github.com/slack-go/slack"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// width allows for the escapes in the text that notifications show.
func width(r rune) int {
	if r == '&' || r == '<' || r == '>' {
		return len("&amp;")
	}
	return platform.UTF16(r)
}

func (a *Adapter) post(ctx context.Context, to platform.Chat, text string, buttons []platform.Button) (string, error) {
	options := content(text, buttons)
	if to.Thread != "" {
		options = append(options, slack.MsgOptionTS(to.Thread))
	}
	_, id, err := a.api.PostMessageContext(ctx, to.ID, options...)
	return id, a.explain(err, "SLACK_BOT_TOKEN")
}

func (a *Adapter) edit(ctx context.Context, sent platform.Sent, text string) error {
	_, _, _, err := a.api.UpdateMessageContext(ctx, sent.Chat.ID, sent.ID, content(text, nil)...)
	return a.explain(err, "SLACK_BOT_TOKEN")
}

// content puts the text in a rich-text element, which Slack does not parse.
func content(text string, buttons []platform.Button) []slack.MsgOption {
	blocks := []slack.Block{slack.NewRichTextBlock("", slack.NewRichTextSection(slack.NewRichTextSectionTextElement(text, nil)))}
	var elements []slack.BlockElement
	for i, b := range buttons {
		label := slack.NewTextBlockObject(slack.PlainTextType, b.Label, false, false)
		elements = append(elements, slack.NewButtonBlockElement("choice"+strconv.Itoa(i), b.Data, label))
	}
	if len(elements) > 0 {
		blocks = append(blocks, slack.NewActionBlock("", elements...))
	}
	return []slack.MsgOption{
		slack.MsgOptionText(text, true), slack.MsgOptionBlocks(blocks...), slack.MsgOptionParse(false),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
}
