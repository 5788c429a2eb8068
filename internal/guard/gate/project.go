package gate

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/scan/content"
	"github.com/herma-guard/herma/internal/setting"
)

// Settle returns the settings with the policy of the session's project in effect.
func Settle(cfg *config.Config, session *Session) (*config.Config, error) {
	dirs := paths.FindPolicies(session.startDir(), cfg.Home.User, "")
	return inProjects(cfg, dirs, len(dirs))
}

// startDir is where the session started on this machine, or "".
func (s *Session) startDir() string {
	if s.Place != nil {
		return s.HostDir
	}
	return s.Dir
}

func inProjects(cfg *config.Config, dirs []setting.PolicyDir, near int) (*config.Config, error) {
	settled, err := cfg.InProjects(dirs, near)
	if fault, ok := errors.AsType[*config.Error](err); ok { // it may quote the file, and a model is told
		return nil, &config.Error{File: fault.File, Line: fault.Line, Cause: Screened(fault.Cause)}
	}
	return settled, err
}

// Screened returns a project's words, or a notice in their place if the scan for injection objects to them.
func Screened(text string) string {
	if hits := content.Scan(text); len(hits) > 0 {
		return content.Notice("the project's text", hits)
	}
	return text
}

// screen keeps what a repository has written into a finding from steering a model. The finding itself stands.
func (g *Gate) screen(findings []action.Finding) {
	for i := range findings {
		f := &findings[i]
		if !slices.ContainsFunc(g.Config.Projects, func(p *config.Project) bool { return strings.HasPrefix(f.Source, p.Dir+"/") }) {
			continue
		}
		// Each is scanned alone, and all as the one text that they are read as.
		words := []string{f.Title, f.Detail, f.Reason, f.Safer}
		if hits := content.Scan(strings.Join(append(words, strings.Join(words, " ")), "\n")); len(hits) > 0 {
			f.Title, f.Detail = "A rule of this project", "it matches "+f.Source
			f.Reason, f.Safer = content.Notice("Its text", hits), ""
		}
	}
}

// policiesReached returns the policy folders, besides the session's, of the places that a call works in.
func (g *Gate) policiesReached(call *action.Call) (further []setting.PolicyDir) {
	if g.Session.Place != nil {
		return nil
	}
	seen := map[string]bool{}
	visit := func(dir string) {
		if dir = word.FixedPart(dir); seen[dir] || word.Within(g.Session.Dir, dir) {
			return
		}
		seen[dir] = true
		for _, found := range paths.FindPolicies(dir, g.Paths.Home, g.Session.Dir) {
			if !slices.Contains(further, found) && !slices.ContainsFunc(g.Config.Projects, func(p *config.Project) bool { return p.PolicyDir == found }) {
				further = append(further, found)
			}
		}
	}
	for _, a := range call.Actions {
		switch dir := cmp.Or(a.Dir, g.Session.Dir); a.Kind {
		case action.Write, action.Delete, action.Read:
			visit(path.Dir(g.Paths.Resolve(g.Abs(dir, a.Text), true)))
		case action.Search:
			visit(g.Abs(dir, a.Text))
		}
	}
	for _, report := range call.Reports {
		for _, c := range report.Calls {
			if c.Place == programs.Here {
				visit(workDir(c))
			}
		}
		for i := range report.Effects {
			if e := &report.Effects[i]; e.Place == programs.Here && (e.Kind.Changes() || e.Kind == programs.Read) {
				visit(path.Dir(e.Real))
			}
		}
	}
	return further
}

// under returns the gate with further policies, which can only tighten.
func (g *Gate) under(further []setting.PolicyDir) *Gate {
	var dirs []setting.PolicyDir
	for _, p := range g.Config.Projects {
		dirs = append(dirs, p.PolicyDir)
	}
	cfg, err := inProjects(g.Config, append(dirs, further...), len(dirs))
	return newGate(cmp.Or(cfg, g.Config), g.Session, err)
}
