package action

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Traits say how a finding is treated. A rule declares them, so that nothing depends on its id.
// In JSON they are a list of names.
type Traits uint32

// The traits.
const (
	// Unreadable text may hide anything, the floor included, so it never runs unasked.
	Unreadable Traits = 1 << iota
	// Unclear text does something that is not known until it runs.
	Unclear
	// HidesCode marks code that the command runs but does not show as a command.
	HidesCode
	// NeedsPerson keeps a model from answering.
	NeedsPerson
	// NeverGranted marks the floor where it only asks: no grant or allowlist entry covers it.
	NeverGranted
	// Insistent marks what the user has asked to see: the allowlist does not cover it.
	Insistent
	// Recoverable marks a loss that quiet mode lets through once it is kept.
	Recoverable
	// LosesNothing marks what leaves nothing to undo.
	LosesNothing
	// LosesRecords marks a loss in a database, which is the same through any client.
	LosesRecords
	// OnlyInterrupts marks what stops something, and loses no data, secret or oversight.
	OnlyInterrupts
	// EndsGateway marks what stops the gateway that runs it.
	EndsGateway
	// OutlivesContainer marks a harm that a throwaway container does not contain.
	OutlivesContainer
	// EvenIfTrusted marks a harm beyond the project, which counts in a committed script too.
	EvenIfTrusted
	// OpensProtected lets the sandbox pass the protected targets that a person has allowed.
	OpensProtected
	// OpensOutside does the same for targets outside the workspace.
	OpensOutside
	// LeavesSandbox runs the command unconfined, once a person has allowed that very run.
	LeavesSandbox
	// ShowsSecret marks what does no harm if its output is masked, or only a person sees it.
	ShowsSecret
	// OpensNetwork lets a confined program reach a host. That takes a person's yes, now or earlier, even with the prompts off.
	OpensNetwork
	// Careful marks the form of a harm that checks first, as a push with a lease does. It still asks where its rule is denied.
	Careful
	// NeedsSecondPerson marks what only someone in the team other than the machine's owner can allow, each time.
	NeedsSecondPerson
)

var traitNames = [...]string{
	"unreadable", "unclear", "hides-code", "needs-person", "never-granted", "insistent", "recoverable", "loses-nothing", "loses-records",
	"only-interrupts", "ends-gateway", "outlives-container", "even-if-trusted", "opens-protected", "opens-outside", "leaves-sandbox",
	"shows-secret",
	"opens-network",
	"careful",
	"needs-second-person",
}

// Has reports whether any of some traits is among t.
func (t Traits) Has(some Traits) bool { return t&some != 0 }

// MarshalJSON writes the traits' names.
func (t Traits) MarshalJSON() ([]byte, error) {
	names := []string{}
	for i, name := range traitNames {
		if t.Has(1 << i) {
			names = append(names, name)
		}
	}
	return json.Marshal(names)
}

// UnmarshalJSON refuses a name that it does not know, since that trait may restrict something.
func (t *Traits) UnmarshalJSON(data []byte) error {
	var names []string
	if err := json.Unmarshal(data, &names); err != nil {
		return err
	}
	parsed, err := ParseTraits(names)
	*t = parsed
	return err
}

// ParseTraits reads the names of traits.
func ParseTraits(names []string) (t Traits, err error) {
	for _, name := range names {
		i := slices.Index(traitNames[:], name)
		if i < 0 {
			return 0, fmt.Errorf("unknown trait %q", name)
		}
		t |= 1 << i
	}
	return t, nil
}

// AnyHas reports whether one of the findings has one of the traits.
func AnyHas(findings []Finding, some Traits) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Traits.Has(some) })
}
