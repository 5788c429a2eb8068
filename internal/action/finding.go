// Package action holds the words that every layer shares: a call, a finding and a verdict.
package action

import (
	"fmt"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
)

// Verdict is what should happen to an action. The zero value refuses, and the
// stricter of two verdicts is their minimum.
type Verdict uint8

// The verdicts, strictest first.
const (
	Block Verdict = iota
	Ask
	Allow
)

func (v Verdict) String() string {
	switch v {
	case Allow:
		return "allow"
	case Ask:
		return "ask"
	default:
		return "block"
	}
}

// MarshalText writes the verdict's name.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads a verdict's name.
func (v *Verdict) UnmarshalText(text []byte) error {
	for _, verdict := range []Verdict{Block, Ask, Allow} {
		if verdict.String() == string(text) {
			*v = verdict
			return nil
		}
	}
	return fmt.Errorf("unknown verdict %q", text)
}

// Consent says how far a person's yes to a finding can reach.
type Consent uint8

// The kinds of consent, narrowest first.
const (
	// InPerson findings need a person each time, whatever the mode.
	InPerson Consent = iota
	// Once findings have an unknown part, so no later run is the same one.
	Once
	// ByTarget findings destroy something: a grant names what.
	ByTarget
	// ByClass findings can be allowed as a kind.
	ByClass
	// ForSession findings can be allowed as a kind, but not for good.
	ForSession
)

var consentNames = [...]string{"in-person", "once", "by-target", "by-class", "for-session"}

// MarshalText writes the consent's name.
func (c Consent) MarshalText() ([]byte, error) { return []byte(consentNames[c]), nil }

// UnmarshalText reads a consent's name.
func (c *Consent) UnmarshalText(text []byte) error {
	i := slices.Index(consentNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown consent %q", text)
	}
	*c = Consent(i)
	return nil
}

// Finding is one reason not to let an action pass in silence.
type Finding struct {
	Rule    string    `json:"rule"`
	Verdict Verdict   `json:"verdict"`
	Title   string    `json:"title"`
	Detail  string    `json:"detail"`
	Reason  string    `json:"reason,omitempty"`
	Safer   string    `json:"safer,omitempty"`
	Targets []string  `json:"targets,omitempty"` // absolute paths, or names such as a table's
	Script  string    `json:"script,omitempty"`  // the file that holds the code, if it is not the command
	Line    int       `json:"line,omitempty"`    // in that file
	Span    word.Span `json:"span,omitzero"`
	Traits  Traits    `json:"traits,omitempty"`
	Consent Consent   `json:"consent"`
	Source  string    `json:"source,omitempty"` // FILE:LINE of the rule or the setting, unless it is built in

	Ground   Ground   `json:"-"`
	Harmless bool     `json:"-"` // the disk shows that it loses nothing
	Masked   bool     `json:"-"` // the secrets that it shows are sure to be masked
	Remote   bool     `json:"-"` // it happens on another host, as through ssh
	Narrowed bool     `json:"-"` // a filter picks from below Targets
	Classes  []string `json:"-"` // Hermes' allowlist keys for it; the first is the one to store
	Program  string   `json:"-"` // the program that does it
	Harm     Harm     `json:"-"` // what happens to Targets, if they are local paths
	Patterns []string `json:"-"` // Targets with their marks
	Losses   []Loss   `json:"-"` // how local data is destroyed, if it is
	Besides  []Loss   `json:"-"` // on the first finding with Losses: what else the command deletes or replaces, which no rule minds
}

// Ground is where a finding happens, in names that hold in every work tree. The zero value is outside any project.
type Ground struct {
	Dir     string // a hole if it is not known
	Repo    string // the top of the repository that holds Dir, if one does
	Project string // what "always" is for
	Away    bool   // that is not the session's
}

// In reports whether that is in a project, and not in another one below it.
func (g Ground) In(project string) bool {
	return word.Within(g.Dir, project) && len(g.Repo) <= len(project)
}

// Harm is what an action does to a local path, however it is worded.
type Harm string

// The harms that a denial remembers.
const (
	Deletes Harm = "delete"
	Writes  Harm = "write"
	Reads   Harm = "read"

	Discards Harm = "discard" // git drops uncommitted changes
	Cleans   Harm = "clean"   // git deletes what it does not track
)

// Touch is one harm done to one absolute path.
type Touch struct {
	Harm Harm
	Path string // may hold marks
	Tree bool   // it reaches all that is below Path
	Adds bool   // it changes content without replacing it
}

// LossKind is the way in which local data is destroyed.
type LossKind uint8

// The kinds of loss.
const (
	Unlink     LossKind = iota + 1 // Paths are removed, but not folders
	UnlinkTree                     // Paths are removed with all that is below them
	Overwrite                      // the files at Paths are changed in place
	Find                           // find, run with Argv, removes what it matches
	Sync                           // rsync, run with Argv, makes its destination match its sources
	Git                            // git, run with Argv, discards work
)

// Loss is what it takes to work out what a finding would destroy.
type Loss struct {
	Kind   LossKind
	Dir    string      // the working directory; may hold marks, as may Paths
	Paths  []string    // absolute, but not cleaned: a trailing slash or a ".." follows links
	Argv   []word.Word // without the program's name
	Shown  string      // Argv as it may be stored, without passwords
	Tree   bool        // for Find: a matched folder goes with all that is in it
	Listed bool        // the names come from another program's output
	// Unsure is set when the command can change what these words mean before
	// it uses them, so that a look at the disk beforehand may miss something.
	Unsure bool
}

// Strictest returns the strictest verdict among findings.
func Strictest(findings []Finding) Verdict {
	verdict := Allow
	for i := range findings {
		verdict = min(verdict, findings[i].Verdict)
	}
	return verdict
}

// Where names the script that holds a finding, ready to follow its detail, or returns "".
func (f *Finding) Where() string {
	switch {
	case f.Script == "":
		return ""
	case f.Line == 0:
		return " (in " + display.Visible(f.Script) + ")"
	}
	return fmt.Sprintf(" (in %s, line %d)", display.Visible(f.Script), f.Line)
}

// Same reports whether two findings tell a person the same thing.
func (f *Finding) Same(other Finding) bool {
	return f.Rule == other.Rule && f.Verdict == other.Verdict && f.Detail == other.Detail && slices.Equal(f.Targets, other.Targets)
}
