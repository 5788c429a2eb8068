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
		all = append(all, policy.Imposed{Whose: l.String(), Deny: l.List("approvals.deny"), Ask: l.List("approvals.ask"),
			Source: func(list policy.List, i int) string { return l.Source(string(list), i) }})
	}
	return all
}

// attribute says which setting a finding comes from, and whose policy that is, if not the user's. Only a person can then allow it, each time.
func (g *Gate) attribute(findings []action.Finding) {
	for i := range findings {
		f := &findings[i]
		if g.mayBeProtected(f) {
			g.attributeProtected(f)
		} else if f.Harm == action.Reads && f.Verdict == action.Block {
			g.credit(f, "security.never_read", g.Config.Security.NeverRead, func(pattern string) bool {
				return slices.ContainsFunc(f.Patterns, paths.New(paths.Options{Home: g.Paths.Home, Project: g.Paths.Project, Remote: g.Paths.Remote, NeverRead: []string{pattern}}).IsNeverRead)
			})
		}
	}
}

func (g *Gate) credit(f *action.Finding, key string, entries []string, matches func(string) bool) {
	if i := slices.IndexFunc(entries, matches); i >= 0 && f.Source == "" {
		f.Source = g.Config.OriginOfEntry(key, i).Source
	}
}

func (g *Gate) mayBeProtected(f *action.Finding) bool {
	return f.Harm != "" && f.Harm != action.Reads && (f.Verdict == action.Block || f.Traits.Has(action.OpensProtected))
}

func (g *Gate) attributeProtected(f *action.Finding) {
	protects := func(protected string) bool {
		own := paths.New(paths.Options{Home: g.Paths.Home, Remote: g.Paths.Remote, Protected: []string{protected}})
		return slices.ContainsFunc(f.Patterns, func(target string) bool {
			return word.Within(target, protected) || own.Classify(target) == paths.UserProtected || own.Holds(target) == paths.UserProtected
		})
	}
	g.credit(f, "security.protected_paths", g.Config.Security.ProtectedPaths, protects)
	if f.Source != "" && f.Verdict == action.Ask && slices.ContainsFunc(f.Patterns, func(name string) bool { return g.Paths.Is(name, paths.Instructions) }) {
		f.Consent = action.InPerson // as it is without the protection
	}
	for _, l := range g.Config.Layers {
		if slices.ContainsFunc(g.Config.ProtectedPaths(l), protects) {
			f.Detail, f.Consent = f.Detail+", under "+l.String(), action.InPerson
		}
	}
}

// blocker names the layer whose blocklist a refusal quotes, ready to follow it, or returns "".
func (g *Gate) blocker(detail string) string {
	for _, l := range slices.Backward(g.Config.Layers) {
		entries := slices.Concat(l.List("security.website_blocklist.domains"), l.List("security.website_blocklist.shared_files"))
		if slices.ContainsFunc(entries, func(entry string) bool {
			return quotesRule(detail, entry) || strings.HasSuffix(detail, " from "+entry)
		}) {
			return ", under " + l.String()
		}
	}
	return ""
}

func quotesRule(detail, entry string) bool {
	return strings.Contains(detail, "rule '"+strings.ToLower(entry)+"'")
}
