package guard

import (
	"context"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/policy"
)

// Case is a call on its way along the path.
type Case struct {
	Call *action.Call
	Gate *gate.Gate // as it was when it decided
	policy.Decision
	Ruling Ruling
	Kept   Kept
	Notice string // a line for the person, such as how to undo what ran unasked
}

// Ruling is the last word on a call. The zero value refuses.
type Ruling struct {
	Verdict action.Verdict // Ask if the client is left to ask its user
	By      string         // a gate, or the way that the answer came
	Answer  string         // a person's, if one answered
	Person  string
	Why     string // of a refusal, for the model; with Ask, the question
	Advice  string // what the model should do now, if not give up
	Waiting string // the request's id, if it stays in the inbox
}

// Approver rules on a call whose findings need an answer.
type Approver func(context.Context, *Case) Ruling

// Checkpointer keeps what a call may destroy.
type Checkpointer func(context.Context, *Case) Kept

// Kept is what has been kept for a call.
type Kept struct {
	ID               string
	Whole            bool
	Promise, Warning string
	Close, Abandon   func()
}

// Recorder writes the audit log.
type Recorder interface {
	Decided(*Case) error
	Ended(*Case, action.Outcome) error
}

// Consented returns the findings that a person has allowed, now or earlier, as opposed to switching the prompts off.
func (c *Case) Consented() []action.Finding {
	var findings []action.Finding
	for _, cleared := range c.Cleared {
		if cleared.Consented {
			findings = append(findings, cleared.Finding)
		}
	}
	if c.Ruling.Answer != "" {
		findings = append(findings, c.Findings...)
	}
	return findings
}

// isQuiet reports whether the call needs no answer once its losses are kept.
func (c *Case) isQuiet() bool {
	return c.Gate.Config.Approvals.AllowRecoverable && c.Gate.Config.Undo.Enabled && c.Call.Changes && policy.Recoverable(c.Findings, c.Gate.Paths)
}

func (c *Case) abandon() {
	if c.Kept.Abandon != nil {
		c.Kept.Abandon()
	}
	c.Kept, c.Notice = Kept{}, ""
}

func (c *Case) refusal() *action.Refusal {
	r := &c.Ruling
	return &action.Refusal{Message: c.Gate.Refusal(c.Findings, r.Why, r.Advice), Findings: c.Findings, By: r.By, Waiting: r.Waiting}
}

func (r *Ruling) refuse(by, why, advice string) {
	r.Verdict, r.By, r.Why, r.Advice = action.Block, by, why, advice
}
