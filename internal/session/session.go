// Package session is the guard with all of its parts, for one agent's session: it
// follows the settings, asks a person, and remembers the answers.
package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/egress"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/guard/record"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/store/sessions"
	"github.com/herma-guard/herma/internal/team"
)

// Options make a Session.
type Options struct {
	// Config is asked before every call, so that an edit takes effect at once.
	Config   func() (*config.Config, error)
	Session  gate.Session
	Approver approval.Approver
	// SecondPerson, if set, is asked in place of [team.SecondPerson].
	SecondPerson approval.Approver
	// Judge, if set, is asked before a person under approvals.mode: smart.
	Judge approval.Judge
	// ClientAsks leaves a question to the client, which has a prompt and enforces it.
	ClientAsks bool
	// Notices gets what the person should know, a line at a time.
	Notices io.Writer
	// Web holds a resolver and a dialer to use in place of the real ones.
	Web egress.Options
}

// Session is safe for concurrent use.
type Session struct {
	guard.Guard
	*standing
	options Options
	place   func(*config.Config, *gate.Session)

	mu     sync.Mutex
	gate   *gate.Gate
	warned []string
}

// standing is what a session has been allowed and refused, wherever its calls happen.
type standing struct {
	yolo atomic.Bool

	answers  sync.Mutex
	memory   sessions.Memory // of a session without an id
	refusals int             // in a row
}

// New returns a session whose calls happen on this machine. It opens nothing until it has to.
func New(options Options) *Session {
	if options.Notices == nil {
		options.Notices = io.Discard
	}
	if options.Web.Resolve == nil {
		options.Web.Resolve = egress.SystemResolver
	}
	s := &Session{options: options, standing: &standing{}}
	s.SetYolo(options.Session.Yolo)
	return s.At(nil)
}

// At returns the same session, with the same person and answers, for calls that happen where
// place says. With nil they happen on this machine, outside any sandbox, as an MCP server's do.
func (s *Session) At(place func(*config.Config, *gate.Session)) *Session {
	at := &Session{options: s.options, standing: s.standing, place: place}
	at.Guard = guard.Guard{Gate: at.current, Resolver: s.options.Web.Resolve, Veto: at.veto, Approver: at.hear, Checkpointer: keep.Checkpoints{}, Recorder: record.Log{}}
	return at
}

// SetYolo switches the prompts off or on for this session only.
func (s *Session) SetYolo(on bool) { s.yolo.Store(on) }

// Yolo reports whether the session has switched its prompts off.
func (s *Session) Yolo() bool {
	if !s.yolo.Load() {
		return false
	}
	cfg, err := s.options.Config()
	return err == nil && cfg.Approvals.RequiredBy == nil
}

// current returns the gate for the settings as they are now.
func (s *Session) current() (*gate.Gate, error) {
	cfg, err := s.options.Config()
	if err != nil {
		return nil, err
	}
	who := s.options.Session
	who.HostDir = who.Dir
	if cfg, err = gate.Settle(cfg, &who); err != nil {
		return nil, err
	}
	if who.Yolo, who.Answers = s.yolo.Load(), s.remembered; s.place != nil {
		s.place(cfg, &who)
	}
	if by := cfg.Approvals.RequiredBy; by != nil && who.Yolo {
		s.NoticeOnce("yolo mode stays off: " + by.String() + " requires approval")
	}
	for _, warning := range cfg.Warnings {
		s.NoticeOnce("warning: " + warning)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gate == nil || s.gate.Broken != nil || !s.gate.Config.Same(cfg) || !s.gate.Session.Equal(&who) {
		s.gate = gate.New(cfg, who)
	}
	if s.gate.Broken != nil {
		return nil, s.gate.Broken
	}
	return s.gate, nil
}

func (s *standing) remembered() sessions.Memory {
	s.answers.Lock()
	defer s.answers.Unlock()
	return s.memory
}

// Notice gives the person one line.
func (s *Session) Notice(text string) { fmt.Fprintln(s.options.Notices, "herma: "+text) }

// NoticeOnce gives the person a line, unless they have had it.
func (s *Session) NoticeOnce(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.warned, text) {
		s.warned = append(s.warned, text)
		s.Notice(text)
	}
}

// AwaitTeam fetches a team's policy that should hold and is not here yet.
func (s *Session) AwaitTeam(ctx context.Context) error {
	if cfg, err := s.options.Config(); err == nil && cfg.AwaitsTeam() {
		if err := team.FetchPolicy(ctx, cfg); err != nil {
			return fmt.Errorf("nothing runs without the team's policy: %w", err)
		}
	}
	return nil
}

// Admit is [guard.Guard.Admit], and notices a model that keeps running into refusals.
func (s *Session) Admit(ctx context.Context, call *action.Call) (*guard.Case, error) {
	if err := s.AwaitTeam(ctx); err != nil {
		return nil, err
	}
	c, err := s.Guard.Admit(ctx, call)
	if c == nil {
		return nil, err
	}
	if c.Notice != "" {
		s.Notice(c.Notice)
	}
	refusal, _ := errors.AsType[*action.Refusal](err)
	s.answers.Lock()
	defer s.answers.Unlock()
	if s.refusals++; refusal != nil && s.refusals == c.Gate.Config.Agent.RefusalLimit {
		refusal.Stop = true
		refusal.Message += fmt.Sprintf("\nThat is %d refusals in a row. Stop, and tell the user what you were trying to do.", s.refusals)
	}
	if refusal == nil || refusal.Stop {
		s.refusals = 0
	}
	return c, err
}

// Finish is [guard.Guard.Finish], and tells the person its line.
func (s *Session) Finish(ctx context.Context, c *guard.Case, outcome action.Outcome) (notice string) {
	if notice = s.Guard.Finish(ctx, c, outcome); notice != "" {
		s.Notice(notice)
	}
	return notice
}

// BeginTurn starts the count of refusals again, since what a person has just asked for is no retry,
// and has the next steps listed under that.
func (s *Session) BeginTurn(ctx context.Context, prompt string) {
	if current, err := s.Gate(); err == nil {
		keep.NotePrompt(ctx, current, prompt)
	}
	s.answers.Lock()
	defer s.answers.Unlock()
	s.refusals = 0
}

// Forget drops the session's grants, denials and yolo state.
func (s *Session) Forget() error {
	s.SetYolo(false)
	s.answers.Lock()
	s.memory = sessions.Memory{}
	s.answers.Unlock()
	id := s.options.Session.ID
	cfg, err := s.options.Config()
	if err != nil || id == "" {
		return err
	}
	store := sessions.Store{Home: cfg.Home.Dir}
	if memory, err := store.Load(id); err == nil && memory.Updated.IsZero() {
		return nil
	}
	return store.Update(id, func(memory *sessions.Memory) { *memory = sessions.Memory{} })
}

// Redactor masks the secrets in what is about to go to a model or a chat.
func (s *Session) Redactor() *secrets.Redactor {
	current, err := s.Gate()
	if err != nil {
		if cfg, err := s.options.Config(); err == nil { // only the project's policy is broken
			return cfg.Redactor()
		}
		return secrets.New()
	}
	return current.Redactor()
}

// Redact masks the secrets in text.
func (s *Session) Redact(text string) string { return s.Redactor().Redact(text) }
