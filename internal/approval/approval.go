// Package approval is about asking: what a person is shown, what they may
// answer, and how an answer is remembered.
package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// Request is an action that waits for an answer.
type Request struct {
	Session  string           `json:"session,omitempty"`
	Via      string           `json:"via"`
	Tool     string           `json:"tool"`
	Command  string           `json:"command"` // or what a file or web tool would do
	Shown    string           `json:"-"`       // Command without its passwords, if that is known
	Dir      string           `json:"cwd"`
	Project  string           `json:"project,omitempty"`
	Content  string           `json:"content,omitempty"` // a digest of what a file tool would write
	Changes  string           `json:"changes,omitempty"` // the lines that it would add and remove, without secrets
	Findings []action.Finding `json:"findings"`
	Offer    policy.Offer     `json:"offer"`
	Impact   string           `json:"impact,omitempty"` // what would be lost
	Undo     string           `json:"undo,omitempty"`   // whether that can be undone
	Note     string           `json:"note,omitempty"`   // such as what the judge said
}

// Identify writes what an answer binds to: the command with its passwords, and the findings, since a script can change under the same command.
func (r *Request) Identify(to io.Writer) {
	fmt.Fprintf(to, "%q%q %q %q %q %q", r.Content, r.Session, r.Via, r.Tool, r.Dir, r.Command)
	for _, f := range r.Findings {
		fmt.Fprintf(to, "%q %q %q", f.Rule, f.Detail, f.Targets)
	}
}

// Choice is a person's answer. The zero value denies.
type Choice uint8

// The choices.
const (
	Deny Choice = iota
	Once
	Session
	Always
)

func (c Choice) String() string {
	if c > Always {
		c = Deny
	}
	return [...]string{"deny", "once", "session", "always"}[c]
}

// Answer is a choice, and who made it.
type Answer struct {
	Choice Choice
	By     string // "" for the person at this terminal
	Reason string // for a denial: what the model should be told
}

// Person says who answered: someone in a chat, who is named as PLATFORM:ID, or else this machine's user.
func (a Answer) Person(local string) string {
	if strings.Contains(a.By, ":") {
		return a.By
	}
	return local
}

// Approver asks a person. It gives up when ctx ends. Any error is a denial.
type Approver interface {
	Ask(ctx context.Context, request *Request) (Answer, error)
}

// Func is a function as an [Approver].
type Func func(context.Context, *Request) (Answer, error)

// Ask calls f.
func (f Func) Ask(ctx context.Context, request *Request) (Answer, error) { return f(ctx, request) }

// Judge asks a model about a redacted request. Ask means that it does not decide.
type Judge func(context.Context, *config.Config, *Request) (action.Verdict, error)

// NeedsPerson reports whether a finding is one that no model may clear.
func NeedsPerson(f action.Finding, places *paths.Policy) bool {
	holdsProtected := func(path string) bool { return word.IsRooted(path) && places.Holds(path) != paths.Ordinary }
	return f.Traits.Has(action.NeedsPerson|action.Unreadable) || f.Consent == action.InPerson ||
		f.Harm != "" && f.Harm != action.Reads && slices.ContainsFunc(f.Patterns, holdsProtected)
}

var (
	// ErrInterrupted says that the person pressed Ctrl-C.
	ErrInterrupted = errors.New("the prompt was interrupted")
	// ErrClosed says that the prompt's input ended.
	ErrClosed = errors.New("the prompt was closed without an answer")
)

// WaitingError says that a request has no answer yet, and stays in the inbox.
type WaitingError struct {
	ID string
	// Team is the address of a team's inbox that has it too. With OnlyTeam, nobody on this machine can answer.
	Team     string
	OnlyTeam bool
}

func (e *WaitingError) Error() string { return "request " + e.ID + " is waiting for an answer" }

// Remember adds what a choice means for the rest of a session to its memory.
func (r *Request) Remember(choice Choice, memory *sessions.Memory) {
	switch choice {
	case Deny:
		memory.Add(nil, r.Offer.Denials)
	case Session:
		memory.Add(r.Offer.Session, nil)
	case Always:
		memory.Add(r.Offer.Fleeting, nil)
	case Once:
	}
}

// Store keeps a lasting choice in the home. Doing so twice changes nothing.
func (r *Request) Store(choice Choice, home config.Home) error {
	if choice == Always {
		if err := r.storeAlways(home); err != nil {
			return err
		}
	}
	var added sessions.Memory
	if r.Remember(choice, &added); r.Session == "" || len(added.Grants)+len(added.Denials) == 0 {
		return nil
	}
	if err := home.Ensure(); err != nil {
		return err
	}
	var fresh []string
	err := sessions.Store{Home: home.Dir}.Update(r.Session, func(memory *sessions.Memory) {
		had := len(memory.Grants)
		r.Remember(choice, memory)
		for _, grant := range memory.Grants[min(had, len(memory.Grants)):] {
			fresh = append(fresh, strings.TrimSpace(grant.Rule+" "+grant.Target+grant.Within))
		}
	})
	if err != nil || len(fresh) == 0 {
		return err
	}
	return home.Note(audit.Event{Kind: audit.Grant, Session: r.Session, Detail: "granted for the session: " + strings.Join(fresh, "; ")})
}

// IsStored reports whether [Request.Store] keeps all of a choice, so that the same request needs no second answer.
func (r *Request) IsStored(choice Choice) bool {
	switch choice {
	case Deny:
		return r.Session != "" && len(r.Offer.Denials) > 0
	case Session:
		return r.Session != "" && r.Offer.Lasting
	case Always:
		return r.Offer.Lasting && (r.Session != "" || len(r.Offer.Fleeting) == 0)
	}
	return false
}

func (r *Request) storeAlways(home config.Home) error {
	var err error
	var grants []config.Grant
	for _, grant := range r.Offer.Grants {
		grants = append(grants, config.Grant(grant))
	}
	if len(grants) > 0 {
		err = config.AddGrants(home, grants...)
	}
	if len(r.Offer.Classes) > 0 && err == nil {
		err = config.AddAllowed(home, r.Offer.Classes...)
	}
	if err != nil {
		return fmt.Errorf("cannot save the grant: %w", err)
	}
	return nil
}

// Storable returns a copy of the request that can be kept and answered. Its findings and its offer never held a password.
func (r *Request) Storable() *Request {
	stored := r.Redacted(secrets.New().In(secrets.Source))
	stored.Offer = r.Offer
	return stored
}

// Redacted returns a copy of the request for showing where secrets may not go. It cannot be answered for good.
func (r *Request) Redacted(redactor *secrets.Redactor) *Request {
	all := func(texts []string) []string {
		texts = slices.Clone(texts)
		for i := range texts {
			texts[i] = redactor.Redact(texts[i])
		}
		return texts
	}
	shown := *r
	shown.Command, shown.Findings = redactor.Redact(cmp.Or(r.Shown, r.Command)), slices.Clone(r.Findings)
	shown.Project = redactor.Redact(r.Project)
	shown.Dir, shown.Impact, shown.Undo, shown.Note = redactor.Redact(r.Dir), redactor.Redact(r.Impact), redactor.Redact(r.Undo), redactor.Redact(r.Note)
	shown.Offer = policy.Offer{Lasting: r.Offer.Lasting, SessionCovers: all(r.Offer.SessionCovers), AlwaysCovers: all(r.Offer.AlwaysCovers)}
	for i := range shown.Findings {
		f := &shown.Findings[i]
		f.Detail, f.Targets = redactor.Redact(f.Detail), all(f.Targets)
		if shown.Command != r.Command {
			f.Span = word.Span{}
		}
	}
	return &shown
}
