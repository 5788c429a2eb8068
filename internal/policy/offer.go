package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// Offer is what each lasting answer to a request would store.
type Offer struct {
	// Lasting is false if only this one run can be allowed.
	Lasting  bool              `json:"lasting"`
	Session  []sessions.Grant  `json:"session,omitempty"`
	Grants   []Grant           `json:"grants,omitempty"`   // for always
	Classes  []string          `json:"classes,omitempty"`  // for always
	Fleeting []sessions.Grant  `json:"fleeting,omitempty"` // for always, which these cannot be
	Denials  []sessions.Denial `json:"denials,omitempty"`

	// Remedies are the commands that stop the findings from being asked about again. They are never for a model.
	Remedies []string `json:"remedies,omitempty"`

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
	offer.Remedies = remedies(findings, policy, settings)
	if !offer.Lasting {
		return Offer{Denials: offer.Denials, Remedies: offer.Remedies}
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
	if needsTargets(f) && !asHermes {
		grant.Targets, covers = grantTargets(f), exactly(f)
	}
	forSession, sessionCovers := sessionGrants(f, grant.Targets, covers, policy)
	o.Session = append(o.Session, forSession...)
	note(&o.SessionCovers, sessionCovers)
	switch {
	case asHermes, grant.Targets == nil && (f.Ground.Dir == "" || settings.AllowlistIsManaged):
		note(&o.Classes, cmp.Or(slices.Concat(f.Classes, []string{f.Rule})...))
		note(&o.AlwaysCovers, covers+", in every project")
		return
	case word.HasHole(f.Ground.Dir):
		o.Fleeting, covers = append(o.Fleeting, forSession...), sessionCovers+", but only in this session, as its folder is not known"
	case !slices.ContainsFunc(o.Grants, grant.equal):
		o.Grants = append(o.Grants, grant)
	}
	if f.Ground.Away {
		covers = "in " + grant.Project + ": " + covers
	} else if grant.Project != "" {
		covers = "in this project: " + covers
	}
	note(&o.AlwaysCovers, covers)
}

// needsTargets reports whether a lasting grant has to name what it covers.
func needsTargets(f *action.Finding) bool {
	return f.Consent == action.ByTarget || f.Remote && f.Consent > action.ByTarget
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

// remedies returns nothing unless every finding has one, since the prompt would come all the same.
func remedies(findings []action.Finding, policy *paths.Policy, settings *Settings) (commands []string) {
	const most, longest = 3, 500
	for i := range findings {
		command := remedy(&findings[i], policy, settings)
		if !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
		if command == "" || len(command) > longest || len(commands) > most {
			return nil
		}
	}
	return commands
}

func remedy(f *action.Finding, policy *paths.Policy, settings *Settings) string {
	words := []string{"herma", "approvals", "grant", "--project", f.Ground.Project, f.Rule}
	switch {
	case f.Ground.Project == "", f.Consent == action.InPerson, f.Consent == action.ForSession, f.Traits.Has(action.Unreadable | action.NeverGranted):
		return ""
	case needsTargets(f):
		words = append(words, grantTargets(f)...)
	case !settings.mayGrantRule(f, policy):
		return ""
	}
	for i, text := range words {
		if text == "" || strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-") != "" {
			words[i] = programs.Quote(text)
		}
	}
	return strings.Join(words, " ")
}
