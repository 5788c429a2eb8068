package server

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	local "github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/server/db"
)

// inbox is where requests wait: this home's, or the team's. The pages do not know which.
type inbox interface {
	Waiting(ctx context.Context, offset, limit int) (some []db.Request, total int, err error)
	// Request and Answer return [db.ErrNotFound] for one that no longer waits.
	Request(ctx context.Context, id string) (db.Request, error)
	Answer(context.Context, *db.Request, approval.Answer) error
	// Attend has agents wait for an answer, for a while.
	Attend(context.Context, time.Duration) error
	// pace is how long to go without a look, unless woken.
	pace() time.Duration
	close()
}

type teamInbox struct{ *db.DB }

func (teamInbox) pace() time.Duration { return heartbeat }
func (teamInbox) close()              {}

// shownRequest is a request as one person sees it.
type shownRequest struct {
	db.Request
	Digest  string    `json:"digest"` // which an answer has to name
	Expires time.Time `json:"expires"`
	// Choices are the answers that this person may give.
	Choices []string `json:"choices"`
	// NeedsOther says that the policy wants someone other than this person, who owns the machine.
	NeedsOther bool `json:"needs_other,omitempty"`
}

func digestOf[T any](value T) string {
	data, _ := json.Marshal(value) // it was read from JSON
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

func (s *Server) show(c *call, requests ...db.Request) ([]shownRequest, error) {
	needsOther, err := s.secondPerson(c.Context())
	if err != nil {
		return nil, err
	}
	shown := make([]shownRequest, len(requests))
	for i, r := range requests {
		fixed := r
		fixed.Awaited = time.Time{}
		shown[i] = shownRequest{Request: r, Digest: digestOf(fixed), Expires: r.Created.Add(local.RequestLifetime), Choices: []string{}}
		switch shown[i].NeedsOther = needsOther(r.Findings) && r.Owner == c.person.Subject; {
		case c.person.Role < db.Approver:
		case shown[i].NeedsOther:
			shown[i].Choices = []string{"deny"}
		case !r.Offer.Lasting || needsOther(r.Findings): // a grant would spare the next one its second person
			shown[i].Choices = []string{"deny", "once"}
		default:
			shown[i].Choices = []string{"deny", "once", "session", "always"}
		}
	}
	return shown, nil
}

// IsAwaited reports whether the agent is holding on for the answer.
func (r shownRequest) IsAwaited() bool { return time.Now().Before(r.Awaited) }

// Lines counts those of the command.
func (r shownRequest) Lines() int { return strings.Count(strings.TrimRight(r.Command, "\n"), "\n") + 1 }

type inboxView struct {
	Requests []shownRequest
	Window   window
}

func (s *Server) waiting(c *call) (view inboxView, err error) {
	if view.Window, err = c.window(); err != nil {
		return view, err
	}
	requests, total, err := s.inbox.Waiting(c.Context(), view.Window.Offset, view.Window.Limit)
	if err != nil {
		return view, err
	}
	view.Window = view.Window.of(c, total)
	view.Requests, err = s.show(c, requests...)
	return view, err
}

func (s *Server) inboxPage(c *call) error {
	view, err := s.waiting(c)
	if err != nil {
		return err
	}
	return render(s, c, "inbox", view)
}

func (s *Server) listRequests(c *call) error {
	view, err := s.waiting(c)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, view.Requests)
}
