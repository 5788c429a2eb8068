package audit

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/secrets"
)

// Kind is what an event is about.
type Kind string

// The kinds.
const (
	SignIn  Kind = "sign-in" // one that failed
	Pairing Kind = "pairing"
	Grant   Kind = "grant"
	Config  Kind = "config"
)

// Event is a line that is no decision.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    Kind      `json:"event"`
	Via     string    `json:"via"` // a platform, or else herma
	Session string    `json:"session,omitempty"`
	Host    string    `json:"host,omitempty"`
	User    string    `json:"user,omitempty"` // a sender, an address, or else this machine's user
	Detail  string    `json:"detail"`
	Count   int       `json:"count,omitempty"` // of the attempts that one line stands for
}

// AsEvent is for an entry whose Event is set.
func (e *Entry) AsEvent() Event {
	return Event{e.Time, e.Event, e.Via, e.Session, e.Host, e.User, e.Detail, e.Count}
}

// Note adds an event, with its time and host.
func (l Log) Note(e Event) error {
	host, _ := os.Hostname() // it is then left out
	redact := secrets.New().Redact
	e.Time, e.Host, e.Via = time.Now().UTC(), host, cmp.Or(e.Via, "herma")
	e.User = display.Clip(redact(cmp.Or(e.User, os.Getenv("USER"), os.Getenv("LOGNAME"), os.Getenv("USERNAME"), "uid "+strconv.Itoa(os.Getuid()))), 200)
	e.Detail = display.Clip(redact(e.Detail), MaxCommand)
	if err := (journal[Event]{l, l.Path()}).append(&e); err != nil {
		return fmt.Errorf("it is done, but not recorded: %w", err)
	}
	return nil
}
