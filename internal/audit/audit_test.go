package audit

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestEndingsFindTheirCalls(t *testing.T) {
	log, start := Log{Home: t.TempDir()}, time.Now()
	at := func(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }
	if err := errors.Join(
		log.Append(&Entry{ID: "never ran", Session: "s", Ref: "r", Time: at(0)}),
		log.Append(&Entry{ID: "first", Session: "s", Ref: "r", Time: at(1)}),
		log.Append(&Entry{ID: "another session's", Session: "t", Ref: "r", Time: at(2)}),
		log.Append(&Entry{ID: "blocked", Session: "s", Ref: "r", Time: at(2), Outcome: "refused"}),
		log.End(&Ending{Session: "s", Ref: "r", Time: at(3), Outcome: "failed"}),
		log.Append(&Entry{ID: "second", Session: "s", Ref: "r", Time: at(4)}),
		log.End(&Ending{Session: "s", Ref: "r", Time: at(5), Outcome: "ok"}),
	); err != nil {
		t.Fatal(err)
	}
	var got []string
	for entry, err := range log.Entries() {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, entry.Outcome)
	}
	if strings.Join(got, ",") != ",failed,,refused,ok" {
		t.Errorf("got %q", got)
	}
}
