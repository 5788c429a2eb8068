package server

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/guard/gate"
)

type rulesView struct {
	Search string
	Rules  []shownRule
}

type shownRule struct {
	ID, Verdict, Title, Reason, Safer string
	Examples                          []string
}

func (s *Server) rulesPage(c *call) error {
	view := rulesView{Search: c.query("q")}
	for _, r := range gate.Rules() {
		if text := r.ID + " " + r.Title + " " + strings.Join(r.Hit, " "); strings.Contains(strings.ToLower(text), strings.ToLower(view.Search)) {
			view.Rules = append(view.Rules, shownRule{r.ID, r.Verdict().String(), r.Title, r.Reason, r.Safer, part(r.Hit, 0, 3)})
		}
	}
	slices.SortFunc(view.Rules, func(a, b shownRule) int { return strings.Compare(a.ID, b.ID) })
	return render(s, c, "rules", view)
}
