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

// grantFor names what allows a finding, or returns "".
func (c *Case) grantFor(f *action.Finding) string {
	if f.Traits.Has(action.NeverGranted) {
		return "" // it asks only because of where it stands, and then every time
	}
	if !f.Traits.Has(action.Insistent) && (!c.AsksAboutLosses || f.Consent > action.ByTarget) {
		if entry := c.Command.listedAs(c.Allowlist); entry != "" {
			return "command_allowlist: " + entry
		}
		for _, entry := range c.Allowlist {
			if entry == f.Rule || slices.Contains(f.Classes, entry) {
				return "command_allowlist: " + entry
			}
		}
	}
	if f.Consent <= action.Once {
		return ""
	}
	granted := map[string]bool{}
	for _, grant := range c.Grants {
		for _, target := range grant.Targets {
			granted[target] = granted[target] || grant.Rule == f.Rule
		}
	}
	if coversAll(granted, grantTargets(f)) {
		return "approvals.grants"
	}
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
	if f.Consent == action.ByClass || settings.ClassScope && !f.Traits.Has(action.Insistent) {
		class := f.Rule
		if len(f.Classes) > 0 {
			class = f.Classes[0]
		}
		o.Session = append(o.Session, sessions.Grant{Rule: f.Rule})
		note(&o.Classes, class)
		note(&o.SessionCovers, "any "+f.Rule)
		note(&o.AlwaysCovers, "any "+f.Rule)
		return
	}
	targets := grantTargets(f)
	exactly := f.Rule + " on exactly " + display.Clip(strings.Join(f.Targets, ", "), 200)
	if len(targets) > len(f.Targets) {
		exactly += ", with the same arguments"
	}
	o.Grants = append(o.Grants, Grant{Rule: f.Rule, Targets: targets})
	note(&o.AlwaysCovers, exactly)
	if InProject(f, policy) {
		o.Session = append(o.Session, sessions.Grant{Rule: f.Rule, Within: policy.Project})
		note(&o.SessionCovers, f.Rule+" anywhere inside "+policy.Project)
		return
	}
	for _, target := range targets {
		o.Session = append(o.Session, sessions.Grant{Rule: f.Rule, Target: target})
	}
	note(&o.SessionCovers, exactly)
}
