// Package record writes what the guard has decided to the audit log, redacted whatever the settings say.
package record

import (
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/guard/errand"
	"github.com/herma-guard/herma/internal/secrets"
)

const longestName = 200

// Log is a [guard.Recorder].
type Log struct{}

// Decided writes a call's line.
func (Log) Decided(c *guard.Case) error {
	if isProbe(c.Call) {
		return nil
	}
	call, ruling, redact := c.Call, &c.Ruling, secrets.New().Redact
	entry := audit.Entry{
		Time: time.Now().UTC(), ID: call.ID, Ref: display.Clip(call.Ref, longestName), Via: call.Caller.Via, Session: display.Clip(call.Caller.Session, longestName),
		Host: call.Caller.Host, User: call.Caller.User, Project: redact(call.Project), Dir: redact(call.Dir),
		Tool: display.Clip(call.Kind(), longestName), ToolName: display.Clip(call.Tool, longestName), Server: display.Clip(redact(call.Server), longestName),
		Verdict: ruling.Verdict.String(), By: ruling.By, Answer: ruling.Answer, AnsweredBy: ruling.Person, Undo: c.Kept.ID,
	}
	text := c.Gate.Shown(call)
	entry.Command, entry.Cut = display.Clip(text, audit.MaxCommand), len(text) > audit.MaxCommand
	for _, f := range c.All() {
		if !slices.Contains(entry.Rules, f.Rule) {
			entry.Rules = append(entry.Rules, f.Rule)
		}
	}
	if ruling.Verdict == action.Block {
		entry.Outcome = string(action.Refused)
	}
	defer errand.Sync(c.Gate)
	return c.Gate.Config.AuditLog().Append(&entry)
}

// Ended adds the outcome.
func (Log) Ended(c *guard.Case, outcome action.Outcome) error {
	call, ending := c.Call, audit.Ending{Outcome: string(outcome.Status), ExitCode: outcome.ExitCode}
	switch {
	case outcome.Status == "":
		return nil
	case call.Ref == "":
		ending.ID = call.ID
	default: // another process has written its line
		ending.Session, ending.Ref = display.Clip(call.Caller.Session, longestName), display.Clip(call.Ref, longestName)
	}
	return c.Gate.Config.AuditLog().End(&ending)
}

// The calls with which herma tests a hook are no agent's attempts. Only these very commands,
// in this very session, go unrecorded: one does nothing, and the other is always refused.
const (
	ProbeSession   = "status"
	HarmlessProbe  = "echo herma hook status"
	ForbiddenProbe = "herma hook uninstall"
)

func isProbe(call *action.Call) bool {
	return call.Caller.Session == call.Caller.Via+":"+ProbeSession && (call.Text() == HarmlessProbe || call.Text() == ForbiddenProbe)
}
