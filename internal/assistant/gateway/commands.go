package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/assistant/gateway/desk"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/preview"
)

const help = `/approve [ID] [session|always]  allow a waiting request
/deny [ID|all] [reason]  refuse one
/stop  end what you have running or queued
/new  forget this conversation and its grants (also /reset, /clear)
/undo  take back the last exchange; no file changes
/restore  bring back the files that this session's latest command destroyed
/yolo  switch your approval prompts off or on
/reload-mcp  restart the MCP servers
/status  show this session
Anything else goes to the agent.`

var errStopped = errors.New("stopped by /stop")

// obeyAtOnce runs the commands that must not wait behind a turn, and reports whether the message was one.
func (g *gateway) obeyAtOnce(a *arrival) bool {
	name, arguments := desk.Command(a.message.Text)
	command := map[string]func(*session, *arrival) string{
		"help": (*session).help, "start": (*session).help, "yolo": (*session).switchYolo, "stop": (*session).halt, "status": (*session).status,
	}[name]
	if command == nil {
		return false
	}
	switch s, err := g.sessions.get(g.sessionKey(a), a, g.newSession); {
	case err != nil:
		g.decline(a, err)
	case name == "yolo" && len(arguments) > 0: // "/yolo off" must never turn it on
		g.remark(a.sender.Chat, "/yolo is a switch, and takes nothing after it. Nothing changed.")
	default:
		if text := command(s, a); text != "" {
			g.remark(a.sender.Chat, text+g.takeAdvisory(a))
		}
	}
	return true
}

// takeAdvisory returns the warning once, for the first reply to an operator.
func (g *gateway) takeAdvisory(a *arrival) string {
	if a.operator {
		if advisory := g.advisory.Swap(nil); advisory != nil {
			return "\n\n" + *advisory
		}
	}
	return ""
}

func (s *session) help(*arrival) string { return help }

func (s *session) switchYolo(a *arrival) string {
	if by := s.gateway.config().Approvals.RequiredBy; by != nil {
		return "YOLO mode stays OFF: " + by.String() + " requires approval."
	}
	on := s.toggleYolo(a.sender.ID())
	s.gateway.log.Warn("yolo switched", "session", s.key, "user", a.sender.ID(), "on", on)
	via := a.sender.Chat.Platform
	s.gateway.note(audit.Event{Kind: audit.Grant, Via: via, Session: s.key, User: via + ":" + a.sender.ID(), Detail: fmt.Sprintf("set yolo to %t", on)})
	if on {
		return "⚡ YOLO mode ON: what you ask for here runs without approval. The floor and the deny list still hold."
	}
	if cfg := s.gateway.config(); cfg.Yolo || cfg.Approvals.Mode == config.ModeOff {
		return "⚠ YOLO mode OFF for you, but the gateway's settings switch approvals off for everyone."
	}
	return "⚠ YOLO mode OFF: dangerous commands need approval."
}

// halt leaves the reply to the turn, if it ends one.
func (s *session) halt(a *arrival) string {
	theirs := func(other *arrival) bool { return a.approver || other.sender.ID() == a.sender.ID() }
	dropped := s.gateway.sessions.unqueue(s.key, theirs)
	for _, other := range dropped {
		s.gateway.finish(other.receipt)
	}
	switch stopped := s.interrupt(errStopped, theirs); {
	case len(dropped) > 0:
		return fmt.Sprintf("Queued messages dropped: %d.", len(dropped))
	case !stopped:
		return "Nothing of yours is running."
	}
	return ""
}

func (s *session) status(a *arrival) string {
	cfg := s.gateway.config()
	mode := string(cfg.Approvals.Mode)
	if cfg.Yolo || s.inYolo(a.sender.ID()) {
		mode = "⚠ YOLO"
	}
	lines := []string{
		"You: " + a.sender.Chat.Platform + ":" + a.sender.ID(),
		"This chat: " + strings.TrimSuffix(a.sender.Chat.Platform+":"+a.sender.Chat.ID+":"+a.sender.Chat.Thread, ":"),
		"Backend: " + cfg.Terminal.Backend, "Approvals: " + mode,
	}
	if waiting := s.gateway.desk.Waiting(a.person()); waiting != "" {
		lines = append(lines, "Waiting:", waiting)
	}
	return strings.Join(lines, "\n")
}

type command func(context.Context) (string, error)

// queuedCommand returns the command that a message is, among those that change the conversation, or nil.
func (s *session) queuedCommand(a *arrival) command {
	if !a.attended() {
		return nil
	}
	settings := &s.gateway.config().Agent
	switch name, _ := desk.Command(a.message.Text); name {
	case "new", "reset", "clear":
		return s.confirmed(settings.ConfirmSlash, config.KeyConfirmSlash, "/"+name+" forgets this conversation, and what was allowed or denied for it.", s.reset)
	case "undo":
		return s.confirmed(settings.ConfirmSlash, config.KeyConfirmSlash, "/undo takes back the last message and its replies. It changes no file.", s.undo)
	case "restore":
		return s.restore
	case "reload-mcp", "reload_mcp":
		return s.confirmed(settings.ConfirmMCPReload, config.KeyConfirmMCPReload, "/reload-mcp restarts this session's MCP servers.", s.reloadServers)
	}
	return nil
}

func (s *session) confirmed(ask bool, setting, effect string, run command) command {
	if !ask {
		return run
	}
	return func(ctx context.Context) (string, error) {
		limited, cancel := context.WithTimeout(ctx, s.gateway.config().Approvals.Timeout)
		defer cancel()
		answer, err := s.put(limited, desk.Question{Text: effect, Summary: effect, Confirms: true})
		if err != nil || answer.Choice == approval.Deny {
			return "Nothing was changed.", nil //nolint:nilerr // The question's own message has the cause.
		}
		if answer.Choice == approval.Always {
			s.report(config.Set(s.gateway.home, setting, "false"))
		}
		return run(ctx)
	}
}

func (s *session) reset(context.Context) (string, error) {
	s.mu.Lock()
	clear(s.yolo)
	s.mu.Unlock()
	if err := errors.Join(s.guard.Forget(), s.agent.Clear()); err != nil {
		return "", err
	}
	return "This is a new conversation.", nil
}

func (s *session) undo(context.Context) (string, error) {
	taken, err := s.agent.Undo()
	if err != nil {
		return "", err
	}
	return "Took back: " + display.Clip(taken, 200), nil
}

// restore takes back the last step of this session, and of no other.
func (s *session) restore(ctx context.Context) (string, error) {
	current, err := s.guard.Gate()
	if err != nil {
		return "", err
	}
	result, err := keep.Open(current.Config).Undo(ctx, checkpoint.Selection{Project: current.Paths.Project, Session: current.Session.ID}, checkpoint.Options{})
	if err != nil {
		return "", err
	}
	text := "Restored " + preview.Count(result.Files, "file") + " from before: " + display.Clip(result.Step.Command, 200)
	if len(result.Removed) > 0 {
		text += "\nRemoved " + preview.Count(len(result.Removed), "path") + " that it had made."
	}
	if left := len(result.Conflicts) + len(result.Failures); left > 0 {
		text += "\n" + preview.Count(left, "path") + " changed since, or could not be written. On the gateway's machine, herma undo " + result.Step.ID + " says which."
	}
	if !result.Step.Complete {
		text += "\nNot all of it was kept: " + result.Step.Reason
	}
	return text, nil
}

func (s *session) reloadServers(ctx context.Context) (string, error) {
	s.closeServers()
	if err := s.connectServers(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("MCP tools now: %d.", len(s.servers.Tools())), nil
}

// isCommand tells one of the gateway's commands from a message that only starts with a slash.
func isCommand(name string) bool {
	return slices.Contains([]string{"yolo", "stop", "status", "new", "reset", "clear", "undo", "restore", "reload-mcp", "reload_mcp", "approve", "deny"}, name)
}
