package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/team/wire"
)

type answerBody struct {
	Choice string `json:"choice"`
	Digest string `json:"digest"`
	Note   string `json:"note"`
}

func (s *Server) answer(c *call) error {
	body, err := decode[answerBody](c)
	if err != nil {
		return err
	}
	choice, known := wire.ParseChoice(body.Choice)
	switch {
	case !known:
		return refuse(http.StatusBadRequest, "The choice has to be once, session, always or deny.")
	case len(body.Note) > maxNote || strings.ContainsRune(body.Note, 0):
		return refuse(http.StatusBadRequest, "A note may have %d bytes, and no NUL.", maxNote)
	case choice != approval.Deny && body.Note != "":
		return refuse(http.StatusBadRequest, "A note reaches the agent only with a denial. Clear it to allow.")
	}
	request, err := s.answerable(c, &body)
	if err == nil { // what the answer stores must not be left half done by a closed tab
		err = s.inbox.Answer(context.WithoutCancel(c.Context()), &request.Request, approval.Answer{Choice: choice, By: c.person.Name, Reason: body.Note})
	}
	message := [...]string{"Denied.", "Allowed once.", "Allowed for this session.", "Allowed from now on."}[choice]
	if partly, is := errors.AsType[*partlyError](err); is {
		message = "Answered for this one time only: " + display.Plain(partly.Error()) + "."
	} else if errors.Is(err, db.ErrNotFound) {
		return refuse(http.StatusConflict, "This request has been answered elsewhere, or has expired.")
	} else if err != nil {
		return err
	}
	if choice != approval.Deny && !request.IsAwaited() {
		message += " Tell the agent to try again."
	}
	s.metrics.count(fmt.Sprintf(`herma_answers_total{choice=%q}`, choice), 1)
	return s.did(c, message, "answered", "request", request.ID, "choice", body.Choice)
}

// answerable returns the request if it is the one that was shown, and this person may so answer it.
func (s *Server) answerable(c *call, body *answerBody) (*shownRequest, error) {
	stored, err := s.inbox.Request(c.Context(), c.PathValue("id"))
	if err != nil {
		return nil, err
	}
	shown, err := s.show(c, stored)
	if err != nil {
		return nil, err
	}
	switch request := &shown[0]; {
	case body.Digest != request.Digest:
		return nil, refuse(http.StatusConflict, "The digest is not that of this request. Read it again.")
	case slices.Contains(request.Choices, body.Choice):
		return request, nil
	case request.NeedsOther:
		return nil, refuse(http.StatusForbidden, "The team's policy wants this approved by someone other than the machine's owner.")
	}
	return nil, refuse(http.StatusForbidden, "This can be allowed only once.")
}
