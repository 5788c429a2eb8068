package server

import "net/http"

// Grant is an answer that is still in force.
type Grant struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"` // allowlist, always, session or denial
	Rule    string `json:"rule"`
	Covers  string `json:"covers"`
	Session string `json:"session,omitempty"`
}

func (s *Server) grantsPage(c *call) error {
	grants, err := s.Home.Grants()
	if err != nil {
		return explained(http.StatusInternalServerError, err)
	}
	return render(s, c, "grants", grants)
}

func (s *Server) listGrants(c *call) error {
	grants, err := s.Home.Grants()
	if err != nil {
		return explained(http.StatusInternalServerError, err)
	}
	return reply(c, http.StatusOK, grants)
}

func (s *Server) revokeGrant(c *call) error {
	if err := s.Home.Revoke(c.PathValue("id")); err != nil {
		return explained(http.StatusConflict, err)
	}
	return s.did(c, "Revoked.", "revoked a grant", "grant", c.PathValue("id"))
}
