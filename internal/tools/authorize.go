package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/tools/gate"
	"github.com/herma-guard/herma/internal/undo"
)

// Refusal is the error for an action that may not happen.
type Refusal struct {
	Message  string // for a model: what, why, a safer form, and not to retry
	Findings []action.Finding
	By       string // what or who decided
	Stop     bool   // the model keeps retrying, and its turn should end
	Waiting  string // the request's id, if it stays in the inbox
}

func (r *Refusal) Error() string { return r.Message }

// Permit lets an action happen.
type Permit struct {
	// Question is set if the action may happen only once the client has asked its user.
	Question *approval.Request
	// Notice is a line for the person, such as how to undo what ran unasked.
	Notice string

	result     gate.Result
	snapshot   *undo.Snapshot
	unprotect  []string
	unconfined bool
}

// hearing is one action on its way through the gates.
type hearing struct {
	*Guard
	gate    *gate.Gate
	actions []gate.Action
	Permit
	outcome     gate.Outcome
	judgeDenied bool
}

// Authorize takes actions through every gate, asking a person if it has to,
// and records the decision. If they may not happen, the error is a [*Refusal].
func (g *Guard) Authorize(ctx context.Context, actions ...gate.Action) (*Permit, error) {
	current, err := g.Gate()
	if err != nil {
		return nil, err
	}
	return g.authorize(ctx, current, actions...)
}

// allow is for what herma itself carries out, where no client stands between the question and the deed.
func (g *Guard) allow(ctx context.Context, current *gate.Gate, actions ...gate.Action) (*Permit, error) {
	permit, err := g.authorize(ctx, current, actions...)
	if err == nil && permit.Question != nil {
		return nil, errors.New("the question was left to a client, but it is herma that would act")
	}
	return permit, err
}

func (g *Guard) authorize(ctx context.Context, current *gate.Gate, actions ...gate.Action) (*Permit, error) {
	h := &hearing{Guard: g, gate: current, actions: actions}
	var err error
	if h.result, err = g.check(ctx, current, actions); err != nil {
		return nil, err
	}
	h.outcome = gate.Outcome{Verdict: h.result.Verdict, By: string(h.result.Gate)}
	refusal := h.decide(ctx)
	if refusal != nil {
		h.outcome.Verdict, refusal.By, refusal.Findings = action.Block, h.outcome.By, h.result.Findings
	} else {
		h.keep(ctx)
	}
	if err := current.Record(actions, &h.result, h.outcome); err != nil {
		if refusal == nil && len(h.result.All()) > 0 {
			h.discardSnapshot()
			return nil, err // what is dangerous does not run off the record
		}
		g.notice("warning: " + err.Error())
	}
	if g.count(refusal, current.Config.Agent.RefusalLimit); refusal != nil {
		h.discardSnapshot()
		return nil, refusal
	}
	return &h.Permit, nil
}

// count notices a model that keeps running into refusals.
func (g *Guard) count(refusal *Refusal, limit int) {
	g.answers.Lock()
	defer g.answers.Unlock()
	if g.refusals++; refusal != nil && g.refusals == limit {
		refusal.Stop = true
		refusal.Message += fmt.Sprintf("\nThat is %d refusals in a row. Stop, and tell the user what you were trying to do.", limit)
	}
	if refusal == nil || refusal.Stop {
		g.refusals = 0
	}
}

// BeginTurn starts the count of refusals again, since what a person has just asked for is no retry.
func (g *Guard) BeginTurn() {
	g.answers.Lock()
	defer g.answers.Unlock()
	g.refusals = 0
}

// decide takes over where the policy has left the question open.
func (h *hearing) decide(ctx context.Context) *Refusal {
	if h.result.Verdict == action.Block {
		return &Refusal{Message: h.gate.Refusal(&h.result.Decision)}
	}
	for i := range h.result.Cleared {
		if cleared := &h.result.Cleared[i]; cleared.Consented {
			h.open(&cleared.Finding)
		}
	}
	if h.result.Verdict == action.Allow || h.passesQuietly(ctx) {
		return nil
	}
	if h.options.Attendance != Attended || h.options.Approver == nil {
		return h.refuse("nobody", "It needs a person's approval, and this session has nobody to ask.", gate.DoNotRetry)
	}
	h.discardSnapshot() // files can change while a person thinks
	request := h.request(ctx)
	if h.passesJudge(ctx, request) {
		return h.confirmUnchanged(ctx)
	}
	return h.ask(ctx, request)
}

// passesJudge asks the model, where it has a say. Its "no" leaves a person one way to override: once.
func (h *hearing) passesJudge(ctx context.Context, request *approval.Request) bool {
	cfg := h.gate.Config
	needsPerson := func(f action.Finding) bool { return approval.NeedsPerson(f, h.gate.Paths) }
	if h.options.Judge == nil || cfg.Approvals.Mode != config.ModeSmart || slices.ContainsFunc(request.Findings, needsPerson) {
		return false
	}
	switch verdict, err := h.options.Judge(ctx, cfg, request.Redacted(h.gate.Secrets())); {
	case errors.Is(err, config.ErrNoModel):
	case err != nil:
		request.Note = "the judge could not be asked: " + display.Clip(h.gate.Secrets().Redact(err.Error()), 300)
	case verdict == action.Allow:
		h.outcome = gate.Outcome{Verdict: action.Allow, By: "judge"}
		h.notice("smart approval let this through: " + display.Visible(h.gate.Secrets().Redact(request.Findings[0].Detail)))
		return true
	case verdict == action.Block:
		request.Note, request.Offer = "the judge advises against it", policy.Offer{Denials: request.Offer.Denials}
		h.judgeDenied = true
	}
	return false
}

func (h *hearing) request(ctx context.Context) *approval.Request {
	request := &approval.Request{
		Session: h.gate.Session.ID, Via: h.gate.Session.Via, Tool: string(h.actions[0].Kind), Findings: h.result.Findings,
		Offer: policy.MakeOffer(h.result.Findings, h.gate.Paths, h.gate.Config), Content: digest(h.actions),
	}
	request.Command, request.Dir = h.gate.Describe(h.actions)
	request.Changes = h.changes()
	request.Impact, request.Undo = h.preview(ctx)
	return request
}

func (h *hearing) ask(ctx context.Context, request *approval.Request) *Refusal {
	timeout := h.gate.Config.Approvals.Timeout
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := h.options.Approver.Ask(limited, request)
	var waiting *approval.WaitingError
	switch {
	case errors.Is(err, approval.ErrLeftToClient):
		h.Question, h.outcome.By = request, "client"
		return nil
	case errors.As(err, &waiting):
		refusal := h.refuse("inbox", "It needs a person's approval, and is waiting as request "+waiting.ID+".",
			"Ask the user to run this in a terminal of their own: herma approvals allow "+waiting.ID+
				"\nOnly once they have, send the identical request again. Do not reword it or reach the same end another way.")
		refusal.Waiting = waiting.ID
		return refusal
	case errors.Is(err, context.DeadlineExceeded), err == nil && errors.Is(limited.Err(), context.DeadlineExceeded) && answer.By == "":
		return h.refuse("timeout", fmt.Sprintf("Nobody answered in %v: the prompt timed out, and silence is not consent.", timeout), gate.DoNotRetry)
	case errors.Is(err, context.Canceled):
		return h.refuse("lost-prompt", "It was denied, since no answer came: "+approval.ErrInterrupted.Error()+".", gate.DoNotRetry)
	case err != nil:
		return h.refuse("lost-prompt", "It was denied, since no answer came: "+err.Error()+".", gate.DoNotRetry)
	}
	return h.settle(ctx, request, answer)
}

// settle acts on a person's answer.
func (h *hearing) settle(ctx context.Context, request *approval.Request, answer approval.Answer) *Refusal {
	if answer.Choice > approval.Always {
		answer.Choice = approval.Deny
	}
	if answer.Choice != approval.Deny && !request.Offer.Lasting {
		answer.Choice = approval.Once
	}
	h.outcome = gate.Outcome{Verdict: action.Allow, By: cmp.Or(answer.By, "person"), Answer: answer.Choice.String()}
	if err := request.Store(answer.Choice, h.gate.Config.Home); err != nil {
		h.notice("warning: the answer holds for this run only: " + err.Error())
	}
	if request.Session == "" {
		h.answers.Lock()
		request.Remember(answer.Choice, &h.memory)
		h.answers.Unlock()
	}
	if answer.Choice == approval.Deny {
		why := "The user denied it."
		if answer.Reason != "" {
			why = "The user denied it, saying: " + answer.Reason
		}
		return h.refuse(h.outcome.By, why, gate.DoNotRetry)
	}
	if refusal := h.confirmUnchanged(ctx); refusal != nil {
		return refusal
	}
	for i := range request.Findings {
		h.open(&request.Findings[i])
	}
	return nil
}

// confirmUnchanged judges once more, since a script, a link or the settings can change while a person thinks.
func (h *hearing) confirmUnchanged(ctx context.Context) *Refusal {
	current, err := h.Gate()
	var now gate.Result
	if err == nil {
		now, err = h.check(ctx, current, h.actions)
	}
	if err != nil {
		return h.refuse("changed", "It was approved, but cannot be checked again: "+err.Error()+".", gate.DoNotRetry)
	}
	shown := h.result.All()
	for _, f := range now.Findings {
		if !slices.ContainsFunc(shown, func(s action.Finding) bool {
			return s.Rule == f.Rule && s.Verdict == f.Verdict && s.Detail == f.Detail && slices.Equal(s.Targets, f.Targets)
		}) {
			h.result = now
			return h.refuse("changed", "What it would do changed while the user was deciding.", "The approval does not cover that.")
		}
	}
	return nil
}

func (h *hearing) refuse(by, why, advice string) *Refusal {
	if h.outcome.By = by; h.judgeDenied {
		why = "Smart approval denied it. " + why
	}
	return &Refusal{Message: "BLOCKED by herma. " + h.gate.Redactor().Redact(why) + "\n" + h.gate.Explain(h.result.Findings) + "\n" + advice}
}

// open lets the sandbox pass what a person has allowed, and no more.
func (h *hearing) open(f *action.Finding) {
	h.unconfined = h.unconfined || f.Rule == rules.LeavesSandbox
	if f.Harm == "" || !strings.HasPrefix(f.Rule, "path.") && f.Rule != "files.delete-outside" && f.Rule != "files.recursive-delete" {
		return
	}
	for _, path := range f.Patterns {
		if i := word.IndexMark(path); i >= 0 {
			path = path[:max(0, strings.LastIndexByte(path[:i], '/'))]
		}
		protected := strings.HasPrefix(f.Rule, "path.") || h.gate.Config.Terminal.Sandbox == "workspace" && !h.gate.Paths.InProject(path)
		if protected && path != "" && !h.gate.Paths.HoldsHome(path) {
			h.unprotect = append(h.unprotect, path)
		}
	}
}
