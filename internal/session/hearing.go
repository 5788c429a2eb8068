package session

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
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/team"
)

const (
	byInbox, byNobody = "inbox", "nobody"
	nobodyToAsk       = "It needs a person's approval, and this session has nobody to ask."
)

// hear is the session's [guard.Approver]: the judge, where it has a say, and then a person.
func (s *Session) hear(ctx context.Context, c *guard.Case) guard.Ruling {
	if action.AnyHas(c.Findings, action.NeedsSecondPerson) {
		approver := s.options.SecondPerson
		if approver == nil {
			approver = team.SecondPerson(c.Gate.Config.Home)
		}
		return s.ask(ctx, c.Gate, newRequest(ctx, c), approver)
	}
	if s.options.Session.Attendance != gate.Attended || s.options.Approver == nil && !s.options.ClientAsks {
		return guard.Ruling{By: byNobody, Why: nobodyToAsk}
	}
	request := newRequest(ctx, c)
	judged := s.judge(ctx, c.Gate, request)
	if judged == action.Allow {
		s.Notice("smart approval let this through: " + display.Visible(c.Gate.Secrets().Redact(request.Findings[0].Detail)))
		return guard.Ruling{Verdict: action.Allow, By: "judge"}
	}
	if s.options.ClientAsks {
		redact := c.Gate.Redactor().Redact
		return guard.Ruling{Verdict: action.Ask, By: "client", Why: redact(question(request)), Remedy: redact(remedy(request))}
	}
	ruling := s.ask(ctx, c.Gate, request, s.options.Approver)
	if judged == action.Block && ruling.Verdict == action.Block {
		ruling.Why = "Smart approval denied it. " + ruling.Why
	}
	return ruling
}

func newRequest(ctx context.Context, c *guard.Case) *approval.Request {
	call := c.Call
	request := &approval.Request{
		Session: call.Caller.Session, Via: call.Caller.Via, Tool: call.Kind(), Command: call.Text(), Shown: c.Gate.Shown(call), Dir: call.Dir, Project: call.Project, Findings: c.Findings,
		Offer: policy.MakeOffer(c.Findings, c.Gate.Paths, &c.Gate.Settings), Content: digest(call), Changes: changes(c),
	}
	if covers := fmt.Sprint(request.Offer.SessionCovers, request.Offer.AlwaysCovers); request.Shown != request.Command && c.Gate.Secrets().Redact(covers) != covers {
		request.Offer = policy.Offer{Denials: request.Offer.Denials} // a grant would put the secret in the settings and the log
	}
	stake, undo := stakes(ctx, c)
	if request.Impact, request.Undo = word.Elide(stake), word.Elide(undo); undo == undoable {
		request.Findings = slices.Clone(request.Findings)
		for i := range request.Findings {
			if f := &request.Findings[i]; len(f.Losses) > 0 && f.Traits.Has(action.Recoverable) {
				f.Reason = "" // it speaks of a loss for good
			}
		}
	}
	return request
}

// judge asks the model. Its "no" leaves a person one way to override: once.
func (s *Session) judge(ctx context.Context, current *gate.Gate, request *approval.Request) action.Verdict {
	needsPerson := func(f action.Finding) bool { return approval.NeedsPerson(f, current.Paths) }
	if s.options.Judge == nil || current.Config.Approvals.Mode != config.ModeSmart || slices.ContainsFunc(request.Findings, needsPerson) {
		return action.Ask
	}
	verdict, err := s.options.Judge(ctx, current.Config, request.Redacted(current.Secrets()))
	switch {
	case errors.Is(err, config.ErrNoModel):
		return action.Ask
	case err != nil:
		request.Note = "the judge could not be asked: " + display.Clip(current.Secrets().Redact(err.Error()), 300)
		return action.Ask
	case verdict == action.Block:
		request.Note, request.Offer = "the judge advises against it", policy.Offer{Denials: request.Offer.Denials}
	}
	return verdict
}

func (s *Session) ask(ctx context.Context, current *gate.Gate, request *approval.Request, approver approval.Approver) guard.Ruling {
	timeout := current.Config.Approvals.Timeout
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := approver.Ask(limited, request)
	switch waiting, waits := errors.AsType[*approval.WaitingError](err); {
	case waits:
		return leftWaiting(waiting)
	case errors.Is(err, context.DeadlineExceeded), err == nil && errors.Is(limited.Err(), context.DeadlineExceeded) && answer.By == "":
		return guard.Ruling{By: "timeout", Why: fmt.Sprintf("Nobody answered in %v: the prompt timed out, and silence is not consent.", timeout)}
	case errors.Is(err, context.Canceled):
		err = approval.ErrInterrupted
	}
	if err != nil {
		return guard.Ruling{By: "lost-prompt", Why: "It was denied, since no answer came: " + err.Error() + "."}
	}
	return s.settle(current, request, answer)
}

func leftWaiting(waiting *approval.WaitingError) guard.Ruling {
	const then = "\nOnly once they have, send the identical request again. Do not reword it or reach the same end another way."
	r := guard.Ruling{By: byInbox, Waiting: waiting.ID, Why: "It needs a person's approval, and is waiting as request " + waiting.ID + "."}
	switch {
	case waiting.OnlyTeam:
		r.Why = "The team's policy wants someone other than this machine's owner to approve it. It is waiting at " + waiting.Team + "."
		r.Advice = "Ask the user to have a colleague answer it there." + then
	case waiting.Team != "":
		r.Why += " It is also in the team's inbox at " + waiting.Team + "."
		fallthrough
	default:
		r.Advice = "Ask the user to run this in a terminal of their own: herma approvals allow " + waiting.ID + then
	}
	return r
}

// settle acts on a person's answer.
func (s *Session) settle(current *gate.Gate, request *approval.Request, answer approval.Answer) guard.Ruling {
	if answer.Choice > approval.Always {
		answer.Choice = approval.Deny
	}
	if answer.Choice != approval.Deny && !request.Offer.Lasting {
		answer.Choice = approval.Once
	}
	if err := request.Store(answer.Choice, current.Config.Home); err != nil {
		s.Notice("warning: the answer holds for this run only: " + err.Error())
	}
	if request.Session == "" {
		s.answers.Lock()
		request.Remember(answer.Choice, &s.memory)
		s.answers.Unlock()
	}
	ruling := guard.Ruling{By: cmp.Or(answer.By, "person"), Answer: answer.Choice.String(), Person: answer.Person(current.LocalUser())}
	switch {
	case answer.Choice != approval.Deny:
		ruling.Verdict = action.Allow
	case answer.Reason != "":
		ruling.Why = "The user denied it, saying: " + answer.Reason
	default:
		ruling.Why = "The user denied it."
	}
	return ruling
}

// question words a request for a client's prompt, which shows the call itself.
func question(request *approval.Request) string {
	const most = 10
	lines := []string{"herma: this needs your approval."}
	for i, f := range request.Findings {
		if i == most {
			lines = append(lines, fmt.Sprintf("There are %d more findings.", len(request.Findings)-most))
			break
		}
		lines = append(lines, strings.TrimSpace(f.Title+" ("+f.Rule+"): "+display.Visible(f.Detail)+f.Where()+". "+f.Reason))
	}
	for _, row := range [][2]string{{"At stake", request.Impact}, {"Undo", request.Undo}, {"Note", request.Note}} {
		if row[1] != "" {
			lines = append(lines, row[0]+": "+display.Visible(row[1]))
		}
	}
	return strings.Join(lines, "\n")
}

// remedy tells the person how to be spared a client's prompt, which has no "always" that herma would hear of.
func remedy(request *approval.Request) string {
	if len(request.Offer.Remedies) == 0 {
		return ""
	}
	return "To stop asking in this project, run in a terminal of your own: " + display.Visible(strings.Join(request.Offer.Remedies, " && "))
}
