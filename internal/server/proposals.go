package server

import (
	"errors"
	"net/http"
	"slices"

	"github.com/herma-guard/herma/internal/approval/suggest"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/server/db"
)

// proposals judges the latest questions again, which takes a while, so the activity page fetches them afterwards.
func (s *Server) proposals(c *call) ([]suggest.Proposal, error) {
	const latest, leastCount, most = 500, 2, 5
	cfg, err := s.settings(c.Context())
	if err = errors.Join(err, s.index.catchUp(c.Context())); err != nil {
		return nil, err
	}
	records, _, err := s.db.Search(c.Context(), db.Query{Class: db.Asked, Limit: latest})
	tally := suggest.NewTally(cfg)
	for i := range records {
		tally.AddEntry(&records[i].Entry)
	}
	return tally.Proposals(leastCount, most), err
}

func (s *Server) proposalsPage(c *call) error {
	proposals, err := s.proposals(c)
	if err != nil {
		return err
	}
	return render(s, c, "proposals", proposals)
}

func (s *Server) listProposals(c *call) error {
	proposals, err := s.proposals(c)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, proposals)
}

type proposalBody struct {
	Pattern string `json:"pattern"`
}

// applyProposal takes no entry but one that is proposed, and so destroys nothing.
func (s *Server) applyProposal(c *call) error {
	body, err := decode[proposalBody](c)
	if err != nil {
		return err
	}
	proposals, err := s.proposals(c)
	if err != nil {
		return err
	} else if !slices.ContainsFunc(proposals, func(p suggest.Proposal) bool { return p.Pattern == body.Pattern }) {
		return refuse(http.StatusConflict, "That is not among the proposals. Load them again.")
	}
	cfg, err := s.Home.Config()
	if err == nil {
		err = config.AddAllowed(cfg.Home, body.Pattern)
	}
	if err != nil {
		return explained(http.StatusConflict, err)
	}
	return s.did(c, "It no longer asks, in any project. Policy lists it, to revoke.", "applied a proposal", "pattern", body.Pattern)
}
