package gateway

import (
	"context"
	"fmt"
	"sync"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/secrets"
)

const (
	maxReplyBytes     = 256 << 10
	maxRemarks        = 4096
	maxRemarksPerChat = 16
)

// send redacts a text and delivers it.
func (g *gateway) send(ctx context.Context, to platform.Chat, text string) error {
	l := g.links.named(to.Platform)
	if l == nil {
		return fmt.Errorf("%s is not configured", to.Platform)
	}
	if text = g.house.Redact(text); len(text) > maxReplyBytes && isChat(to.Platform) {
		text = display.Clip(text, maxReplyBytes) + fmt.Sprintf("\n[Cut at %d KiB.]", maxReplyBytes>>10)
	}
	_, err := l.adapter.Send(ctx, to, text)
	return err
}

// tell is send for when a failure can only be logged. It reports false if a shutdown cut it off.
func (g *gateway) tell(to platform.Chat, text string) bool {
	err := g.send(g.line, to, text)
	if err != nil {
		g.log.Warn("cannot send a message", "error", err)
	}
	return err == nil || g.line.Err() == nil
}

// secrets masks whatever security.redact_secrets says.
func (g *gateway) secrets() *secrets.Redactor {
	current, err := g.house.Gate()
	if err != nil {
		return secrets.New()
	}
	return current.Secrets()
}

// remarks are the gateway's own short messages, on their way. Each chat's leave in order.
type remarks struct {
	mu      sync.Mutex
	byChat  map[platform.Chat][]string
	count   int
	drained bool
	sending sync.WaitGroup
}

// remark sends a message without waiting. Past the limits it is dropped, so that no chat holds up another.
func (g *gateway) remark(to platform.Chat, text string) {
	r := &g.remarks
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.drained || r.count >= maxRemarks || len(r.byChat[to]) >= maxRemarksPerChat {
		return
	}
	if r.byChat == nil {
		r.byChat = map[platform.Chat][]string{}
	}
	r.count++
	if r.byChat[to] = append(r.byChat[to], text); len(r.byChat[to]) == 1 {
		r.sending.Go(func() {
			for more := true; more; text, more = r.next(to) {
				g.tell(to, text)
			}
		})
	}
}

// next drops the remark that has been sent, and returns the one after it.
func (r *remarks) next(to platform.Chat) (string, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count--
	if r.byChat[to] = r.byChat[to][1:]; len(r.byChat[to]) == 0 {
		delete(r.byChat, to)
		return "", false
	}
	return r.byChat[to][0], true
}

func (r *remarks) drain() {
	r.mu.Lock()
	r.drained = true
	r.mu.Unlock()
	r.sending.Wait()
}
