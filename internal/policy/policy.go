// Package policy turns findings, settings and grants into a decision. It is
// pure: it reads no file and asks no one.
package policy

import (
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// Settings are the user's choices that a decision depends on.
type Settings struct {
	Deny, Ask, Allowlist []string
	Grants               []Grant
	ClassScope           bool // "always" covers a rule, not only its targets
	// AsksAboutLosses keeps the allowlist from covering what destroys.
	AsksAboutLosses bool
	// AllowlistIsManaged keeps a grant of a whole rule from standing in for an entry.
	AllowlistIsManaged bool
	Imposed            []Imposed
	// Origin says where the i-th entry of a list is written. It may be nil.
	Origin func(list List, i int) Origin
	// ForPerson says that output goes to a person's own terminal, not to a model.
	ForPerson bool
	// NeedsSecondPerson reports whether the machine's owner cannot allow a rule. It may be nil.
	NeedsSecondPerson func(rule string) bool
	// Skip is the gate that has switched the prompts off, if one has.
	Skip Gate
}

// List is one of the lists in the settings, by its key.
type List string

// The lists.
const (
	Denies List = "approvals.deny"
	Asks   List = "approvals.ask"
	Allows List = "command_allowlist"
	Grants List = "approvals.grants"
)

// Origin is where an entry is written.
type Origin struct {
	Source  string // FILE:LINE
	Project string // the folder whose policy that is, or "" for the user's
}

func (s *Settings) origin(list List, i int) Origin {
	if s.Origin == nil {
		return Origin{}
	}
	return s.Origin(list, i)
}

// Imposed is the lists of someone whom the user cannot overrule.
type Imposed struct {
	Whose     string
	Deny, Ask []string
	// Source says where the i-th entry of a list is written. It may be nil.
	Source func(list List, i int) string
}

// Grant is a standing approval of one rule on exactly these targets.
type Grant struct {
	Rule    string
	Targets []string
	// Project, if set, is the only one that it holds in. There, no targets mean any.
	Project string `json:",omitempty"`
}

// Case is everything that a decision depends on.
type Case struct {
	*Settings
	Rules  *rules.Set
	Paths  *paths.Policy
	Memory sessions.Memory

	Findings []action.Finding
	Command  *Command     // nil unless it is a command or a program
	Tool     *action.Call // set if the case is the use of a tool as such
	Touches  []action.Touch
	// Prepare, if set, takes the secrets out of findings and says where they happen, before they are compared with stored answers.
	Prepare  func([]action.Finding)
	Isolated bool // it runs in a container that cannot change the host
}

// Gate names the step that decided.
type Gate string

// The gates, in order.
const (
	Floor       Gate = "floor"
	DenyList    Gate = "deny-list"
	Denied      Gate = "denied-earlier"
	Unreadable  Gate = "unreadable"
	Isolation   Gate = "isolation"
	Yolo        Gate = "yolo"
	ModeOff     Gate = "mode-off"
	NoFindings  Gate = "no-findings"
	Masking     Gate = "masking"
	OwnTerminal Gate = "own-terminal"
	NothingLost Gate = "nothing-lost"
	Granted     Gate = "grant"
	Unwatched   Gate = "unattended-mode"
	Open        Gate = "findings" // someone has to be asked
)

// Decision is the outcome. Its zero value refuses.
type Decision struct {
	Verdict  action.Verdict
	Gate     Gate
	Findings []action.Finding // those that refuse it, or that still need an answer
	Cleared  []Cleared
}

// Cleared is a finding that does not stand in the way.
type Cleared struct {
	action.Finding
	By string `json:"cleared_by"`
	At string `json:"cleared_at,omitempty"` // FILE:LINE of the grant or the entry
	// Consented says that a person allowed this very thing, as opposed to switching the prompts off.
	Consented bool `json:"-"`
}

// Decide takes a case through the gates.
func Decide(c *Case) Decision {
	if action.Strictest(c.Findings) == action.Block {
		return Decision{Gate: Floor, Findings: c.prepared(c.Findings)}
	}
	if denied := c.denied(); denied != nil {
		return Decision{Gate: DenyList, Findings: c.prepared(denied)}
	}
	findings := c.prepared(c.withAsked())
	if denied := c.deniedEarlier(findings); denied != nil {
		return Decision{Gate: Denied, Findings: denied}
	}
	if len(findings) == 0 {
		return Decision{Verdict: action.Allow, Gate: NoFindings}
	}
	skipped := c.SkipsPrompts()
	if unreadable := refuseUnreadable(findings); unreadable != nil && (skipped != "" && skipped != Isolation) {
		return Decision{Gate: Unreadable, Findings: unreadable}
	}
	d := Decision{Verdict: action.Allow, Gate: Granted}
	for _, f := range findings {
		switch grant, at := c.grantFor(&f); {
		case f.Traits.Has(action.ShowsSecret) && (f.Masked || c.ForPerson):
			by := Masking
			if !f.Masked {
				by = OwnTerminal
			}
			if d.Cleared = append(d.Cleared, Cleared{Finding: f, By: string(by)}); len(d.Cleared) == 1 {
				d.Gate = by
			}
		case f.Traits.Has(action.Unreadable) || f.Consent == action.InPerson:
			d.Findings = append(d.Findings, f)
		case grant == "" && f.Harmless && !f.Traits.Has(action.Insistent):
			if d.Cleared = append(d.Cleared, Cleared{Finding: f, By: string(NothingLost)}); len(d.Cleared) == 1 {
				d.Gate = NothingLost
			}
		case grant != "":
			d.Cleared = append(d.Cleared, Cleared{Finding: f, By: grant, At: at, Consented: true})
		case skipped != "" && !f.Traits.Has(action.OpensNetwork):
			d.Cleared, d.Gate = append(d.Cleared, Cleared{Finding: f, By: string(skipped)}), skipped
		default:
			d.Findings = append(d.Findings, f)
		}
	}
	if len(d.Findings) > 0 {
		d.Verdict, d.Gate = action.Ask, Open
	}
	return d
}

func (c *Case) prepared(findings []action.Finding) []action.Finding {
	for i := range findings { // what only interrupts is allowed as a kind, so it matters little which it is
		if f := &findings[i]; f.Consent == action.Once && f.Traits.Has(action.OnlyInterrupts) && !f.Traits.Has(action.NeverGranted|action.Insistent|action.Unreadable) {
			f.Consent = action.ByClass
		}
		if f := &findings[i]; c.NeedsSecondPerson != nil && c.NeedsSecondPerson(f.Rule) {
			f.Consent, f.Traits = action.InPerson, f.Traits&^action.Recoverable|action.NeedsSecondPerson|action.NeedsPerson
		}
	}
	if c.Prepare != nil && len(findings) > 0 {
		c.Prepare(findings)
	}
	return findings
}

// SkipsPrompts returns the gate that lets findings through unasked, or "".
func (c *Case) SkipsPrompts() Gate {
	if c.Skip == "" && c.Isolated {
		return Isolation
	}
	return c.Skip
}

// refuseUnreadable returns the findings that could hide the floor, as refusals.
func refuseUnreadable(findings []action.Finding) []action.Finding {
	var refused []action.Finding
	for _, f := range findings {
		if f.Traits.Has(action.Unreadable) {
			f.Verdict = action.Block
			refused = append(refused, f)
		}
	}
	return refused
}

// All returns every finding of a decision, cleared or not.
func (d *Decision) All() []action.Finding {
	all := slices.Clone(d.Findings)
	for i := range d.Cleared {
		all = append(all, d.Cleared[i].Finding)
	}
	return all
}

// Add takes in the decision on something that is to happen in the same call.
func (d *Decision) Add(other Decision) {
	if other.Verdict < d.Verdict || d.Gate == NoFindings {
		d.Verdict, d.Gate = other.Verdict, other.Gate
	}
	earlier := d.Findings
	for _, f := range other.Findings {
		if !slices.ContainsFunc(earlier, f.Same) {
			d.Findings = append(d.Findings, f)
		}
	}
	d.Cleared = append(d.Cleared, other.Cleared...)
}
