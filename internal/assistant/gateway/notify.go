package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/assistant/gateway/desk"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/retry"
)

const (
	notifyInterval = 250 * time.Millisecond
	notifyNewest   = 20 // so that a day's backlog does not bury the chat
	notifyPause    = 30 // seconds after a failed delivery
)

var errMoved = errors.New("approvals.notify no longer names this chat")

// notifier shows the inbox's requests in the chat that approvals.notify names.
type notifier struct {
	*gateway
	box      *inbox.Inbox
	to       platform.Chat
	unlisten func()
	shown    map[string]*notice
	asking   sync.WaitGroup
	failed   atomic.Int64 // when a delivery last did, in Unix nanoseconds
}

// notice is a request on show.
type notice struct {
	withdraw context.CancelCauseFunc
	taken    atomic.Bool // the chat has answered
	over     atomic.Bool
}

func (g *gateway) notify(ctx context.Context) {
	n := &notifier{gateway: g, shown: map[string]*notice{}}
	defer n.close()
	for reported := ""; retry.Sleep(ctx, notifyInterval) == nil; {
		if err := n.poll(ctx); err == nil {
			reported = ""
		} else if n.stopListening(); ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			g.log.Error("cannot pass on this machine's requests", "error", err)
		}
	}
}

func (n *notifier) close() {
	n.stopListening()
	n.withdrawAll(errStopping)
	if n.asking.Wait(); n.box != nil {
		n.box.Close()
	}
}

// stopListening has sessions refused at once instead of waiting. Their requests stay in the inbox.
func (n *notifier) stopListening() {
	if n.unlisten != nil {
		n.unlisten()
		n.unlisten = nil
	}
}

func (n *notifier) withdrawAll(cause error) {
	for _, shown := range n.shown {
		shown.withdraw(cause)
	}
	clear(n.shown)
}

func (n *notifier) poll(ctx context.Context) error {
	l, err := n.target()
	if l == nil {
		n.stopListening()
		return err
	}
	if n.box == nil {
		if n.box, err = inbox.Open(ctx, n.home); err != nil {
			return err
		}
	}
	entries, err := n.box.Waiting(ctx)
	if err != nil {
		return err
	}
	n.withdrawSettled(ctx, entries)
	if l.status().State != Connected || time.Since(time.Unix(0, n.failed.Load())) < notifyPause*n.options.Second {
		n.stopListening()
		return nil
	}
	for _, entry := range entries[max(0, len(entries)-notifyNewest):] {
		if n.shown[entry.ID] == nil {
			n.show(l.adapter, &entry)
		}
	}
	if n.unlisten == nil {
		n.unlisten, err = n.box.Listen(ctx)
	}
	return err
}

// target follows the setting, and returns nil if there is nowhere to send to.
func (n *notifier) target() (l *link, err error) {
	var to platform.Chat
	if cfg := n.config(); cfg.Agent.Notify != "" {
		if to, err = parseChat(cfg, cfg.Agent.Notify); err == nil {
			if l = n.links.named(to.Platform); l == nil {
				err = fmt.Errorf("approvals.notify names %s, which is not configured", to.Platform)
			}
		}
	}
	if to != n.to {
		n.withdrawAll(errMoved)
		n.to = to
	}
	return l, err
}

func (n *notifier) withdrawSettled(ctx context.Context, entries []inbox.Entry) {
	waiting := map[string]bool{}
	for i := range entries {
		waiting[entries[i].ID] = true
	}
	for id, shown := range n.shown {
		switch {
		case shown.over.Load() && (!waiting[id] || !shown.taken.Load()):
			delete(n.shown, id)
		case !waiting[id] && !shown.taken.Load():
			shown.withdraw(n.fate(ctx, id))
		}
	}
}

// fate says how a request ended that the chat did not answer.
func (n *notifier) fate(ctx context.Context, id string) error {
	answer, answered, err := n.box.Outcome(ctx, id)
	if !answered {
		return cmp.Or(err, errors.New("it has expired"))
	}
	return fmt.Errorf("it was answered elsewhere (%s, by %s)", answer.Choice, display.Visible(cmp.Or(answer.By, "a person")))
}

func (n *notifier) show(via platform.Adapter, entry *inbox.Entry) {
	ctx, withdraw := context.WithCancelCause(n.line)
	shown := &notice{withdraw: withdraw}
	n.shown[entry.ID] = shown
	question := n.question(&entry.Request)
	question.ID, question.Chat = entry.ID, n.to
	question.Text = fmt.Sprintf("From %s on the gateway's machine, at %s\n%s", display.Visible(entry.Via), entry.Created.Local().Format("15:04 MST"), question.Text)
	question.Commit = func(answer approval.Answer) error {
		shown.taken.Store(true)
		err := n.commit(entry.ID, answer)
		shown.taken.Store(err == nil)
		return err
	}
	n.asking.Go(func() {
		defer shown.over.Store(true)
		defer withdraw(nil)
		if _, err := n.desk.Ask(ctx, via, question); errors.Is(err, desk.ErrUndelivered) {
			n.failed.Store(time.Now().UnixNano())
		}
	})
}

func (n *notifier) commit(id string, answer approval.Answer) error {
	ctx := context.WithoutCancel(n.line)
	entry, err := n.box.Answer(ctx, id, answer)
	switch {
	case errors.Is(err, inbox.ErrNotWaiting):
		return n.fate(ctx, id)
	case err != nil && entry.ID != "": // The answer stands; only its grant was not saved.
		n.log.Error("an answer holds only once", "request", id, "error", err)
		return nil
	}
	return err
}
