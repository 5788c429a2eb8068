package gate

import (
	"context"
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/preview"
)

// guardPolicies finds the changes to a policy folder that do not name it: of a folder above it, by a search, or by git.
func (a *analysis) guardPolicies(ctx context.Context) {
	policies := a.Case.Paths.Policies
	if len(policies) == 0 || a.report == nil || action.Strictest(a.Findings) == action.Block {
		return
	}
	for _, threat := range preview.Threats(ctx, a.report, a.Findings, policies, a.Session.Confined) {
		if threat.Whole && !slices.Contains(a.ownPolicies(), threat.Dir) {
			continue // another project, such as a scratch clone, may go as a whole
		}
		f := a.Finding("floor.own-policy", threat.How+" "+threat.Dir)
		f.Span, f.Targets, f.Patterns, f.Harm = threat.Span, []string{threat.Dir}, []string{threat.Dir}, action.Writes
		f.Safer = "Name the files, and leave .herma out. Or ask a person to do it."
		switch {
		case threat.InPassing && threat.ByGit && a.Session.Wrapped: // no answer can open the folder there
			f.Reason, f.Safer = "The folder is read-only here, so git would stop half-way.", "Ask a person to run it in a terminal of their own."
		case threat.InPassing: // such as a switch to an older branch
			f.Reason, f.Safer = "It holds the project's policy, so only a person can allow that.", ""
			f.Verdict, f.Consent, f.Traits = action.Ask, action.InPerson, f.Traits|action.NeverGranted|action.OpensProtected
		}
		if i := slices.IndexFunc(a.Findings, func(other action.Finding) bool { return other.Rule == f.Rule && other.Span == f.Span }); i < 0 {
			a.Findings = slices.Insert(a.Findings, 0, f)
		} else if f.Verdict < a.Findings[i].Verdict {
			a.Findings[i] = f
		}
	}
}

// ownPolicies returns the folders that hold where the session started.
func (g *Gate) ownPolicies() (dirs []string) {
	for _, found := range paths.FindPolicies(g.Session.Dir, g.Paths.Home, "") {
		dirs = append(dirs, found.Dir)
	}
	return dirs
}
