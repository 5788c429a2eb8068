// Package gate analyses a call and decides on it. It asks no one, runs nothing and
// writes nothing. It alone applies the rules to a call.
package gate

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/scan/tirith"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// Session says who is acting, and where. It is passed in, never guessed.
type Session struct {
	ID  string // names its stored answers; with none, they last as long as the process
	Via string // the way in, for the audit log
	Dir string // absolute: where it started, which decides the project
	// HostDir is where it started on this machine, if Dir is on another.
	HostDir string
	// User says whose calls these are, if not this machine's user's.
	User func() string
	// Answers holds the grants and denials of a session without an ID.
	Answers func() sessions.Memory

	// Scope picks its tools and skills. It is empty where no model of herma's chooses them.
	Scope config.Scope

	Yolo       bool
	Attendance Attendance
	InGateway  bool
	// Shared says that other people have sessions in this home, whose records this one may not read.
	Shared bool
	// InHook says that this runs before every call of another agent's, so a scanner that is merely installed is not started.
	InHook bool
	// AskOpenShell says that text typed into a running shell would not come through the gate.
	AskOpenShell bool
	// ForPerson says that output goes to a person's own terminal, not to a model.
	ForPerson bool
	// AskPrivate makes a loopback or private URL ask instead of being refused.
	AskPrivate bool

	// Place is set when commands and files are not on this machine.
	Place *Place
	// NoSudo says that the sandbox keeps sudo and its like from working.
	NoSudo bool
	// Confined says that the sandbox keeps protected paths from changing unless a person approves.
	Confined bool
	// Wrapped says that the whole agent is confined to its project, so a loss there that is kept needs no answer.
	Wrapped bool
}

// Attendance says who answers for a session.
type Attendance uint8

// The kinds of session.
const (
	Attended    Attendance = iota // the approver answers; with none, what would ask is refused
	Cron                          // approvals.cron_mode
	SingleQuery                   // approvals.single_query_mode
	Unattended                    // approvals.unattended_mode: webhooks and the API
)

// Place is a backend other than this machine.
type Place struct {
	Home     string
	Isolated bool
}

// Gate judges the actions of one session under one configuration. It is safe for concurrent use.
type Gate struct {
	Config   *config.Config
	Session  Session
	Paths    *paths.Policy
	Settings policy.Settings
	// Broken says why a policy cannot be read. Until it can, no call is decided.
	Broken error

	rules      *rules.Set
	vars       map[string]string
	urls       urlPolicy
	usesTirith func() bool
	host       func() string
	known      knownSecrets
}

// New returns a gate, with the policy of the session's project in its Config. It does little until it is asked something.
func New(cfg *config.Config, session Session) *Gate {
	settled, err := Settle(cfg, &session)
	return newGate(cmp.Or(settled, cfg), session, err)
}

func newGate(cfg *config.Config, session Session, broken error) *Gate {
	g := &Gate{Broken: broken, Config: cfg, Session: session, Paths: PathPolicy(cfg, session), Settings: policySettings(cfg, &session), rules: rules.Builtin()}
	g.vars = map[string]string{"HOME": g.Paths.Home}
	if session.Place == nil {
		g.vars["HERMES_HOME"] = cfg.Home.Dir
		if session.InGateway {
			g.vars["PPID"] = strconv.Itoa(os.Getpid())
		}
		for _, name := range []string{"USER", "TMPDIR"} {
			if value := cfg.Env.Get(name); value != "" {
				g.vars[name] = value
			}
		}
		for _, move := range g.Paths.Moves { // as in cat $KUBECONFIG
			if cfg.Env.Get(move.Variable) == move.To && g.Paths.Classify(move.To) == paths.Credential {
				g.vars[move.Variable] = move.To
			}
		}
	}
	g.usesTirith = sync.OnceValue(func() bool {
		if configured := tirith.IsConfigured(&cfg.Tirith); configured || session.InHook || !cfg.Tirith.Enabled {
			return configured
		}
		_, err := tirith.Locate(&cfg.Tirith)
		return err == nil
	})
	g.host = sync.OnceValue(hostname)
	return g
}

func policySettings(cfg *config.Config, session *Session) policy.Settings {
	a := &cfg.Approvals
	settings := policy.Settings{Deny: a.Deny, Ask: a.Ask, Allowlist: cfg.Allowlist, ClassScope: a.ClassScope, AsksAboutLosses: a.AsksAboutLosses, Imposed: imposed(cfg)}
	settings.ForPerson, settings.NeedsSecondPerson = session.ForPerson, a.NeedsSecondPerson
	settings.AllowlistIsManaged = slices.ContainsFunc(cfg.Layers, func(l *config.Layer) bool { return slices.Contains(l.Keys(), string(policy.Allows)) })
	settings.Origin = func(list policy.List, i int) policy.Origin {
		origin := cfg.OriginOfEntry(string(list), i)
		if origin.Project == nil {
			return policy.Origin{Source: origin.Source}
		}
		return policy.Origin{Source: origin.Source, Project: origin.Project.Project}
	}
	for _, grant := range a.Grants {
		settings.Grants = append(settings.Grants, policy.Grant(grant))
	}
	switch {
	case (session.Yolo || cfg.Yolo) && a.RequiredBy == nil:
		settings.Skip = policy.Yolo
	case a.Mode == config.ModeOff:
		settings.Skip = policy.ModeOff
	case [...]bool{Cron: a.CronApprove, SingleQuery: a.SingleQueryApprove, Unattended: a.UnattendedApprove}[session.Attendance]:
		settings.Skip = policy.Unwatched
	}
	return settings
}

// Withholds says why the session does not have a tool, or returns "" if it does.
func (g *Gate) Withholds(tool config.Tool) string { return g.Config.Withholds(g.Session.Scope, tool) }

// Rule is one kind of danger.
type Rule = rules.Rule

// Rules lists the built-in rules, for showing them.
func Rules() []*rules.Rule {
	all, _ := rules.Builtin().All() // a test parses every built-in pack
	return all
}

// Equal reports whether two descriptions of one session lead to the same decisions.
func (s *Session) Equal(other *Session) bool {
	samePlace := s.Place == other.Place || s.Place != nil && other.Place != nil && *s.Place == *other.Place
	return samePlace && s.Dir == other.Dir && s.Yolo == other.Yolo && s.NoSudo == other.NoSudo &&
		s.Confined == other.Confined
}
