package platform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	"github.com/herma-guard/herma/internal/retry"
)

const (
	maxLabel     = 20
	maxData      = 64
	maxTextBytes = 1 << 20
	maxAttempts  = 6
	maxBusyWait  = 2 * time.Minute
)

// Wire is how one platform sends, and its limits.
type Wire struct {
	Link
	Limit       int // of one message, by Width
	ButtonLimit int // of one with buttons, if that is less
	Width       Width
	Buttons     int
	PerSecond   int            // messages, over all chats
	Gap         func(Chat) int // seconds between messages in a chat; nil means 1
	Growth      float64        // of the pause after a refusal, if it is not to double

	// Post sends one piece. It and Edit return [Busy] to be called again.
	Post func(ctx context.Context, to Chat, text string, buttons []Button) (id string, err error)
	Edit func(ctx context.Context, sent Sent, text string) error // nil if there is no editing
}

// Outbox is the sending half of an [Adapter]: it splits, paces and retries.
type Outbox struct {
	wire  Wire
	all   *rate.Limiter
	lanes lanes
}

// NewOutbox returns an Outbox that sends over a wire.
func NewOutbox(w Wire) *Outbox {
	return &Outbox{wire: w, all: rate.NewLimiter(rate.Every(w.Options.Second/time.Duration(w.PerSecond)), max(1, w.PerSecond/5))}
}

// Name implements [Adapter].
func (o *Outbox) Name() string { return o.wire.Name }

// MaxButtons implements [Adapter].
func (o *Outbox) MaxButtons() int { return o.wire.Buttons }

// Send implements [Adapter].
func (o *Outbox) Send(ctx context.Context, to Chat, text string) (Sent, error) {
	return o.Ask(ctx, to, text, nil)
}

// Ask implements [Adapter].
func (o *Outbox) Ask(ctx context.Context, to Chat, text string, buttons []Button) (Sent, error) {
	if err := o.check(buttons); err != nil {
		return Sent{}, o.failure(to, err)
	}
	sent := Sent{Chat: to}
	err := o.deliver(ctx, to, text, len(buttons) > 0, func(piece string, _, last bool) (err error) {
		var shown []Button
		if last {
			shown = buttons
		}
		sent.Text = piece
		sent.ID, err = o.wire.Post(ctx, to, piece, shown)
		return err
	})
	if err != nil {
		return Sent{}, o.failure(to, err)
	}
	return sent, nil
}

// Update implements [Adapter].
func (o *Outbox) Update(ctx context.Context, sent Sent, text string) error {
	if o.wire.Edit == nil {
		if text = strings.TrimSpace(strings.TrimPrefix(text, sent.Text)); text == "" {
			return nil
		}
	}
	return o.failure(sent.Chat, o.deliver(ctx, sent.Chat, text, false, func(piece string, first, _ bool) error {
		if first && o.wire.Edit != nil {
			return o.wire.Edit(ctx, sent, piece)
		}
		_, err := o.wire.Post(ctx, sent.Chat, piece, nil)
		return err
	}))
}

func (o *Outbox) deliver(ctx context.Context, to Chat, text string, buttons bool, write func(piece string, first, last bool) error) error {
	if len(text) > maxTextBytes {
		return fmt.Errorf("the text is over the limit of %d MiB", maxTextBytes>>20)
	}
	pieces := o.split(text, buttons)
	if len(pieces) == 0 {
		return errors.New("the text is empty")
	}
	gap := o.wire.Options.Second
	if o.wire.Gap != nil {
		gap *= time.Duration(o.wire.Gap(to))
	}
	pace, leave, err := o.lanes.enter(ctx, to.ID, gap)
	if err != nil {
		return err
	}
	defer leave()
	for i, piece := range pieces {
		if err := o.try(ctx, pace, func() error { return write(piece, i == 0, i == len(pieces)-1) }); err != nil {
			return err
		}
	}
	return nil
}

// split leaves out blank pieces, which platforms refuse.
func (o *Outbox) split(text string, buttons bool) []string {
	blank := func(piece string) bool { return strings.TrimSpace(piece) == "" }
	pieces := slices.DeleteFunc(Split(strings.ToValidUTF8(text, "\uFFFD"), o.wire.Limit, o.wire.Width), blank)
	if last := len(pieces) - 1; buttons && last >= 0 {
		pieces = append(pieces[:last], Split(pieces[last], cmp.Or(o.wire.ButtonLimit, o.wire.Limit), o.wire.Width)...)
	}
	return slices.DeleteFunc(pieces, blank)
}

// try repeats only what the platform refused: after a timeout, the message may have arrived.
func (o *Outbox) try(ctx context.Context, pace *rate.Limiter, write func() error) error {
	_, err := retry.Do(ctx, retry.Policy{Tries: maxAttempts, First: o.wire.Options.Second, Longest: maxBusyWait, Growth: o.wire.Growth}, func() (none struct{}, err error) {
		if err := cmp.Or(pace.Wait(ctx), o.all.Wait(ctx)); err != nil {
			return none, err
		}
		return none, write()
	})
	return err
}

func (o *Outbox) check(buttons []Button) error {
	if len(buttons) > o.wire.Buttons {
		return fmt.Errorf("there is room for %d buttons, not %d", o.wire.Buttons, len(buttons))
	}
	for i, b := range buttons {
		if b.Label == "" || b.Data == "" || utf8.RuneCountInString(b.Label) > maxLabel || len(b.Data) > maxData {
			return fmt.Errorf("button %q needs a label of 1 to %d characters and 1 to %d bytes of data", b.Label, maxLabel, maxData)
		}
		if slices.ContainsFunc(buttons[:i], func(other Button) bool { return other.Label == b.Label || other.Data == b.Data }) {
			return fmt.Errorf("button %q has the label or data of another", b.Label)
		}
	}
	return nil
}

func (o *Outbox) failure(to Chat, err error) error {
	if err == nil {
		return nil
	}
	return o.wire.Secrets.Scrub(fmt.Errorf("%s: cannot write to %q: %w", o.wire.Name, to.ID, err))
}
