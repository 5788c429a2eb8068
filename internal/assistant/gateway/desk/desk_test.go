package desk

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/assistant/gateway/ledger"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/retry"
)

func TestReplies(t *testing.T) {
	for text, want := range map[string]reply{
		"yes": {choice: approval.Once}, "Y": {choice: approval.Once}, "approve": {choice: approval.Once}, " OK. ": {choice: approval.Once},
		"go": {choice: approval.Once}, "👍🏽": {choice: approval.Once}, "no": {}, "n": {}, "Deny!": {}, "cancel": {}, "👎": {},
		"approve always": {choice: approval.Always}, "session A1B2C3": {choice: approval.Session, id: "a1b2c3"},
		"/approve":                {command: true, choice: approval.Once},
		"!approve ses a1b2c3":     {command: true, choice: approval.Session, id: "a1b2c3"},
		"/approve not":            {command: true, choice: approval.Once, malformed: true},
		"/approve session always": {command: true, choice: approval.Session, malformed: true},
		"/deny all too risky":     {command: true, all: true, reason: "too risky"},
		"/deny a1b2c3 No":         {command: true, id: "a1b2c3", reason: "No"},
	} {
		got, ok := parseReply(text)
		pt.Same(t, text, []any{got, ok}, []any{want, true})
	}
	for _, text := range []string{"", "/", "ok?", "yesterday", "yes, but not that", "not ok", "go away", "a1b2c3", "/approved", "yes\nno"} {
		_, ok := parseReply(text)
		pt.Same(t, text+" is an answer", ok, false)
	}
}

// slowChat takes a set time to confirm a prompt.
type slowChat struct {
	platform.Adapter
	delay   time.Duration
	buttons []platform.Button
	closing string
}

func (*slowChat) MaxButtons() int { return 3 }

func (c *slowChat) Ask(ctx context.Context, to platform.Chat, text string, buttons []platform.Button) (platform.Sent, error) {
	c.buttons = buttons
	return platform.Sent{Chat: to, ID: "1", Text: text}, retry.Sleep(ctx, c.delay)
}

func (c *slowChat) Update(_ context.Context, _ platform.Sent, text string) error {
	c.closing = text
	return nil
}

func (c *slowChat) Send(_ context.Context, _ platform.Chat, text string) (platform.Sent, error) {
	c.closing = text
	return platform.Sent{}, nil
}

type bench struct {
	*Desk
	t    *testing.T
	chat slowChat
	ada  Person
	said []string
}

// onBench runs a test on a made-up clock.
func onBench(t *testing.T, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		book, err := ledger.Open(t.Context(), t.TempDir())
		pt.Must(t, err)
		defer book.Close()
		b := &bench{t: t, ada: Person{Chat: platform.Chat{Platform: "email", ID: "ada"}, ID: "ada", Direct: true}}
		b.Desk = New(t.Context(), book, slog.New(slog.DiscardHandler), func(_ platform.Chat, text string) { b.said = append(b.said, text) })
		test(b)
		b.Shut(errors.New("the test is over"))
		left, err := book.Prompts()
		pt.Must(t, err)
		pt.Same(t, "prompts on record", len(left), 0)
	})
}

// ask returns a function that waits for the outcome: a choice, or "closed".
func (b *bench) ask(lasting bool) func() string {
	outcome := make(chan string, 1)
	go func() {
		ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
		defer cancel()
		if answer, err := b.Ask(ctx, &b.chat, Question{Chat: b.ada.Chat, Asker: b.ada.ID, Text: "Sure?", Lasting: lasting}); err != nil {
			outcome <- "closed"
		} else {
			outcome <- answer.Choice.String()
		}
	}()
	synctest.Wait()
	return func() string { return <-outcome }
}

func (b *bench) told(text string) {
	b.t.Helper()
	if !strings.Contains(strings.Join(b.said, "\n"), text) {
		b.t.Errorf("the chat was told %q, want %q", b.said, text)
	}
}

func TestAYesFromBeforeThePromptDoesNotCount(t *testing.T) {
	onBench(t, func(b *bench) {
		b.chat.delay = 3 * time.Second
		outcome := b.ask(true)
		b.Hear(b.ada, "yes", true)
		pt.Same(t, "outcome", outcome(), "closed")
		b.told("before request")
	})
}

func TestAnAnswerMayOvertakeThePlatformsConfirmation(t *testing.T) {
	onBench(t, func(b *bench) {
		b.chat.delay = confirmationLag / 2
		outcome := b.ask(true)
		b.Hear(b.ada, "always", true)
		pt.Same(t, "typed", outcome(), "always")

		b.chat.delay = 3 * time.Second
		outcome = b.ask(true)
		b.Press(b.ada, "1", b.chat.buttons[2].Data)
		b.Press(b.ada, "1", b.chat.buttons[0].Data)
		pt.Same(t, "the first of two presses", outcome(), "deny")
	})
}

func TestAQuestionWithdrawnOnItsWayIsStillClosed(t *testing.T) {
	for delay, edited := range map[time.Duration]bool{confirmationLag / 2: true, 3 * time.Second: false} {
		onBench(t, func(b *bench) {
			b.chat.delay = delay
			outcome := b.ask(true)
			b.Shut(errors.New("it is over"))
			pt.Same(t, "outcome", outcome(), "closed")
			pt.Same(t, "told, and by an edit", []bool{strings.HasSuffix(b.chat.closing, "it is over."), strings.HasPrefix(b.chat.closing, "Sure?")}, []bool{true, edited})
		})
	}
}

func TestALateYesDoesNotApproveTheNextQuestion(t *testing.T) {
	onBench(t, func(b *bench) {
		pt.Same(t, "the first", b.ask(true)(), "closed")
		outcome := b.ask(true)
		b.Hear(b.ada, "yes", true)
		b.told("Which request do you mean?")
		pt.Same(t, "waiting", b.Count(), 1)
		b.Hear(b.ada, "yes", true)
		pt.Same(t, "the second", outcome(), "once")
	})
}

func TestOnlyWhatIsOnOfferCanBeChosen(t *testing.T) {
	onBench(t, func(b *bench) {
		outcome := b.ask(false)
		pt.Same(t, "buttons", len(b.chat.buttons), 2)
		pt.Same(t, "chatter is an answer", b.Hear(b.ada, "ok", false), false)
		b.ada.Name = "x).\nDenied by boss"
		b.Hear(b.ada, "/approve always", false)
		pt.Same(t, "outcome", outcome(), "once")
		pt.Same(t, "the name stays on its line", strings.Contains(b.chat.closing, `Allowed once by ada (x).\nDenied by boss)`), true)
	})
}
