package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// grantFor names what allows a finding and where that is written, or returns "".
func (c *Case) grantFor(f *action.Finding) (by, at string) {
	if f.Traits.Has(action.NeverGranted) {
		return "", "" // it asks only because of where it stands, and then every time
	}
	if i := c.allowlistEntry(f); i >= 0 {
		return string(Allows) + ": " + c.Allowlist[i], c.origin(Allows, i).Source
	}
	if i := slices.IndexFunc(c.Grants, func(g Grant) bool { return g.Rule == f.Rule && g.isForRule() && f.Ground.In(g.Project) }); i >= 0 && c.mayGrantRule(f, c.Paths) {
		return string(Grants), c.origin(Grants, i).Source
	}
	if f.Consent <= action.Once {
		return "", ""
	}
	granted, targets := map[string]bool{}, grantTargets(f)
	for i, grant := range c.Grants {
		if grant.Rule != f.Rule || grant.Project != "" && !f.Ground.In(grant.Project) {
			continue
		}
		for _, target := range grant.Targets {
			granted[target] = true
		}
		if coversAll(granted, targets) {
			return string(Grants), c.origin(Grants, i).Source
		}
	}
	return c.sessionGrant(f, granted), ""
}

// mayBeListed reports whether a finding can be allowed without naming its targets.
func (s *Settings) mayBeListed(f *action.Finding) bool {
	return !f.Traits.Has(action.Insistent) && (!s.AsksAboutLosses || f.Consent > action.ByTarget)
}

// mayGrantRule reports whether a project's grant of the whole rule would cover a finding. Another host is no part of a project.
func (s *Settings) mayGrantRule(f *action.Finding, policy *paths.Policy) bool {
	return !s.AllowlistIsManaged && !f.Remote && s.mayBeListed(f) && staysHome(f, policy)
}

func (g Grant) isForRule() bool { return g.Project != "" && len(g.Targets) == 0 }

// staysHome reports whether a finding destroys no file beyond the session's project and the temporary folders.
func staysHome(f *action.Finding, policy *paths.Policy) bool {
	switch {
	case f.Consent > action.ByTarget:
		return true
	case f.Harm == "": // with these traits, it is a file on another machine
		return len(f.Losses) > 0 || !f.Traits.Has(action.Recoverable|action.OpensOutside|action.OpensProtected)
	}
	return !slices.ContainsFunc(f.Patterns, func(path string) bool {
		return word.HasHole(path) || !policy.InProject(path) && !policy.IsProject(path) && !policy.InTemp(path)
	})
}

// allowlistEntry returns the place of the entry that covers a finding, or -1. A project's holds only there.
func (c *Case) allowlistEntry(f *action.Finding) int {
	if len(c.Allowlist) == 0 || !c.mayBeListed(f) {
		return -1
	}
	command := c.Command.statementOf(f)
	for i, entry := range c.Allowlist {
		if entry != f.Rule && !slices.Contains(f.Classes, entry) && !coversCommand(entry, command) {
			continue
		}
		if project := c.origin(Allows, i).Project; project == "" || word.Within(f.Ground.Dir, project) && (slices.Contains(command, entry) || staysHome(f, c.Paths)) {
			return i
		}
	}
	return -1
}

func (c *Case) sessionGrant(f *action.Finding, granted map[string]bool) string {
	for _, grant := range c.Memory.Grants {
		if grant.Rule != f.Rule {
			continue
		}
		if grant.Target == "" && (grant.Within == "" || grant.Within == c.Paths.Project && InProject(f, c.Paths)) {
			return "session"
		}
		granted[grant.Target] = true
	}
	if coversAll(granted, grantTargets(f)) {
		return "session"
	}
	return ""
}

func coversAll(granted map[string]bool, targets []string) bool {
	return len(targets) > 0 && !slices.ContainsFunc(targets, func(target string) bool { return !granted[target] })
}

// InProject reports whether a finding harms only what is inside the project.
func InProject(f *action.Finding, policy *paths.Policy) bool {
	return f.Harm != "" && len(f.Patterns) > 0 &&
		!slices.ContainsFunc(f.Patterns, func(path string) bool { return word.HasHole(path) || !policy.InProject(path) })
}

// grantTargets spells out what a grant has to name to cover a finding.
func grantTargets(f *action.Finding) []string {
	targets := slices.Clone(f.Targets)
	for i, pattern := range f.Patterns {
		if f.Harm != "" && !word.HasGlob(pattern) { // a file named * is not the pattern *
			targets[i] = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, `\`, `\\`).Replace(targets[i])
		}
	}
	for _, loss := range f.Losses {
		if loss.Argv != nil { // the same folder under another filter is another loss
			how := map[action.LossKind]string{action.Find: "find ", action.Sync: "rsync ", action.Git: "git "}[loss.Kind]
			targets = append(targets, how+cmp.Or(loss.Shown, word.Show(word.Join(loss.Argv, " ").Text)))
		}
	}
	if len(targets) == 0 {
		return []string{f.Detail}
	}
	return targets
}
