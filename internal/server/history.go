package server

import (
	"net/http"

	"github.com/aymanbagabas/go-udiff"

	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/server/markup"
)

type historyView struct {
	Versions []shownVersion
	Window   window
}

type shownVersion struct {
	db.Policy
	Lines   []markup.Line
	Omitted int
}

func (s *Server) historyPage(c *call) error {
	w, err := c.window()
	if err != nil {
		return err
	}
	policies, err := s.db.Policies(c.Context(), w.Offset, w.Limit+1)
	if err != nil {
		return err
	}
	view := historyView{Window: w.of(c, w.Offset+len(policies))}
	policies = append(policies, db.Policy{})
	for i := range min(w.Limit, len(policies)-1) {
		version := shownVersion{Policy: policies[i]}
		version.Lines, version.Omitted = markup.Diff(udiff.Unified("a", "b", policies[i+1].Text, policies[i].Text), maxDiffLines/10)
		view.Versions = append(view.Versions, version)
	}
	return render(s, c, "history", view)
}

func (s *Server) listPolicies(c *call) error {
	w, err := c.window()
	if err != nil {
		return err
	}
	policies, err := s.db.Policies(c.Context(), w.Offset, w.Limit)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, policies)
}
