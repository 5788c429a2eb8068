package server

import (
	"cmp"
	"net/http"
	"path"

	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/checkpoint/patch"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/server/markup"
)

type stepView struct {
	Step   shownStep
	Path   string // the only one that is shown, or ""
	Files  []shownFile
	Window window
}

type shownFile struct {
	patch.File
	Lines   []markup.Line
	Omitted int
}

// selection is a step, or the one of its paths that the call names.
func (c *call) selection(step *checkpoint.Step) checkpoint.Selection {
	which := checkpoint.Selection{Project: step.Dir, ID: step.ID}
	if name := c.query("path"); path.IsAbs(name) {
		which.Paths = []string{path.Clean(name)}
	} else if name != "" {
		which.Paths = []string{path.Join(step.Dir, name)}
	}
	return which
}

// stepPage masks secrets, since a cookie is enough to read it.
func (s *Server) stepPage(c *call) error {
	h, err := s.history(c)
	if err != nil {
		return err
	}
	view := stepView{Path: c.query("path")}
	if view.Step, err = h.find(c.PathValue("id")); err != nil {
		return err
	}
	cfg, err := s.Home.Config()
	if err != nil {
		return err
	}
	if view.Window, err = c.window(); err != nil {
		return err
	}
	redactor, total, room := gate.New(cfg, gate.Session{Dir: cmp.Or(view.Step.Dir, "/")}).Secrets().In(secrets.Source), 0, maxDiffLines
	if view.Path != "" {
		room *= 10
	}
	_, err = h.Diff(c.Context(), c.selection(&view.Step.Step), func(f checkpoint.FileDiff) error {
		if total++; total > view.Window.Offset && len(view.Files) < view.Window.Limit {
			file := shownFile{File: patch.Of(f)}
			file.Lines, file.Omitted = markup.Diff(redactor.Redact(patch.Masked(f, file.Patch)), room)
			view.Files, room = append(view.Files, file), room-len(file.Lines)
		}
		return nil
	})
	if err != nil {
		return explained(http.StatusConflict, err)
	}
	view.Window = view.Window.of(c, total)
	return render(s, c, "step", view)
}
