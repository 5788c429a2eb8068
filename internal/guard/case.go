package guard

import (
	"context"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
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
	Remedy  string // with Ask, how to stop being asked: for the person, never the model
}

// Approver rules on a call whose findings need an answer.
type Approver func(context.Context, *Case) Ruling

// Veto is a check of someone else's, which can refuse or question a call but never allow one. It returns nil if it has no objection.
type Veto func(context.Context, *Case) *Objection

// Objection is why a [Veto] refuses, and what the model should do, if not give up.
type Objection struct {
	Detail, Advice string
	Asks           bool // it only wants a person's approval
	Managed        bool // an administrator's policy wants that, so each time
}

func (c *Case) heed(objection *Objection) {
	switch {
	case objection == nil:
	case objection.Asks:
		f := c.Gate.Finding("tool.hook-ask", objection.Detail)
		if objection.Managed {
			f.Consent = action.InPerson
		}
		f.Targets = []string{c.Call.Tool + ": " + objection.Detail}
		c.Add(c.Gate.Weigh([]action.Finding{f}))
		c.Ruling = Ruling{Verdict: c.Verdict, By: string(c.Decision.Gate)}
	default:
		c.Add(c.Gate.Weigh([]action.Finding{c.Gate.Finding("tool.hook", objection.Detail)}))
		c.Ruling.refuse("pre-tool-hook", "", objection.Advice)
	}
}

// Checkpointer keeps what calls may destroy.
type Checkpointer interface {
	Begin(context.Context, *Case) Kept
	// End returns a line on what the call destroyed unforeseen, or "".
	End(ctx context.Context, c *Case, started time.Time) string
	Abandon(context.Context, *Case)
}

// Kept is what has been kept for a call. The zero value promises nothing.
type Kept struct {
	ID       string           // of the step; "" if there is no checkpoint
	Findings []action.Finding // for a checkpoint that has failed, or a victim that it lacks
	Whole    bool             // all that the call is seen to destroy on this disk is kept
	Partly   bool             // some of it is
	Why      string           // it is not whole
	Strays   bool             // it deletes beyond the project and the temp folders, as through a link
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

func (c *Case) refusal() *action.Refusal {
	r := &c.Ruling
	return &action.Refusal{Message: c.Gate.Refusal(c.Findings, r.Why, r.Advice), Findings: c.Findings, By: r.By, Waiting: r.Waiting}
}

func (r *Ruling) refuse(by, why, advice string) {
	r.Verdict, r.By, r.Why, r.Advice = action.Block, by, why, advice
}

// mayBeQuiet reports whether the call needs no answer once its losses are kept.
func (c *Case) mayBeQuiet() bool {
	return (c.Gate.Config.Approvals.AllowRecoverable || c.Gate.Session.Wrapped) && policy.Recoverable(c.Findings, c.Gate.Paths)
}

// allowForKept lets the checkpoint have its say: it can raise a question, and in quiet mode settle one.
func (c *Case) allowForKept() {
	if len(c.Kept.Findings) > 0 {
		c.Add(c.Gate.Weigh(c.Kept.Findings))
		c.Ruling = Ruling{Verdict: c.Verdict, By: string(c.Decision.Gate)}
	}
	switch {
	case c.Verdict == action.Ask && c.Kept.Whole && !c.Kept.Strays && c.mayBeQuiet():
		c.Ruling, c.Notice = Ruling{Verdict: action.Allow, By: "snapshot"}, "what this destroys has been kept; to bring it back: herma undo "+c.Kept.ID
	case c.Verdict == action.Allow && len(c.Kept.Findings) > 0:
		c.Notice = "this cannot be undone: " + word.Elide(c.Kept.Why)
	}
}

// covers reports whether the answer to c holds for the same call as it stands now.
func (c *Case) covers(now *Case) bool {
	shown := c.All()
	return (now.Kept.Whole || !c.Kept.Whole || now.Kept.Why == "") && !slices.ContainsFunc(now.Findings, func(f action.Finding) bool { return !slices.ContainsFunc(shown, f.Same) })
}

func (c *Case) refuseAs(now *Case) {
	c.Decision = now.Decision
	c.Ruling.refuse("changed", "What it would do, or what can be kept of it, changed while the user was deciding.", "The approval does not cover that.")
}
