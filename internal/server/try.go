package server

import (
	"cmp"
	"net/http"
	"path"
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

// tryPage only decides, as herma check does. For a team it looks at no disk.
func (s *Server) tryPage(c *call) error {
	cfg, err := s.settings(c.Context())
	if err != nil {
		return err
	}
	who := gate.Session{Via: "check", Dir: anyHome.User + "/project", Place: &gate.Place{Home: anyHome.User}}
	if s.Home != nil {
		who.Dir, who.Place = filepath.ToSlash(cfg.Home.ExpandUser(cmp.Or(c.query("dir"), s.Home.Dir))), nil
	}
	if !path.IsAbs(who.Dir) && !filepath.IsAbs(who.Dir) || strings.ContainsRune(who.Dir, 0) {
		return refuse(http.StatusBadRequest, "The folder has to be an absolute path.")
	}
	who.Dir = path.Clean(who.Dir)
	view := tryView{Command: strings.ReplaceAll(c.query("command"), "\r\n", "\n"), Dir: who.Dir}
	if view.Command != "" {
		judge := gate.New(cfg, who)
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
