package server

import (
	"math"
	"net/http"
	"slices"

	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/keep"
)

// history is every project's steps, newest first.
type history struct {
	*checkpoint.Store
	config *config.Config
	steps  []checkpoint.Step
}

const everyStep = math.MaxInt

// history reads so many steps of each project.
func (s *Server) history(c *call, newest int) (*history, error) {
	cfg, err := s.Home.Config()
	if err != nil {
		return nil, err
	}
	h := &history{Store: keep.Open(cfg), config: cfg}
	h.steps, err = h.ListNewest(c.Context(), newest)
	return h, explained(http.StatusInternalServerError, err)
}

// shownStep is a step with the way back from its undo.
type shownStep struct {
	checkpoint.Step
	UndoneBy  string `json:"undone_by,omitempty"` // the step that took it back
	NewPrompt bool   `json:"-"`                   // it is the first in the list under its prompt
}

// More counts the paths that the sample leaves out.
func (s shownStep) More() int { return max(0, s.Added+s.Changed+s.Removed-len(s.Sample)) }

func (h *history) show(step checkpoint.Step) shownStep {
	shown := shownStep{Step: step}
	if i := slices.IndexFunc(h.steps, func(later checkpoint.Step) bool { return !later.Restored && slices.Contains(later.Reverts, step.ID) }); i >= 0 && step.Restored {
		shown.UndoneBy = h.steps[i].ID
	}
	return shown
}

func (h *history) find(id string) (shownStep, error) {
	if i := slices.IndexFunc(h.steps, func(step checkpoint.Step) bool { return step.ID == id }); i >= 0 {
		return h.show(h.steps[i]), nil
	}
	return shownStep{}, refuse(http.StatusNotFound, "There is no such step. Old ones are removed to make room.")
}

func (h *history) of(project string) []checkpoint.Step {
	return slices.DeleteFunc(slices.Clone(h.steps), func(step checkpoint.Step) bool { return step.Dir != project })
}

type timelineView struct {
	Project  string
	Projects []string // the latest to change first
	Steps    []shownStep
	Window   window
}

func (s *Server) timelinePage(c *call) error {
	w, err := c.window()
	if err != nil {
		return err
	}
	h, err := s.history(c, w.Offset+w.Limit+1) // the last shows that there is another page
	if err != nil {
		return err
	}
	view := timelineView{Project: c.query("project")}
	for _, step := range h.steps {
		if !slices.Contains(view.Projects, step.Dir) {
			view.Projects = append(view.Projects, step.Dir)
		}
	}
	if !c.URL.Query().Has("project") && len(view.Projects) > 0 {
		view.Project = view.Projects[0]
	}
	steps, prompt := h.of(view.Project), ""
	view.Window = w.of(c, len(steps))
	for _, step := range part(steps, w.Offset, w.Limit) {
		shown := h.show(step)
		shown.NewPrompt, prompt = step.Prompt != prompt, step.Prompt
		view.Steps = append(view.Steps, shown)
	}
	return render(s, c, "timeline", view)
}

func (s *Server) listSteps(c *call) error {
	w, err := c.window()
	if err != nil {
		return err
	}
	h, err := s.history(c, w.Offset+w.Limit)
	if err != nil {
		return err
	}
	if c.URL.Query().Has("project") {
		h.steps = h.of(c.query("project"))
	}
	return reply(c, http.StatusOK, part(h.steps, w.Offset, w.Limit))
}
