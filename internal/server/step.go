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

// stepDiff is a step with some of its files.
type stepDiff struct {
	shownStep
	Diff   []patch.File `json:"diff"`
	window window
}

// diff masks secrets, since a cookie is enough to read it.
func (s *Server) diff(c *call) (d stepDiff, err error) {
	h, err := s.history(c, everyStep)
	if err != nil {
		return d, err
	}
	if d.shownStep, err = h.find(c.PathValue("id")); err != nil {
		return d, err
	}
	if d.window, err = c.window(); err != nil {
		return d, err
	}
	redactor, total := gate.New(h.config, gate.Session{Dir: cmp.Or(d.Dir, "/")}).Secrets().In(secrets.Source), 0
	d.Diff = []patch.File{}
	_, err = h.Diff(c.Context(), c.selection(&d.Step), func(f checkpoint.FileDiff) error {
		if total++; total > d.window.Offset && len(d.Diff) < d.window.Limit {
			file := patch.Of(f)
			file.Patch = redactor.Redact(patch.Masked(f, file.Patch))
			d.Diff = append(d.Diff, file)
		}
		return nil
	})
	d.window = d.window.of(c, total)
	return d, explained(http.StatusConflict, err)
}

func (s *Server) showStep(c *call) error {
	d, err := s.diff(c)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, d)
}

func (s *Server) stepPage(c *call) error {
	d, err := s.diff(c)
	if err != nil {
		return err
	}
	view, room := stepView{Step: d.shownStep, Path: c.query("path"), Window: d.window}, maxDiffLines
	if view.Path != "" {
		room *= 10
	}
	for _, file := range d.Diff {
		lines, omitted := markup.Diff(file.Patch, room)
		view.Files, room = append(view.Files, shownFile{file, lines, omitted}), room-len(lines)
	}
	return render(s, c, "step", view)
}
