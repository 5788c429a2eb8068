package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/preview"
)

// undoPlan is what taking a step back would do. To redo is to take back an undo.
type undoPlan struct {
	*checkpoint.Result
	Digest string `json:"digest"` // which the undo has to name

	Target shownStep `json:"-"`
	Path   string    `json:"-"`
	run    func(context.Context, checkpoint.Options) (*checkpoint.Result, error)
}

// Verb is Undo or Redo.
func (p *undoPlan) Verb() string {
	if p.Target.Kind == checkpoint.KindUndo {
		return "Redo"
	}
	return "Undo"
}

// Short names paths within the project, and only the first few of many.
func (p *undoPlan) Short(paths []string) (names []string) {
	const most = 200
	for _, name := range part(paths, 0, most) {
		if p.Target.Dir != "" {
			name = strings.TrimPrefix(name, p.Target.Dir+"/")
		}
		names = append(names, name)
	}
	if len(paths) > most {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return names
}

func (s *Server) planUndo(c *call) (*undoPlan, error) {
	h, err := s.history(c, everyStep)
	if err != nil {
		return nil, err
	}
	p := &undoPlan{Path: c.query("path")}
	if p.Target, err = h.find(c.PathValue("id")); err != nil {
		return nil, err
	}
	steps := h.of(p.Target.Dir)
	lastUndo := slices.IndexFunc(steps, func(step checkpoint.Step) bool { return step.Kind == checkpoint.KindUndo && !step.Restored })
	p.run = func(ctx context.Context, options checkpoint.Options) (*checkpoint.Result, error) {
		if p.Path == "" && lastUndo >= 0 && steps[lastUndo].ID == p.Target.ID {
			return h.Redo(ctx, p.Target.Dir, options)
		}
		return h.Undo(ctx, c.selection(&p.Target.Step), options)
	}
	if p.Result, err = p.run(c.Context(), checkpoint.Options{DryRun: true}); err != nil {
		return nil, explained(http.StatusConflict, err)
	}
	p.Digest = digestOf(checkpoint.Result{Restored: p.Restored, Removed: p.Removed, Conflicts: p.Conflicts, Held: p.Held, Stopped: p.Stopped})
	return p, nil
}

func (s *Server) undoPage(c *call) error {
	plan, err := s.planUndo(c)
	if err != nil {
		return err
	}
	return render(s, c, "undo", plan)
}

func (s *Server) showUndo(c *call) error {
	plan, err := s.planUndo(c)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, plan)
}

type undoBody struct {
	Digest string `json:"digest"`
	Force  bool   `json:"force"`
}

func (s *Server) undo(c *call) error {
	body, err := decode[undoBody](c)
	if err != nil {
		return err
	}
	plan, err := s.planUndo(c)
	if err != nil {
		return err
	} else if plan.Digest != body.Digest {
		return refuse(http.StatusConflict, "The files have changed since this was shown, so nothing was done. Load it again.")
	}
	result, err := plan.run(context.WithoutCancel(c.Context()), checkpoint.Options{Force: body.Force})
	if err != nil {
		return explained(http.StatusConflict, err)
	}
	message := "Restored " + preview.Count(result.Files, "file") + " and removed " + preview.Count(len(result.Removed), "path") + "."
	if left := len(result.Conflicts) + len(result.Held); left > 0 {
		message += " Left " + preview.Count(left, "path") + " with later work."
	}
	for _, failure := range part(result.Failures, 0, 3) {
		message += " Could not restore " + failure.Name + ": " + failure.Reason + "."
	}
	s.Log.Info("took a step back", "step", plan.Target.ID, "whole", result.Whole(), "person", c.person.Name)
	return reply(c, http.StatusOK, struct {
		*checkpoint.Result
		done
	}{result, done{message}})
}
