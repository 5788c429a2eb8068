package herma

import (
	"context"
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/prompt"
)

// Verdict is what should happen to an action. The zero value refuses.
type Verdict uint8

// The verdicts, strictest first.
const (
	Block Verdict = iota
	Ask
	Allow
)

// String returns "block", "ask" or "allow".
func (v Verdict) String() string { return action.Verdict(v).String() }

// Decision is a verdict with its reasons.
type Decision struct {
	Verdict  Verdict
	Findings []Finding

	_ struct{}
}

// Finding is one reason not to let an action pass in silence. Its text may quote the action.
type Finding struct {
	Rule    string // stable, such as "git.force-push"
	Verdict Verdict
	Title   string
	Detail  string
	Safer   string   // another way to the same end, or ""
	Targets []string // absolute paths, or names such as a table's

	_ struct{}
}

func publicFindings(findings []action.Finding) []Finding {
	var public []Finding
	for _, f := range findings {
		public = append(public, Finding{Rule: f.Rule, Verdict: Verdict(f.Verdict), Title: f.Title, Detail: f.Detail, Safer: f.Safer, Targets: slices.Clone(f.Targets)})
	}
	return public
}

// RefusedError says that a command did not run. Its text is written for the model.
type RefusedError struct {
	Findings []Finding
	message  string
}

func (e *RefusedError) Error() string { return e.message }

// Request is a command that waits for a person's answer.
type Request struct {
	Command  string
	Dir      string
	Findings []Finding
	// Prompt is the whole request as plain text that is safe to print: the
	// command, the findings, what would be lost, and what each answer covers.
	Prompt string

	_ struct{}
}

// Answer is a person's reply. The zero value denies.
type Answer uint8

// The answers.
const (
	Deny    Answer = iota
	Once           // this run
	Session        // its like, for the rest of the session
	Always         // the same targets, from now on; this is saved in config.yaml
)

// Approver asks a person. An error is a denial, as is an answer after ctx has ended.
type Approver func(ctx context.Context, request Request) (Answer, error)

func (a Approver) adapt() approval.Approver {
	if a == nil {
		return nil
	}
	return approval.Func(func(ctx context.Context, r *approval.Request) (approval.Answer, error) {
		answer, err := a(ctx, Request{Command: r.Command, Dir: r.Dir, Findings: publicFindings(r.Findings), Prompt: prompt.Render(r, prompt.Style{})})
		if err == nil {
			err = ctx.Err()
		}
		return approval.Answer{Choice: approval.Choice(answer)}, err
	})
}
