// Package tools is the one path that every action takes: inspect, decide,
// approve, run, redact, record. Every way in calls it, and none decides for itself.
package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/egress"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/store/sessions"
	"github.com/herma-guard/herma/internal/tools/gate"
)

// Attendance says who answers for a session.
type Attendance uint8

// The kinds of session.
const (
	Attended    Attendance = iota // the approver answers; with none, what would ask is refused
	Cron                          // approvals.cron_mode
	SingleQuery                   // approvals.single_query_mode
	Unattended                    // approvals.unattended_mode: webhooks and the API
)

// Options make a Guard.
type Options struct {
	// Config is asked before every action, so that an edit takes effect at once.
	Config     func() (*config.Config, error)
	Session    gate.Session
	Attendance Attendance
	Approver   approval.Approver
	// Judge, if set, is asked before a person under approvals.mode: smart.
	Judge approval.Judge
	// Hooked says that the client runs its own commands, on this machine.
	Hooked bool
	// OpenRemote makes any backend but the local one.
	OpenRemote func(*config.Config, RemoteOptions) (backend.Backend, error)
	// Notices gets what the person should know, a line at a time.
	Notices io.Writer
	// Web holds a resolver and a dialer to use in place of the real ones.
	Web egress.Options
}

// Guard is the path for one session. It is safe for concurrent use.
type Guard struct {
	options Options
	*standing

	mu               sync.Mutex
	gate             *gate.Gate
	place            *place
	retired          []backend.Backend
	skillEnv         []string // names that loaded skills need
	skillCredentials []string
	warned           []string

	provisioned sync.Once
	connecting  sync.Mutex
	editing     sync.Mutex // two patches to one file must not start from the same text
	processes   processTable
	pruning     sync.WaitGroup
}

// standing is what a session has been allowed and refused, wherever its actions happen.
type standing struct {
	yolo atomic.Bool

	answers  sync.Mutex
	memory   sessions.Memory // of a session without an id
	refusals int             // in a row
}

// New returns a guard. It opens nothing until it has to.
func New(options Options) *Guard {
	if options.Notices == nil {
		options.Notices = io.Discard
	}
	if options.Web.Resolve == nil {
		options.Web.Resolve = egress.SystemResolver
	}
	options.Session.Resolve = options.Web.Resolve
	g := &Guard{options: options, standing: &standing{}}
	g.SetYolo(options.Session.Yolo)
	return g
}

// OnHost returns the same session's guard for what happens on this machine whichever backend
// runs its commands, such as an MCP server's work. The same person answers. Close it too.
func (g *Guard) OnHost() *Guard {
	options := g.options
	options.Hooked = true
	return &Guard{options: options, standing: g.standing}
}

// SetYolo switches the prompts off or on for this session only.
func (g *Guard) SetYolo(on bool) { g.yolo.Store(on) }

// Yolo reports whether the session has switched its prompts off.
func (g *Guard) Yolo() bool { return g.yolo.Load() }

// Gate returns the gate for the settings as they are now.
func (g *Guard) Gate() (*gate.Gate, error) {
	cfg, err := g.options.Config()
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	session := g.options.Session
	session.Yolo = g.Yolo()
	session.Unwatched = map[Attendance]bool{
		Cron: cfg.Approvals.CronApprove, SingleQuery: cfg.Approvals.SingleQueryApprove, Unattended: cfg.Approvals.UnattendedApprove,
	}[g.options.Attendance]
	if !g.options.Hooked {
		g.describePlace(cfg, &session)
	}
	if g.gate == nil || g.gate.Config != cfg || !g.gate.Session.Equal(&session) {
		g.gate = gate.New(cfg, session)
		for _, warning := range cfg.Warnings {
			g.warnOnce("warning: " + warning)
		}
	}
	return g.gate, nil
}

// warnOnce needs the lock.
func (g *Guard) warnOnce(text string) {
	if !slices.Contains(g.warned, text) {
		g.warned = append(g.warned, text)
		g.notice(text)
	}
}

func (g *Guard) notice(text string) { fmt.Fprintln(g.options.Notices, "herma: "+text) }

// Check decides without asking, running or recording.
func (g *Guard) Check(ctx context.Context, actions ...gate.Action) (gate.Result, error) {
	current, err := g.Gate()
	if err != nil {
		return gate.Result{}, err
	}
	return g.check(ctx, current, actions)
}

func (g *Guard) check(ctx context.Context, current *gate.Gate, actions []gate.Action) (gate.Result, error) {
	memory, err := current.Memory()
	if err != nil {
		return gate.Result{}, err
	}
	if current.Session.ID == "" {
		g.answers.Lock()
		memory = g.memory
		g.answers.Unlock()
	}
	return current.Check(ctx, memory, actions...), nil
}

// Forget drops the session's grants, denials, yolo state and what its skills were given.
func (g *Guard) Forget() error {
	g.SetYolo(false)
	g.answers.Lock()
	g.memory = sessions.Memory{}
	g.answers.Unlock()
	g.mu.Lock()
	g.skillEnv, g.skillCredentials = nil, nil
	g.mu.Unlock()
	current, err := g.Gate()
	if err != nil || current.Session.ID == "" {
		return err
	}
	store := sessions.Store{Home: current.Config.Home.Dir}
	if memory, err := store.Load(current.Session.ID); err == nil && memory.Updated.IsZero() {
		return nil
	}
	return store.Update(current.Session.ID, func(memory *sessions.Memory) { *memory = sessions.Memory{} })
}

// Close ends the session's background processes and releases its backend.
func (g *Guard) Close() error {
	g.processes.killAll()
	g.pruning.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.retire()
	var err error
	for _, b := range g.retired {
		err = errors.Join(err, b.Close())
	}
	g.retired = nil
	return err
}

// Redact masks the secrets in text that is about to go to a model or a chat.
func (g *Guard) Redact(text string) string {
	current, err := g.Gate()
	if err != nil {
		return secrets.New().Redact(text)
	}
	return current.Redactor().Redact(text)
}
