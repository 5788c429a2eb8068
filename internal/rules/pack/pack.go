// Package pack reads rules that are data: this program, this subcommand, these flags.
// docs/reference/packs.md describes the format.
package pack

import "github.com/herma-guard/herma/internal/action"

// Origin says who wrote a pack.
type Origin uint8

// The origins. Only herma's own packs can do more than ask or block.
const (
	Project Origin = iota
	User
	Managed
	Builtin
)

// Pack is one file.
type Pack struct {
	File  string
	Rules []Rule
	// Routine are uses of known tools that only sound destructive, so no guess is made at them.
	Routine []Rule
}

// Rule is one entry of a pack.
type Rule struct {
	ID string
	// Extends says that the rule is defined elsewhere, and that this entry only adds forms and examples.
	Extends bool
	File    string
	Line    int

	Title, Reason, Safer string
	Verdict              action.Verdict
	Reach                Reach
	Forms                []Form
	Match, Pass          []Example

	Traits     action.Traits
	ByKind     bool // "always" covers the whole rule, not only the same words
	HermesKeys []string
	// Severity and Category weigh a match in a stranger's skill.
	Severity, Category string
}

// Reach is how far a rule's harm goes.
type Reach string

// The reaches.
const (
	InProject Reach = "project"
	OnMachine Reach = "machine"
	Remote    Reach = "remote" // a throwaway container does not hold it
)

// Form is one way in which a program does what a rule is about.
type Form struct {
	Program string // a name, which may hold a *
	Says    string // a phrase, as getopt.Says reads it
	Unless  string // phrases that make it harmless, each ended by a comma
}

// Example is a command that must, or must not, match.
type Example struct {
	Command string
	Line    int
}
