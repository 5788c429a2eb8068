// Package desk asks questions in chats, and binds each answer to one question
// and to a person who may give it.
package desk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/assistant/gateway/ledger"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

const (
	// closingWait is how long an answer is held back, so that its record in the chat comes before its result.
	closingWait = 2 * time.Second
	// lapseMemory is how long a late "yes" is expected for a question that closed without one.
	lapseMemory = time.Hour
)

// Question is something to ask. Its text has been redacted.
type Question struct {
	ID      string // six hex digits; one is made up if it is ""
	Chat    platform.Chat
	Asker   string // whose message led to it; "" if it comes from this machine
	Text    string
	Summary string // one line, to tell it from others
	Lasting bool   // session and always are on offer
	// Confirms makes it a question about a slash command, which can be answered once, always or not.
	Confirms bool
	// Commit, if set, makes an answer count. If it fails, the question closes with its error.
	Commit func(approval.Answer) error
}

// open is a question that waits.
type open struct {
	Question
	token   string
	cancel  context.CancelCauseFunc
	decided chan decision

	// The desk's lock guards these.
	shown     bool
	messageID string
	early     []attempt
}

// Desk holds the waiting questions. It is safe for concurrent use.
type Desk struct {
	life   context.Context // for closing a question, which outlasts whoever asked
	ledger *ledger.Ledger
	log    *slog.Logger
	say    func(platform.Chat, string)

	mu      sync.Mutex
	waiting map[platform.Chat][]*open // by chat, without the thread
	lapsed  map[platform.Chat]time.Time
	shut    error
	work    sync.WaitGroup
}

// New returns a desk that can write until life ends. say must not block.
func New(life context.Context, book *ledger.Ledger, log *slog.Logger, say func(platform.Chat, string)) *Desk {
	return &Desk{life: life, ledger: book, log: log, say: say, waiting: map[platform.Chat][]*open{}, lapsed: map[platform.Chat]time.Time{}}
}

func room(chat platform.Chat) platform.Chat {
	chat.Thread = ""
	return chat
}

// ErrUndelivered says that a question did not reach its chat.
var ErrUndelivered = errors.New("the request could not be delivered")

// Ask shows a question and waits for its answer. If ctx ends first, the chat is told the cause.
func (d *Desk) Ask(ctx context.Context, via platform.Adapter, question Question) (approval.Answer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	q := &open{Question: question, token: rand.Text(), cancel: cancel, decided: make(chan decision, 1)}
	if err := d.add(q); err != nil {
		return approval.Answer{}, err
	}
	defer d.work.Done()
	prompt, err := d.deliver(ctx, via, q)
	if err != nil {
		return approval.Answer{}, err
	}
	answer, closing, err := d.await(ctx, q)
	d.log.Info("request closed", "platform", q.Chat.Platform, "chat", q.Chat.ID, "request", q.ID, "outcome", closing)
	prompt.Closing = closing
	d.note(d.ledger.Save(prompt))
	closed := make(chan struct{})
	d.work.Go(func() {
		defer close(closed)
		d.Close(via, prompt)
	})
	select {
	case <-closed:
	case <-time.After(closingWait):
	}
	return answer, err
}

func (d *Desk) add(q *open) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.shut != nil {
		return d.shut
	}
	others := d.waiting[room(q.Chat)]
	for q.ID == "" || q.Asker != "" && slices.ContainsFunc(others, func(other *open) bool { return other.ID == q.ID }) {
		q.ID = newID()
	}
	d.waiting[room(q.Chat)] = append(others, q)
	d.work.Add(1)
	return nil
}

// remove needs the lock. It reports whether the question was still waiting.
func (d *Desk) remove(q *open) bool {
	all := d.waiting[room(q.Chat)]
	i := slices.Index(all, q)
	if i < 0 {
		return false
	}
	if d.waiting[room(q.Chat)] = slices.Delete(all, i, i+1); len(all) == 1 {
		delete(d.waiting, room(q.Chat))
	}
	return true
}

// deliver records the prompt before it sends it, so that none is on show unknown to the next gateway.
func (d *Desk) deliver(ctx context.Context, via platform.Adapter, q *open) (ledger.Prompt, error) {
	prompt := ledger.Prompt{Token: q.token, Sent: platform.Sent{Chat: q.Chat}, Closing: q.afterRestart()}
	err := d.ledger.Save(prompt)
	if err == nil {
		prompt.Sent, err = d.show(ctx, via, q)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		prompt.Sent = platform.Sent{Chat: q.Chat}
		return prompt, nil //nolint:nilerr // Some of it may have arrived, so it is closed like any other.
	case err != nil:
		d.withdraw(q)
		d.note(d.ledger.Drop(q.token))
		d.log.Error("cannot deliver a request", "request", q.ID, "error", err)
		return prompt, fmt.Errorf("%w: %w", ErrUndelivered, err)
	}
	d.note(d.ledger.Save(prompt))
	d.markShown(q, prompt.Sent.ID)
	return prompt, nil
}

// show outlasts ctx by a moment: only a message that was confirmed can lose its buttons.
func (d *Desk) show(ctx context.Context, via platform.Adapter, q *open) (platform.Sent, error) {
	sending, giveUp := context.WithCancel(d.life)
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(confirmationLag, giveUp) })()
	buttons := q.buttons(via.MaxButtons())
	return via.Ask(sending, q.Chat, q.Text+"\n\n"+q.howToAnswer(len(buttons)), buttons)
}

func (d *Desk) await(ctx context.Context, q *open) (answer approval.Answer, closing string, err error) {
	var got decision
	select {
	case got = <-q.decided:
	case <-ctx.Done():
	}
	if err = context.Cause(ctx); err == nil && q.Commit != nil {
		err = q.Commit(got.Answer)
	}
	if err != nil {
		d.withdraw(q)
		return approval.Answer{}, q.closedBy(err), err
	}
	return got.Answer, q.decidedBy(got), nil
}

func (d *Desk) withdraw(q *open) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.remove(q)
	d.lapsed[q.Chat] = time.Now()
}

// Leftovers returns the prompts that an earlier gateway left on show, for [Desk.Close].
func (d *Desk) Leftovers() ([]ledger.Prompt, error) {
	prompts, err := d.ledger.Prompts()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, prompt := range prompts {
		d.lapsed[prompt.Sent.Chat] = time.Now()
	}
	return prompts, err
}

// Close adds the closing line to a prompt, and takes its buttons away.
func (d *Desk) Close(via platform.Adapter, prompt ledger.Prompt) {
	var err error
	if prompt.Sent.ID != "" {
		err = via.Update(d.life, prompt.Sent, prompt.Sent.Text+"\n\n"+prompt.Closing)
	}
	if prompt.Sent.ID == "" || err != nil { // someone may have deleted it
		_, err = via.Send(d.life, prompt.Sent.Chat, prompt.Closing)
	}
	if err != nil && d.life.Err() != nil {
		return // The next gateway does it.
	}
	if err != nil {
		d.log.Warn("cannot say how a request ended", "error", err)
	}
	d.note(d.ledger.Drop(prompt.Token))
}

func (d *Desk) note(err error) {
	if err != nil {
		d.log.Error("cannot record a request", "error", err)
	}
}

// Count returns how many questions wait.
func (d *Desk) Count() (n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, all := range d.waiting {
		n += len(all)
	}
	return n
}

// Tidy forgets old lapses.
func (d *Desk) Tidy() {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.lapsed, func(_ platform.Chat, when time.Time) bool { return time.Since(when) > lapseMemory })
}

// Shut closes every question with a cause, refuses new ones, and waits until the chats have been told.
func (d *Desk) Shut(cause error) {
	d.mu.Lock()
	d.shut = cause
	for _, all := range d.waiting {
		for _, q := range all {
			q.cancel(cause)
		}
	}
	d.mu.Unlock()
	d.work.Wait()
}
