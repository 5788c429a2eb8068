package gateway

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"strings"

	"github.com/herma-guard/herma/internal/assistant/loop"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/mcp"
	"github.com/herma-guard/herma/internal/tools"
)

var errHungUp = errors.New("the client has left")

// handle answers one message.
func (s *session) handle(a *arrival) {
	g := s.gateway
	text, err := s.answer(a)
	if err != nil {
		g.log.Warn("a turn ended early", "session", s.key, "error", err)
	}
	switch {
	case !g.stillAdmitted(a), errors.Is(err, errHungUp):
	case err != nil && a.message.Call != nil:
		g.decline(a, err)
	case !g.tell(a.sender.Chat, s.dress(a, text, err)):
		return
	}
	g.finish(a.receipt)
}

// dress adds the gateway's own lines to a reply.
func (s *session) dress(a *arrival, text string, err error) string {
	if err != nil {
		text = strings.TrimSpace(text + "\n\nherma: " + err.Error())
	}
	if strings.TrimSpace(text) == "" {
		text = "The model gave no reply."
	}
	if s.inYolo(a.sender.ID()) {
		text += "\n\n⚠ YOLO mode is on."
	}
	return text + s.gateway.takeAdvisory(a)
}

func (s *session) answer(a *arrival) (text string, err error) {
	ctx, end := s.begin(a)
	defer end()
	defer func() {
		if fault := recover(); fault != nil { // One session's fault must not end everyone's.
			s.gateway.log.Error("a turn panicked", "session", s.key, "fault", fault, "stack", string(debug.Stack()))
			s.agent, text, err = nil, "", errors.New("an internal error ended this turn; see gateway.log")
		}
	}()
	if !s.gateway.stillAdmitted(a) {
		return "", errRevoked
	}
	if call := a.message.Call; call != nil {
		go s.watchClient(ctx, call.Done)
	}
	if err := s.openAgent(a); err != nil {
		return "", err
	}
	if command := s.queuedCommand(a); command != nil {
		text, err = command(ctx)
	} else {
		text, err = s.converse(ctx, a)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return text, err
}

func (s *session) watchClient(turn context.Context, left <-chan struct{}) {
	select {
	case <-left:
		s.interrupt(errHungUp, func(*arrival) bool { return true })
	case <-turn.Done():
	}
}

func (s *session) openAgent(a *arrival) error {
	if s.agent != nil {
		return nil
	}
	options := loop.Options{Guard: s.guard, Tools: s.extraTools, Stored: !s.oneOff}
	if call := a.message.Call; call != nil {
		for _, turn := range call.History {
			options.Earlier = append(options.Earlier, model.Message{Role: turn.Role, Content: turn.Text})
		}
	}
	opened, err := loop.New(options)
	if err == nil {
		s.agent = opened
	}
	return err
}

func (s *session) extraTools() []tools.Tool { return append(s.cronTools(), s.servers.Tools()...) }

func (s *session) connectServers(ctx context.Context) (err error) {
	if s.servers == nil {
		s.servers, err = mcp.Connect(ctx, s.guard, s.gateway.notices(s.key))
	}
	return err
}

func (s *session) converse(ctx context.Context, a *arrival) (string, error) {
	if _, err := s.gateway.config().Model(); err != nil {
		return "", err
	}
	if err := s.connectServers(ctx); err != nil {
		return "", err
	}
	outcome, err := s.agent.Turn(ctx, s.input(ctx, a), loop.Events{Call: func(string, string) {
		if !s.gateway.stillAdmitted(a) {
			s.shutOut.Store(true)
			s.interrupt(errRevoked, func(*arrival) bool { return true })
		}
	}})
	return outcome.String(), err
}

// input is a message as the model sees it.
func (s *session) input(ctx context.Context, a *arrival) string {
	text := a.message.Text
	if a.message.Subject != "" {
		text = "Subject: " + a.message.Subject + "\n\n" + text
	}
	if !a.sender.Direct && (a.sender.Chat.Thread != "" || !s.gateway.config().Gateway.GroupSessionsPerUser) {
		text = label(&s.gateway.config().Gateway, a) + text
	}
	return strings.TrimSpace(text + s.attachments(ctx, a))
}

// label tells the model who is speaking in a shared session.
func label(settings *config.Gateway, a *arrival) string {
	return "[" + display.Visible(display.Clip(cmp.Or(a.sender.User.Name, settings.ForModel(a.sender.Chat.Platform, a.sender.ID())), 40)) + "] "
}
