package inbox

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/store/sessions"
)

var once = approval.Answer{Choice: approval.Once, By: "test"}

func open(t *testing.T, dir string) *Inbox {
	t.Helper()
	box, err := Open(t.Context(), config.Home{Dir: dir, Root: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	return box
}

func request() *approval.Request {
	return &approval.Request{Session: "s", Dir: "/p", Command: "rm -r 'a'; --"}
}

// leave asks, and wants the request to stay without an answer.
func leave(t *testing.T, box *Inbox, r *approval.Request) string {
	t.Helper()
	var waiting *approval.WaitingError
	if answer, err := box.Ask(t.Context(), r); !errors.As(err, &waiting) {
		t.Fatalf("got %v, %v", answer, err)
	}
	return waiting.ID
}

func TestAnAnswerBindsToOneRequestAndSurvivesARestart(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	id := leave(t, first, request())
	if again := leave(t, first, request()); again != id {
		t.Error("a retry made a second request")
	}
	first.Close()
	box := open(t, dir)
	if _, err := box.Answer(t.Context(), id, once); err != nil {
		t.Fatal(err)
	}
	for _, change := range []func(*approval.Request){
		func(r *approval.Request) { r.Session = "t" }, func(r *approval.Request) { r.Dir = "/q" },
		func(r *approval.Request) { r.Command += " " }, func(r *approval.Request) { r.Content = "other" },
	} {
		other := request()
		change(other)
		leave(t, box, other)
	}
	if answer, err := box.Ask(t.Context(), request()); answer != once || err != nil {
		t.Fatalf("got %v, %v", answer, err)
	}
	leave(t, box, request())
}

func TestExpiry(t *testing.T) {
	box, now := open(t, t.TempDir()), time.Now()
	box.now = func() time.Time { return now }
	if _, err := box.Answer(t.Context(), leave(t, box, request()), once); err != nil {
		t.Fatal(err)
	}
	now = now.Add(AnswerLifetime)
	id := leave(t, box, request())
	now = now.Add(RequestLifetime)
	if _, err := box.Answer(t.Context(), id, once); !errors.Is(err, ErrNotWaiting) {
		t.Errorf("an expired request was answered: %v", err)
	}
}

func TestRacesHaveOneWinner(t *testing.T) {
	dir := t.TempDir()
	id := leave(t, open(t, dir), request())
	race := func(try func(*Inbox) error) int32 {
		var wins atomic.Int32
		var all sync.WaitGroup
		for range 8 {
			box := open(t, dir)
			all.Go(func() {
				if try(box) == nil {
					wins.Add(1)
				}
			})
		}
		all.Wait()
		return wins.Load()
	}
	answers := race(func(box *Inbox) error { _, err := box.Answer(t.Context(), id, once); return err })
	uses := race(func(box *Inbox) error { _, err := box.Ask(t.Context(), request()); return err })
	if answers != 1 || uses != 1 {
		t.Errorf("%d answers won, and the answer was used %d times", answers, uses)
	}
}

func TestItWaitsOnlyWhileSomeoneListens(t *testing.T) {
	box := open(t, t.TempDir())
	id := leave(t, box, request())
	stop, err := box.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 150*time.Millisecond)
	defer cancel()
	if _, err := box.Ask(brief, request()); brief.Err() == nil || !errors.As(err, new(*approval.WaitingError)) {
		t.Errorf("it did not wait until its deadline: %v", err)
	}
	time.AfterFunc(50*time.Millisecond, func() { _, _ = box.Answer(t.Context(), id, once) })
	if answer, err := box.Ask(t.Context(), request()); answer != once {
		t.Errorf("got %v, %v", answer, err)
	}
	time.AfterFunc(50*time.Millisecond, stop)
	leave(t, box, request())
}

func TestARevokedAnswerIsNotUsedAgain(t *testing.T) {
	box := open(t, t.TempDir())
	for _, choice := range []approval.Choice{approval.Session, approval.Always, approval.Deny} {
		r := request()
		r.Command, r.Offer = choice.String(), policy.Offer{Lasting: true, Denials: []sessions.Denial{{Rule: "r", Target: "t"}}}
		id := leave(t, box, r)
		if _, err := box.Answer(t.Context(), id, approval.Answer{Choice: choice}); err != nil {
			t.Fatal(err)
		}
		// While it stands, the policy answers and the inbox is not asked.
		if leave(t, box, r) == id {
			t.Errorf("%v: the old request is waiting again", choice)
		}
	}
}
