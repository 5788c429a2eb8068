package policy

import (
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
)

// Recoverable reports whether all that is wrong with some findings is a loss on the session's own ground.
func Recoverable(findings []action.Finding, policy *paths.Policy) bool {
	return !slices.ContainsFunc(findings, func(f action.Finding) bool { return !isRecoverable(&f, policy) })
}

// isRecoverable goes by where a loss is aimed. The checkpoint says whether it provably stays there.
func isRecoverable(f *action.Finding, policy *paths.Policy) bool {
	if !f.Traits.Has(action.Recoverable) || len(f.Losses) == 0 {
		return false
	}
	first := &f.Losses[0]
	if f.Harm == "" { // refs
		return first.Kind == action.Git
	}
	// These name the project's folder, but leave it and its history standing.
	sparesRoot := first.Kind == action.Git || f.Narrowed && first.Kind != action.Sync
	return !slices.ContainsFunc(f.Patterns, func(path string) bool {
		return !policy.InProject(path) && !policy.InTemp(path) && (!sparesRoot || !policy.IsProject(path))
	})
}
