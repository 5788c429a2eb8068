package server

import (
	"net/http"
	"slices"
	"strings"
)

type rulesView struct {
	Search string
	Rules  []shownRule
}

type shownRule struct {
	ID, Verdict, Title, Reason, Safer, Source string
	Examples                                  []string
}

func (s *Server) rulesPage(c *call) error {
	judge, err := s.gate(c)
	if err != nil {
		return err
	}
	all, err := judge.AllRules()
	if err != nil {
		return explained(http.StatusConflict, err)
	}
	view := rulesView{Search: c.query("q")}
	for _, r := range all {
		if text := r.ID + " " + r.Title + " " + strings.Join(r.Hit, " "); strings.Contains(strings.ToLower(text), strings.ToLower(view.Search)) {
			view.Rules = append(view.Rules, shownRule{r.ID, r.Verdict().String(), r.Title, r.Reason, r.Safer, r.Source, part(r.Hit, 0, 3)})
		}
	}
	slices.SortFunc(view.Rules, func(a, b shownRule) int { return strings.Compare(a.ID, b.ID) })
	return render(s, c, "rules", view)
}
