package server

import (
	"net/http"
	"slices"
)

// Check is one of doctor's findings.
type Check struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// checks returns the problems first.
func (s *Server) checks(c *call) ([]Check, error) {
	checks, err := s.Home.Examine(c.Context())
	if len(checks) == 0 {
		return nil, explained(http.StatusInternalServerError, err)
	}
	order := []string{"problem", "note", "ok"}
	slices.SortStableFunc(checks, func(a, b Check) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	return checks, nil
}

// doctorPage shows at once, and fetches itself again with the findings, which take seconds.
func (s *Server) doctorPage(c *call) error {
	if c.query("run") == "" {
		return render[[]Check](s, c, "doctor", nil)
	}
	checks, err := s.checks(c)
	if err != nil {
		return err
	}
	return render(s, c, "doctor", checks)
}

func (s *Server) listChecks(c *call) error {
	checks, err := s.checks(c)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, checks)
}
