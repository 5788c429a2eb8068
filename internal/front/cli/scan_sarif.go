package cli

import (
	"cmp"
	"path/filepath"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/scan/sarif"
)

// sarif names files from the top of the project, where code scanning looks for them.
func (s *scanner) sarif() *sarif.Log {
	dir := filepath.FromSlash(s.gate.Session.Dir)
	log := sarif.New("herma", Version(), cmp.Or(filepath.FromSlash(s.gate.Paths.Project), dir))
	for _, f := range s.Findings {
		problem := sarif.Problem{Rule: f.Rule, Title: cmp.Or(f.title, f.Rule), Message: f.Reason, File: f.File, Line: f.Line, Grave: f.Verdict == action.Block}
		if !filepath.IsAbs(f.File) {
			problem.File = filepath.Join(dir, f.File)
		}
		log.Add(problem)
	}
	for _, failure := range s.Errors {
		log.Fail(failure)
	}
	return log
}
