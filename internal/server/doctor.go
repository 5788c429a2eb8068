package server

import (
	"net/http"
	"slices"
)

// Check is one of doctor's findings.
type Check struct{ ID, Status, Detail, Fix string }

// doctorPage shows at once, and fetches itself again with the findings, which take seconds.
func (s *Server) doctorPage(c *call) error {
	if c.query("run") == "" {
		return render[[]Check](s, c, "doctor", nil)
	}
	checks, err := s.Home.Examine(c.Context())
	if len(checks) == 0 {
		return explained(http.StatusInternalServerError, err)
	}
	order := []string{"problem", "note", "ok"}
	slices.SortStableFunc(checks, func(a, b Check) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	return render(s, c, "doctor", checks)
}
