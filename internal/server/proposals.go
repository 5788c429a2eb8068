package server

import (
	"time"

	"github.com/herma-guard/herma/internal/approval/suggest"
	"github.com/herma-guard/herma/internal/server/db"
)

// proposalsPage judges old commands again, which takes a while, so the activity page fetches it afterwards.
func (s *Server) proposalsPage(c *call) error {
	const latest, leastCount, most = 500, 2, 5
	cfg, err := s.settings(c.Context())
	if err != nil {
		return err
	}
	tally := suggest.NewTally(cfg)
	var records []db.Record
	if s.Home != nil { // the log itself also knows which of an agent's own prompts were approved
		err = tally.AddLog(cfg.AuditLog(), time.Now().Add(-s.Retention))
	} else {
		records, _, err = s.db.Search(c.Context(), db.Query{Class: db.Asked, Limit: latest})
	}
	if err != nil {
		return err
	}
	for i := range records {
		tally.AddEntry(&records[i].Entry)
	}
	return render(s, c, "proposals", tally.Proposals(leastCount, most))
}
