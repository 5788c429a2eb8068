package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// grantFor names what allows a finding and where that is written, or returns "".
func (c *Case) grantFor(f *action.Finding) (by, at string) {
	if f.Traits.Has(action.NeverGranted) {
		return "", "" // it asks only because of where it stands, and then every time
	}
	if i := c.allowlistEntry(f); i >= 0 {
		return string(Allows) + ": " + c.Allowlist[i], c.origin(Allows, i).Source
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
		if coversAll(granted, targets) || grant.Project != "" && len(grant.Targets) == 0 && c.mayBeListed(f) && c.staysHome(f) {
			return string(Grants), c.origin(Grants, i).Source
		}
	}
	return c.sessionGrant(f, granted), ""
}

// mayBeListed reports whether a finding can be allowed without naming its targets.
func (c *Case) mayBeListed(f *action.Finding) bool {
	return !f.Traits.Has(action.Insistent) && (!c.AsksAboutLosses || f.Consent > action.ByTarget)
}

// staysHome reports whether a finding destroys no file beyond the session's project and the temporary folders.
func (c *Case) staysHome(f *action.Finding) bool {
	return f.Consent > action.ByTarget || f.Harm == "" || !slices.ContainsFunc(f.Patterns, func(path string) bool {
		return word.HasHole(path) || !c.Paths.InProject(path) && !c.Paths.IsProject(path) && !c.Paths.InTemp(path)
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
		if project := c.origin(Allows, i).Project; project == "" || word.Within(f.Ground.Dir, project) && (entry == command || c.staysHome(f)) {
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

// Offer is what each lasting answer to a request would store.
type Offer struct {
	// Lasting is false if only this one run can be allowed.
	Lasting  bool              `json:"lasting"`
	Session  []sessions.Grant  `json:"session,omitempty"`
	Grants   []Grant           `json:"grants,omitempty"`   // for always
	Classes  []string          `json:"classes,omitempty"`  // for always
	Fleeting []sessions.Grant  `json:"fleeting,omitempty"` // for always, which these cannot be
	Denials  []sessions.Denial `json:"denials,omitempty"`

	// What session and always cover, in words.
	SessionCovers []string `json:"session_covers,omitempty"`
	AlwaysCovers  []string `json:"always_covers,omitempty"`
}

// MakeOffer works out what a person's answer to some findings would come to.
func MakeOffer(findings []action.Finding, policy *paths.Policy, settings *Settings) Offer {
	offer := Offer{Lasting: true}
	for i := range findings {
		f := &findings[i]
		offer.Denials = append(offer.Denials, denialsOf(f)...)
		offer.Lasting = offer.Lasting && f.Consent > action.Once && !f.Traits.Has(action.Unreadable)
		offer.add(f, policy, settings)
	}
	if !offer.Lasting {
		return Offer{Denials: offer.Denials}
	}
	return offer
}

func (o *Offer) add(f *action.Finding, policy *paths.Policy, settings *Settings) {
	note := func(list *[]string, text string) {
		if !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	if f.Consent == action.ForSession {
		o.Session, o.Fleeting = append(o.Session, sessions.Grant{Rule: f.Rule}), append(o.Fleeting, sessions.Grant{Rule: f.Rule})
		note(&o.SessionCovers, "any "+f.Rule)
		note(&o.AlwaysCovers, "any "+f.Rule+", but only in this session")
		return
	}
	asHermes := settings.ClassScope && !f.Traits.Has(action.Insistent)
	grant, covers := Grant{Rule: f.Rule, Project: f.Ground.Project}, "any "+f.Rule
	if f.Consent == action.ByTarget && !asHermes {
		grant.Targets, covers = grantTargets(f), exactly(f)
	}
	forSession, sessionCovers := sessionGrants(f, grant.Targets, covers, policy)
	o.Session = append(o.Session, forSession...)
	note(&o.SessionCovers, sessionCovers)
	switch {
	case asHermes, grant.Targets == nil && f.Ground.Dir == "":
		note(&o.Classes, cmp.Or(slices.Concat(f.Classes, []string{f.Rule})...))
		covers += ", in every project"
	case word.HasHole(f.Ground.Dir):
		o.Fleeting, covers = append(o.Fleeting, forSession...), sessionCovers+", but only in this session, as its folder is not known"
	case !slices.ContainsFunc(o.Grants, grant.equal):
		o.Grants = append(o.Grants, grant)
	}
	if !asHermes && f.Ground.Away {
		covers = "in " + grant.Project + ": " + covers
	} else if !asHermes && grant.Project != "" {
		covers = "in this project: " + covers
	}
	note(&o.AlwaysCovers, covers)
}

func (g Grant) equal(other Grant) bool {
	return g.Rule == other.Rule && g.Project == other.Project && slices.Equal(g.Targets, other.Targets)
}

func exactly(f *action.Finding) string {
	text := f.Rule + " on exactly " + display.Clip(cmp.Or(strings.Join(f.Targets, ", "), f.Detail), 200)
	if len(f.Targets) > 0 && len(grantTargets(f)) > len(f.Targets) {
		text += ", with the same arguments"
	}
	return text
}

// sessionGrants returns what "session" stores for a finding, and that in words. No targets stand for the whole rule.
func sessionGrants(f *action.Finding, targets []string, covers string, policy *paths.Policy) (grants []sessions.Grant, _ string) {
	switch {
	case targets == nil:
		return []sessions.Grant{{Rule: f.Rule}}, covers
	case InProject(f, policy):
		return []sessions.Grant{{Rule: f.Rule, Within: policy.Project}}, f.Rule + " anywhere inside " + policy.Project
	}
	for _, target := range targets {
		grants = append(grants, sessions.Grant{Rule: f.Rule, Target: target})
	}
	return grants, covers
}
