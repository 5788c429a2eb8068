package gateway

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/assistant/gateway/desk"
	"github.com/herma-guard/herma/internal/assistant/loop"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/mcp"
	"github.com/herma-guard/herma/internal/tools"
)

// session is one conversation, with its own guard.
type session struct {
	gateway *gateway
	key     string
	oneOff  bool // a webhook's delivery or an API call
	guard   *tools.Toolbox
	shutOut atomic.Bool // the running turn's sender has been revoked

	// Only the turn that is running uses these.
	agent   *loop.Agent
	servers *mcp.Servers

	mu      sync.Mutex
	current *arrival // the message being answered, or the last one
	stop    context.CancelCauseFunc
	yolo    map[string]bool // by person, since several can share a session
}

// sessionKey names a message's session. Its parts are escaped, so that no id can pass for another session's.
func (g *gateway) sessionKey(a *arrival) string {
	settings, chat := &g.config().Gateway, a.sender.Chat
	parts := []string{"agent", "main", chat.Platform, "group", chat.ID}
	perUser := settings.GroupSessionsPerUser
	if chat.Thread != "" {
		parts, perUser = append(parts, chat.Thread), settings.ThreadSessionsPerUser
		parts[3] = "thread"
	}
	if a.sender.Direct {
		parts[3] = "dm"
	} else if perUser {
		parts = append(parts, a.sender.ID())
	}
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(strings.ReplaceAll(part, "%", "%25"), ":", "%3A")
	}
	return strings.Join(parts, ":")
}

func (g *gateway) newSession(key string, first *arrival) *session {
	s := &session{gateway: g, key: key, oneOff: first.vouched, current: first, yolo: map[string]bool{}}
	options := g.options.Guard
	options.Session.ID, options.Notices = key, g.notices(key)
	options.Session.User = func() string { sender := &s.latest().sender; return sender.Chat.Platform + ":" + sender.ID() }
	options.Session.Shared = !first.approver || !first.sender.Direct
	options.Session.Scope = config.Scope{Platform: first.sender.Chat.Platform, Toolsets: first.message.Toolsets}
	var err error
	if options.Session.Dir, err = tools.StartDir(g.config(), options.Session.Dir); err != nil {
		g.log.Warn(err.Error()) // its commands then fail, and do not run somewhere else
	}
	options.Approver = approval.Func(s.ask)
	if s.oneOff {
		// The id names a container's workspace, which must not be a new one for every call.
		options.Session.ID, options.Session.Attendance, options.Approver = "agent:main:"+first.sender.User.ID, gate.Unattended, nil
	}
	options.Config = func() (*config.Config, error) {
		if s.shutOut.Load() {
			return nil, errRevoked
		}
		return g.options.Guard.Config()
	}
	s.guard = tools.New(options)
	return s
}

func (s *session) latest() *arrival {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// begin makes a message the running one, under its own sender's yolo state.
func (s *session) begin(a *arrival) (ctx context.Context, end func()) {
	ctx, stop := context.WithCancelCause(s.gateway.work)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current, s.stop = a, stop
	s.guard.SetYolo(s.yolo[a.sender.ID()])
	return ctx, func() {
		stop(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		spent := *a // without the text and attachments, which an idle session should not hold
		spent.message = nil
		s.current, s.stop = &spent, nil
		s.shutOut.Store(false)
	}
}

// interrupt ends the running turn if its message matches, and reports whether it did.
func (s *session) interrupt(cause error, matches func(*arrival) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop == nil || !matches(s.current) {
		return false
	}
	s.stop(cause)
	return true
}

func (s *session) toggleYolo(person string) (on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	on = !s.yolo[person]
	if s.yolo[person] = on; s.current.sender.ID() == person {
		s.guard.SetYolo(on)
	}
	return on
}

func (s *session) inYolo(person string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.yolo[person] && s.gateway.config().Approvals.RequiredBy == nil
}

func (s *session) ask(ctx context.Context, request *approval.Request) (approval.Answer, error) {
	return s.put(ctx, s.gateway.question(request))
}

// put asks whoever sent the running message.
func (s *session) put(ctx context.Context, question desk.Question) (approval.Answer, error) {
	g, a := s.gateway, s.latest()
	question.Chat, question.Asker = a.sender.Chat, a.sender.ID()
	answer, err := g.desk.Ask(ctx, g.links.named(a.sender.Chat.Platform).adapter, question)
	if err == nil && !g.stillAdmitted(a) {
		return approval.Answer{}, errRevoked
	}
	return answer, err
}

// question words a request whole, with its secrets masked.
func (g *gateway) question(request *approval.Request) desk.Question {
	shown := request.Redacted(g.secrets())
	for i := range shown.Findings {
		shown.Findings[i].Span = word.Span{} // Carets do not line up in a chat's font.
	}
	return desk.Question{Text: strings.TrimSpace(prompt.Render(shown, prompt.Style{})), Summary: shown.Command, Lasting: shown.Offer.Lasting}
}

func (s *session) closeServers() {
	if s.servers != nil {
		s.report(s.servers.Close())
		s.servers = nil
	}
}

func (s *session) close() {
	s.closeServers()
	s.report(s.guard.Close())
}

func (s *session) report(err error) {
	if err != nil {
		s.gateway.log.Warn("cannot close", "session", s.key, "error", err)
	}
}
