package gate

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/policy"
)

// imposed returns the lists of those whom the user cannot overrule, the strongest first.
func imposed(cfg *config.Config) (all []policy.Imposed) {
	for _, l := range slices.Backward(cfg.Layers) {
		all = append(all, policy.Imposed{Whose: l.String(), Deny: l.List("approvals.deny"), Ask: l.List("approvals.ask")})
	}
	return all
}

// attribute says whose policy a finding comes from, if not the user's. Only a person can then allow it, each time.
func (g *Gate) attribute(findings []action.Finding) {
	for _, l := range g.Config.Layers {
		for i := range findings {
			if f := &findings[i]; g.protects(l, f) {
				f.Detail, f.Consent = f.Detail+", under "+l.String(), action.InPerson
			}
		}
	}
}

func (g *Gate) protects(l *config.Layer, f *action.Finding) bool {
	if f.Harm == "" || f.Harm == action.Reads || f.Verdict != action.Block && !f.Traits.Has(action.OpensProtected) {
		return false
	}
	return slices.ContainsFunc(g.Config.ProtectedPaths(l), func(protected string) bool {
		own := paths.New(paths.Options{Home: g.Paths.Home, Remote: g.Paths.Remote, Protected: []string{protected}})
		return slices.ContainsFunc(f.Patterns, func(target string) bool {
			return word.Within(target, protected) || own.Classify(target) == paths.UserProtected || own.Holds(target) == paths.UserProtected
		})
	})
}

// blocker names the layer whose blocklist a refusal quotes, ready to follow it, or returns "".
func (g *Gate) blocker(detail string) string {
	for _, l := range slices.Backward(g.Config.Layers) {
		entries := slices.Concat(l.List("security.website_blocklist.domains"), l.List("security.website_blocklist.shared_files"))
		if slices.ContainsFunc(entries, func(entry string) bool {
			return strings.Contains(detail, "rule '"+strings.ToLower(entry)+"'") || strings.HasSuffix(detail, " from "+entry)
		}) {
			return ", under " + l.String()
		}
	}
	return ""
}
