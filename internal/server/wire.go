package server

import (
	"errors"
	"net/http"
	"strings"
	"time"

	local "github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/team/wire"
)

func (s *Server) enrol(c *call) error {
	body, err := decode[wire.Enrol](c)
	if err != nil {
		return err
	} else if body.Name == "" {
		return refuse(http.StatusBadRequest, "A machine needs a name.")
	}
	enrolled, err := s.db.Enrol(c.Context(), c.bearer(), body.Name)
	if errors.Is(err, db.ErrNotFound) {
		return s.stranger(c, "This token has been used, has expired or has been revoked. The Machines page makes a new one.")
	} else if err != nil {
		return err
	}
	s.Log.Info("enrolled a machine", "machine", enrolled.ID, "owner", enrolled.Owner, "from", s.client(c.Request))
	return reply(c, http.StatusOK, enrolled)
}

func (s *Server) sync(c *call) error {
	status, err := decode[wire.Status](c)
	if err != nil {
		return err
	}
	synced, err := s.db.Sync(c.Context(), c.machine, status)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, synced)
}

func (s *Server) ask(c *call) error {
	body, err := decode[wire.Ask](c)
	if err != nil {
		return err
	} else if body.Key == "" {
		return refuse(http.StatusBadRequest, "A request needs a key.")
	}
	body.Request.Changes = ""
	var awaited time.Time
	if body.Seconds > 0 {
		awaited = time.Now().Add(time.Duration(min(body.Seconds, int(local.RequestLifetime.Seconds()))) * time.Second)
	}
	woken, cancel := s.db.Subscribe(db.RequestID(c.machine, body.Key)) // before the first look, so that no answer falls between
	defer cancel()
	for end := time.Now().Add(wire.MaxHold); ; {
		asked, err := s.db.Ask(c.Context(), c.machine, body.Key, &body.Request, awaited)
		switch {
		case errors.Is(err, db.ErrConflict):
			return refuse(http.StatusConflict, "This key is another request's.")
		case errors.Is(err, db.ErrFull):
			return refuse(http.StatusConflict, "%d requests of this machine are waiting already.", wire.MaxWaiting)
		case err != nil:
			return err
		case !body.Hold || asked.Answer != nil || asked.Withdrawn || !time.Now().Before(end) || !s.pause(c, woken, time.Until(end)):
			return reply(c, http.StatusOK, asked)
		}
	}
}

func (s *Server) withdraw(c *call) error {
	body, err := decode[wire.Withdraw](c)
	if err != nil {
		return err
	}
	asked, err := s.db.Withdraw(c.Context(), c.machine, body.Key)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, asked)
}

func (s *Server) takeRecords(c *call) error {
	const header, longestCursor = 64 << 10, 32 << 10
	data, err := c.body(wire.MaxBatchBytes + header)
	if err != nil {
		return err
	}
	batch, err := wire.DecodeBatch(data)
	if err != nil {
		return explained(http.StatusBadRequest, err)
	} else if len(batch.Next.Cursor) > longestCursor || strings.ContainsRune(batch.Next.Cursor, 0) {
		return refuse(http.StatusBadRequest, "A cursor may have %d bytes, and no NUL.", longestCursor)
	}
	shipped, err := s.db.Append(c.Context(), c.machine, batch)
	if errors.Is(err, db.ErrBadChain) {
		return explained(http.StatusBadRequest, err)
	} else if err != nil {
		return err
	}
	if shipped.Stored {
		s.metrics.count("herma_records_total", len(batch.Lines))
	}
	return reply(c, http.StatusOK, shipped)
}

func (s *Server) takeOutcomes(c *call) error {
	endings, err := decode[[]audit.Ending](c)
	if err != nil {
		return err
	} else if len(endings) > wire.MaxOutcomes {
		return refuse(http.StatusBadRequest, "A call may have %d outcomes.", wire.MaxOutcomes)
	}
	if err := s.db.AddOutcomes(c.Context(), c.machine, endings); err != nil {
		return err
	}
	return reply(c, http.StatusOK, struct{}{})
}

func (s *Server) leave(c *call) error {
	if err := s.db.Revoke(c.Context(), c.machine); err != nil {
		return err
	}
	s.Log.Info("a machine left", "machine", c.machine, "from", s.client(c.Request))
	return reply(c, http.StatusOK, struct{}{})
}
