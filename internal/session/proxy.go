package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/egress/proxy"
	"github.com/herma-guard/herma/internal/egress/registry"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/guard/gate"
)

const (
	// onceLasts is the pause after which "once" is used up, since one command makes many connections.
	onceLasts = time.Minute
	// refusalLasts keeps a program's own retries from asking again.
	refusalLasts = 2 * time.Second
)

// Proxy returns the proxy for one run of a confined program. Each endpoint is a call of this session.
// allowed and bindings add to security.egress.allow and .credentials, and are written as those are.
// writable are the folders that the program can change besides the usual ones. No tool in them is asked for its registry.
func (s *Session) Proxy(allowed []string, bindings map[string][]string, writable ...string) (*proxy.Proxy, error) {
	current, err := s.Gate()
	if err != nil {
		return nil, err
	}
	if _, err := current.Endpoints(); err != nil {
		return nil, err
	}
	n := &network{session: s, registries: registriesOf(current, writable), seen: map[urls.Endpoint]visit{}}
	if n.hosts, err = urls.ParseEndpoints(allowed); err != nil {
		return nil, err
	}
	options := proxy.Options{Options: s.WebOptions(), Allowed: n.allowed, Admit: n.admit, RootFiles: n.registries.RootFiles, GitProxyKeys: n.registries.GitProxyKeys}
	options.Getenv = current.Config.Env.Get // the proxy reads it only now
	if options.Bindings, err = bind(current, bindings); err != nil {
		return nil, err
	}
	for _, b := range options.Bindings {
		n.hosts = append(n.hosts, b.Hosts...)
	}
	n.hosts = append(n.hosts, n.registries.Named...)
	for _, login := range n.registries.Logins {
		options.Bindings = append(options.Bindings, proxy.Binding{Name: login.Variable, Value: login.Password, Hosts: urls.Endpoints{login.Host}, IsPart: true})
	}
	return proxy.New(options)
}

func registriesOf(current *gate.Gate, writable []string) *registry.Registries {
	env, home := current.Config.Env, current.Paths.Home
	machine := registry.Machine{Environ: env.All(), Home: home, Project: current.Paths.Project}
	if machine.Project == "" && current.Session.Dir != home {
		machine.Project = current.Session.Dir
	}
	machine.Writable = []string{"/tmp", "/var/tmp", "/dev/shm", env.Get("TMPDIR"), env.Get("XDG_CACHE_HOME"), env.Get("GOMODCACHE")}
	machine.Writable = slices.Concat(machine.Writable, writable, current.Paths.SafeRoots)
	for _, cache := range []string{".cache", "Library/Caches", ".npm", "go/pkg", ".cargo/registry", ".cargo/git"} {
		machine.Writable = append(machine.Writable, filepath.Join(home, cache))
	}
	return registry.Find(machine)
}

// bind finds each bound variable's hosts, and its value: in the environment or, if the user has bound it, in the project's .env.
// An agent that lacks a key is not to spend the project's.
func bind(current *gate.Gate, extra map[string][]string) ([]proxy.Binding, error) {
	configured := current.Config.Security.Egress.Credentials
	names := slices.AppendSeq(slices.Collect(maps.Keys(configured)), maps.Keys(extra))
	slices.Sort(names)
	var bindings []proxy.Binding
	for _, name := range slices.Compact(names) {
		hosts, err := urls.ParseEndpoints(slices.Concat(configured[name], extra[name]))
		if err != nil {
			return nil, fmt.Errorf("the hosts of %s: %w", name, err)
		}
		value := current.Config.Env.Get(name)
		if own := os.Getenv(name); own != "" && extra[name] != nil {
			value = own // a wrapped agent's key, not the one that herma's .env holds under that name
		}
		if project := current.Paths.Project; value == "" && project != "" && configured[name] != nil {
			if value, err = config.DotenvValue(filepath.Join(project, ".env"), name); err != nil {
				return nil, err
			}
		}
		bindings = append(bindings, proxy.Binding{Name: name, Value: value, Hosts: hosts})
	}
	return bindings, nil
}

// network decides on every connection of a run, but asks and records only when an endpoint is new or its standing has changed.
type network struct {
	session    *Session
	registries *registry.Registries

	mu    sync.Mutex
	hosts urls.Endpoints // besides those in the settings
	seen  map[urls.Endpoint]visit
}

// visit is what came of an endpoint's last call.
type visit struct {
	decided action.Verdict // before anyone was asked
	refusal *action.Refusal
	at      time.Time
}

// holds reports whether the visit stands for another connection, on which the gate has decided so.
func (v *visit) holds(decided action.Verdict) bool {
	switch {
	case v.at.IsZero():
		return false
	case decided == action.Allow:
		return v.refusal == nil
	case decided == action.Block:
		return v.refusal != nil && v.refusal.By != byInbox // or else the answer has come since
	case v.decided != action.Ask:
		return false
	case v.refusal == nil:
		return time.Since(v.at) < onceLasts
	}
	return v.refusal.By == byNobody || time.Since(v.at) < refusalLasts
}

func (n *network) allowed() urls.Endpoints {
	var listed urls.Endpoints
	if current, err := n.session.Gate(); err == nil {
		listed, _ = current.Endpoints() // the gate has refused the connection
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Concat(listed, n.hosts)
}

func (n *network) call(to urls.Endpoint) *action.Call {
	n.mu.Lock()
	defer n.mu.Unlock()
	return &action.Call{Actions: []action.Action{{Kind: action.Connect, Text: to.String(), Allowed: n.hosts}}}
}

// decide turns to the tools' default registries only in place of a question, since that starts programs.
func (n *network) decide(ctx context.Context, to urls.Endpoint) (*guard.Case, error) {
	c, err := n.session.Decide(ctx, n.call(to))
	if err != nil || c.Verdict != action.Ask || !n.registries.IsDefault(ctx, to) {
		return c, err
	}
	n.mu.Lock()
	n.hosts = append(n.hosts, to)
	n.mu.Unlock()
	return n.session.Decide(ctx, n.call(to))
}

func (n *network) admit(ctx context.Context, to urls.Endpoint) error {
	c, err := n.decide(ctx, to)
	if err != nil {
		return err
	}
	n.mu.Lock()
	last := n.seen[to]
	n.mu.Unlock()
	if !last.holds(c.Verdict) {
		last = visit{decided: c.Verdict}
		if last.refusal, err = n.hear(ctx, to); err != nil {
			return err
		}
	}
	if last.refusal == nil || last.at.IsZero() {
		last.at = time.Now()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.seen[to] = last; last.refusal != nil {
		return last.refusal
	}
	return nil
}

// hear takes an endpoint along the whole path. A refusal does not count against the model, which may not know of the connection.
func (n *network) hear(ctx context.Context, to urls.Endpoint) (*action.Refusal, error) {
	c, err := n.session.Guard.Admit(ctx, n.call(to))
	if refusal, ok := errors.AsType[*action.Refusal](err); ok {
		return refusal, nil
	} else if err != nil {
		return nil, err
	}
	if c.Ruling.Verdict != action.Allow { // a client's own prompt never sees a connection
		n.session.Finish(ctx, c, action.Outcome{Status: action.Refused})
		return &action.Refusal{Message: c.Gate.Refusal(c.Findings, nobodyToAsk, ""), Findings: c.Findings, By: byNobody}, nil
	}
	n.session.Finish(ctx, c, action.Outcome{Status: action.Ran})
	return nil, nil
}
