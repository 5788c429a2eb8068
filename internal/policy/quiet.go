package policy

import (
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Recoverable reports whether all that is wrong with some findings is a loss on the session's own ground.
func Recoverable(findings []action.Finding, policy *paths.Policy) bool {
	return !slices.ContainsFunc(findings, func(f action.Finding) bool { return !isRecoverable(&f, policy) })
}

func isRecoverable(f *action.Finding, policy *paths.Policy) bool {
	if !f.Traits.Has(action.Recoverable) || len(f.Losses) == 0 || f.Consent != action.ByTarget ||
		slices.ContainsFunc(f.Losses, func(loss action.Loss) bool { return loss.Unsure }) {
		return false
	}
	first := &f.Losses[0]
	if f.Harm == "" { // refs, of the repository that git finds from its folder
		return first.Kind == action.Git && word.Within(first.Dir, policy.Project) && first.Argv[0].Text[0] != '-'
	}
	// These name the project's folder, but leave it and its history standing.
	sparesRoot := first.Kind == action.Git || f.Narrowed && first.Kind != action.Sync
	return !slices.ContainsFunc(f.Patterns, func(path string) bool {
		return !policy.InProject(path) && !policy.InTemp(path) && (!sparesRoot || !policy.IsProject(path))
	})
}
