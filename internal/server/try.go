package server

import (
	"cmp"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/policy"
)

type tryView struct {
	Command, Dir string
	Decision     *policy.Decision
}

// gate judges in the folder that the call names, or else the server's own. For a team it looks at no disk.
func (s *Server) gate(c *call) (*gate.Gate, error) {
	cfg, err := s.settings(c.Context())
	if err != nil {
		return nil, err
	} else if s.Home == nil {
		return gate.New(cfg, gate.Session{Dir: anyHome.User + "/project", Place: &gate.Place{Home: anyHome.User}}), nil
	}
	dir := cfg.Home.ExpandUser(cmp.Or(c.query("dir"), s.Home.Dir))
	if !filepath.IsAbs(dir) || strings.ContainsRune(dir, 0) {
		return nil, refuse(http.StatusBadRequest, "The folder has to be an absolute path.")
	}
	return gate.New(cfg, gate.Session{Dir: filepath.ToSlash(filepath.Clean(dir))}), nil
}

// tryPage only decides, as herma check does.
func (s *Server) tryPage(c *call) error {
	judge, err := s.gate(c)
	if err != nil {
		return err
	}
	view := tryView{Command: strings.ReplaceAll(c.query("command"), "\r\n", "\n"), Dir: judge.Session.Dir}
	if view.Command != "" {
		decision, err := judge.Decide(c.Context(), action.Command(view.Command), nil)
		if err != nil {
			return explained(http.StatusConflict, err)
		}
		for i := range decision.Findings { // one may quote a script
			decision.Findings[i].Detail = judge.Secrets().Redact(decision.Findings[i].Detail)
		}
		view.Decision = &decision
	}
	return render(s, c, "try", view)
}
