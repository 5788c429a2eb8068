// Package gate is the first half of the one path: inspect, then decide. It
// asks no one and runs nothing, and it is lean enough for herma-hook.
package gate

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/scan/tirith"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// Session says who is acting, and where. It is passed in, never guessed.
type Session struct {
	ID  string // names its stored answers; with none, they last as long as the process
	Via string // the way in, for the audit log
	Dir string // absolute: where it started, which decides the project

	Yolo      bool
	Unwatched bool // nobody can be asked, and its mode approves
	InGateway bool
	// Shared says that other people have sessions in this home, whose records this one may not read.
	Shared bool
	// InHook says that this runs before every call of another agent's, so a scanner that is merely installed is not started.
	InHook bool
	// AskOpenShell says that text typed into a running shell would not come through the gate.
	AskOpenShell bool
	// AskPrivate makes a loopback or private URL ask instead of being refused.
	AskPrivate bool

	// Place is set when commands and files are not on this machine.
	Place *Place
	// NoSudo says that the sandbox keeps sudo and its like from working.
	NoSudo bool
	// Confined says that the sandbox keeps protected paths from changing unless a person approves.
	Confined bool
	// Resolve looks up the hosts of URLs. Without it, a name is refused as unresolved.
	Resolve urls.Resolver
}

// Place is a backend other than this machine.
type Place struct {
	Home     string
	Isolated bool
}

// Gate judges the actions of one session under one configuration. It is safe for concurrent use.
type Gate struct {
	Config  *config.Config
	Session Session
	Paths   *paths.Policy

	vars       map[string]string
	urls       urlPolicy
	usesTirith func() bool
	redactor   func() *secrets.Redactor
}

// New returns a gate. It does little until it is asked something.
func New(cfg *config.Config, session Session) *Gate {
	g := &Gate{Config: cfg, Session: session, Paths: pathPolicy(cfg, session)}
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
	}
	g.usesTirith = sync.OnceValue(func() bool {
		if configured := tirith.IsConfigured(&cfg.Tirith); configured || session.InHook || !cfg.Tirith.Enabled {
			return configured
		}
		_, err := tirith.Locate(&cfg.Tirith)
		return err == nil
	})
	g.redactor = sync.OnceValue(func() *secrets.Redactor {
		return secrets.New(append(secrets.Held(append(cfg.Env.All(), cfg.Env.FromFiles()...)), cfg.Secrets()...)...)
	})
	return g
}

func pathPolicy(cfg *config.Config, session Session) *paths.Policy {
	options := paths.Options{Protected: cfg.Security.ProtectedPaths, SafeRoots: cfg.Security.WriteSafeRoots, Shared: session.Shared}
	if cfg.Security.ProtectInstructionFiles {
		options.InstructionNames = append([]string{"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "SOUL.md", "HERMES.md", ".hermes.md", ".cursorrules"},
			cfg.Security.InstructionPatterns...)
	}
	if session.Place != nil {
		options.Home, options.Remote = session.Place.Home, true
		if session.Dir != options.Home && session.Dir != "/" && !paths.IsSystemDir(session.Dir) {
			options.Project = session.Dir
		}
		return paths.New(options)
	}
	options.Home, options.TempDir = cfg.Home.User, cfg.Env.Get("TMPDIR")
	options.HermesHomes = []string{cfg.Home.Dir, cfg.Home.Root, cfg.ManagedDir}
	options.Project = paths.FindProject(session.Dir, cfg.Home.User)
	if self, err := os.Executable(); err == nil && (filepath.Base(self) == "herma" || filepath.Base(self) == "herma-hook") {
		if runtime.GOOS != "linux" { // there the kernel has resolved it
			self = paths.Resolve(self, true)
		}
		for _, name := range [...]string{"herma", "herma-hook", "herma-modal"} {
			options.Programs = append(options.Programs, filepath.Join(filepath.Dir(self), name))
		}
	}
	return paths.New(options)
}

// Secrets masks secrets whatever the settings say, as for a log or a third party.
func (g *Gate) Secrets() *secrets.Redactor { return g.redactor() }

// Redactor masks secrets in what a model or a chat is shown. It is nil if the user has switched that off.
func (g *Gate) Redactor() *secrets.Redactor {
	if !g.Config.Security.RedactSecrets {
		return nil
	}
	return g.redactor()
}

// Memory returns the session's stored answers.
func (g *Gate) Memory() (sessions.Memory, error) {
	if g.Session.ID == "" {
		return sessions.Memory{}, nil
	}
	return sessions.Store{Home: g.Config.Home.Dir}.Load(g.Session.ID)
}

// Result is a decision with the analysis that it came from.
type Result struct {
	policy.Decision
	Reports []*shell.Report // one for each command or piece of code
}

// Check decides on actions that are to happen together.
func (g *Gate) Check(ctx context.Context, memory sessions.Memory, actions ...Action) Result {
	result := Result{Decision: policy.Decision{Verdict: action.Allow, Gate: policy.NoFindings}}
	for i := range actions {
		c := policy.Case{Paths: g.Paths, Memory: memory, Yolo: g.Session.Yolo, Unwatched: g.Session.Unwatched}
		// A fetch starts from this machine, wherever commands run.
		c.Isolated = g.Session.Place != nil && g.Session.Place.Isolated && actions[i].Kind != Fetch
		if report := g.inspect(ctx, &actions[i], &c); report != nil {
			result.Reports = append(result.Reports, report)
		}
		result.add(policy.Decide(&c, g.Config))
	}
	return result
}

func (r *Result) add(d policy.Decision) {
	if d.Verdict < r.Verdict || r.Gate == policy.NoFindings {
		r.Verdict, r.Gate = d.Verdict, d.Gate
	}
	earlier := r.Findings
	for _, f := range d.Findings {
		if !slices.ContainsFunc(earlier, func(e action.Finding) bool {
			return e.Rule == f.Rule && e.Detail == f.Detail && slices.Equal(e.Targets, f.Targets)
		}) {
			r.Findings = append(r.Findings, f)
		}
	}
	r.Cleared = append(r.Cleared, d.Cleared...)
}

// Equal reports whether two descriptions of one session lead to the same decisions.
func (s *Session) Equal(other *Session) bool {
	samePlace := s.Place == other.Place || s.Place != nil && other.Place != nil && *s.Place == *other.Place
	return samePlace && s.Dir == other.Dir && s.Yolo == other.Yolo && s.Unwatched == other.Unwatched && s.NoSudo == other.NoSudo &&
		s.Confined == other.Confined
}
