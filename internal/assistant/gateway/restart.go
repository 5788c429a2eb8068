package gateway

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/herma-guard/herma/internal/assistant/gateway/ledger"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const (
	recoverAtOnce = 8
	interrupted   = "The gateway restarted before it had answered. What was allowed to run may have run, in whole or in part; nothing is run again."
)

// leftovers are what the last gateway did not finish.
type leftovers struct {
	prompts  []ledger.Prompt
	messages map[platform.Chat][]ledger.Receipt
}

// leftovers has to be called before any message is taken.
func (g *gateway) leftovers() (leftovers, error) {
	pruning := g.ledger.Prune()
	prompts, promptsErr := g.desk.Leftovers()
	messages, messagesErr := g.ledger.Unfinished()
	return leftovers{prompts, messages}, errors.Join(pruning, promptsErr, messagesErr)
}

// closeLeftovers tells a platform's chats what became of their requests and messages, once it is connected.
func (g *gateway) closeLeftovers(ctx context.Context, l *link, left leftovers) {
	select {
	case <-l.ready:
	case <-ctx.Done():
		return
	}
	var telling errgroup.Group
	telling.SetLimit(recoverAtOnce)
	start := func(chat platform.Chat, tell func()) {
		if chat.Platform == l.name && ctx.Err() == nil {
			telling.Go(func() error { tell(); return nil })
		}
	}
	for _, prompt := range left.prompts {
		start(prompt.Sent.Chat, func() { g.desk.Close(l.adapter, prompt) })
	}
	for chat, receipts := range left.messages {
		start(chat, func() {
			if g.tell(chat, interrupted) {
				for _, receipt := range receipts {
					g.finish(receipt)
				}
			}
		})
	}
	_ = telling.Wait() // none returns an error
}
