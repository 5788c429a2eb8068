// Package supervisor keeps a wrapped program. It stays outside the sandbox, and with it the keys,
// the proxy, the guard's decisions, the checkpoints and the log.
package supervisor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/backend/local"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/session"
)

// Options say what to run. Of the Session, only Dir counts.
type Options struct {
	session.Options
	Args       []string
	Environ    []string
	AllowHosts []string
	Publish    []uint16
	Hooks      Hooks
	// Starting is called once the checkpoint is taken. Its signals are passed on to the program.
	Starting func() <-chan os.Signal
}

// run is one wrapped program.
type run struct {
	Options
	config  *config.Config
	gate    *gate.Gate
	project string
	agents  func() ([]agent, error)
	agent   agent

	tree     sandbox.Tree
	job      *local.Tree
	home     *os.Root // the agent's own, if it gets one
	cache    *os.Root
	controls []string // by which the project can have something run outside
	keyed    []string // the project's files that are read-only for a bound key's sake
	outlet   *session.Outlet
	env      []string    // what is set for it
	hooked   atomic.Bool // the hook has been heard from
}

// Run runs a program confined. There is a report if it may have started.
func Run(ctx context.Context, options Options) (*Report, error) {
	options.Session = gate.Session{
		ID: "wrap-" + strings.ToLower(rand.Text()[:12]), Via: "wrap", Dir: options.Session.Dir,
		Wrapped: true, Confined: true, NoSudo: true, Shared: true, // the last hides the inbox and the log
	}
	r, guard := &run{Options: options, agents: sync.OnceValues(parseAgents)}, session.New(options.Options)
	go func() { _, _ = r.agents() }() // while the settings load
	if err := guard.AwaitTeam(ctx); err != nil {
		return nil, err
	}
	box, err := r.check(guard)
	if err != nil {
		return nil, err
	}
	if note := box.Status().Note; note != "" {
		fmt.Fprintln(r.Notices, "herma: "+note)
	}
	defer r.tree.Points.Release()
	if r.job, err = local.StartTree(box); err != nil {
		return nil, err
	}
	defer r.job.Close()
	cmd, err := r.prepare(guard)
	for _, root := range [...]*os.Root{r.home, r.cache} {
		if root != nil {
			defer root.Close()
		}
	}
	if r.outlet != nil {
		defer r.outlet.Close()
	}
	if err == nil && len(r.tree.Points) > 0 { // before the checkpoint, which the person may interrupt
		err = r.job.Keep()
	}
	if err != nil {
		return nil, err
	}
	var ports []published
	for _, port := range slices.Compact(slices.Sorted(slices.Values(r.Publish))) {
		p, err := publish(port)
		if err != nil {
			return nil, err
		}
		defer p.Close()
		ports = append(ports, p)
	}
	return r.keep(ctx, box, cmd, ports)
}

// check refuses what cannot be confined, before anything is changed.
func (r *run) check(guard *session.Session) (box *sandbox.Sandbox, err error) {
	if r.gate, err = guard.Gate(); err != nil {
		return nil, err
	}
	if r.config, r.project = r.gate.Config, r.gate.Paths.Project; r.project == "" {
		return nil, fmt.Errorf("%s is not a project, and too much would be writable: start in a project's folder", r.Session.Dir)
	}
	return sandbox.New(sandbox.Options{Paths: r.gate.Paths, Writable: []string{r.folder("cache")}, Tree: &r.tree})
}

func (r *run) getenv(name string) string { return lookUp(r.Environ, name) }

func lookUp(environ []string, name string) string {
	for _, variable := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// prepare works out the program's files, network, arguments and environment.
func (r *run) prepare(guard *session.Session) (*exec.Cmd, error) {
	program, err := exec.LookPath(r.Args[0])
	if err != nil {
		return nil, err
	}
	others, err := r.agents()
	if err != nil {
		return nil, err
	}
	for i := range others {
		others[i].place(r.config.Home.User, func(name string) string {
			if name == "HERMES_HOME" {
				return r.config.Home.Dir // that of the active profile
			}
			return r.getenv(name)
		})
	}
	if i := slices.IndexFunc(others, func(a agent) bool { return a.runs(program) }); i >= 0 {
		r.agent = others[i]
		others = slices.Delete(others, i, i+1)
	}
	if err := r.layOut(others); err != nil {
		return nil, err
	}
	hookArgs, err := r.addHook()
	if err != nil {
		return nil, err
	}
	reach := session.Reach{Hosts: slices.Clone(r.AllowHosts), Keys: map[string][]string{}, Environ: r.Environ, Keep: r.config.Terminal.EnvPassthrough, Writable: r.tree.Writable}
	getenv := r.getenv
	if r.agent.Dotenv {
		getenv = r.config.Env.Get
	}
	if err := r.agent.addReach(&reach, getenv); err != nil {
		return nil, err
	}
	if r.outlet, err = guard.OpenOutlet(reach); err != nil {
		return nil, err
	}
	if self, err := os.Executable(); err == nil && filepath.Base(self) == "herma" {
		connect := programs.Quote("ProxyCommand=" + programs.Quote(self) + " wrap --connect %h:%p")
		r.env = append(r.env, "GIT_SSH_COMMAND="+cmp.Or(r.getenv("GIT_SSH_COMMAND"), "ssh")+" -o "+connect)
	}
	r.maskFiles(program, slices.Collect(maps.Keys(reach.Keys)))
	return &exec.Cmd{
		Path: program, Args: slices.Concat(r.Args[:1], hookArgs, r.agent.arguments(r.project, r.Args[1:])), Dir: r.Session.Dir,
		Env: slices.Concat(r.outlet.Environ, r.env, r.agent.Env, []string{keep.InCall + "=" + r.Session.ID}),
	}, nil
}

// keep runs the program between two checkpoints.
func (r *run) keep(ctx context.Context, box *sandbox.Sandbox, cmd *exec.Cmd, ports []published) (*Report, error) {
	step, err := r.begin(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	r.protectUnkept(step)
	git, err := r.watchRepositories(box)
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(ctx)
	stopWalking := sandbox.Watch(git.check)
	stopWatching := sandbox.Watch(func() {
		git.sync()
		_ = r.syncLogin() // the last one is reported
	})
	r.outlet.Doors.Hooks = func(listener net.Listener) { r.serveHooks(running, listener) }
	for _, port := range ports {
		go port.serve(r.job.Launch)
	}
	status, err := r.job.Run(ctx, cmd, &r.outlet.Doors, r.Starting)
	stop()
	stopWalking()
	stopWatching()
	report := &Report{Status: status, Project: paths.Resolve(r.project, true), Hosts: r.outlet.Refused(), Findings: r.job.End()}
	report.Unhooked = r.agent.name != "" && !r.hooked.Load()
	git.close(report)
	r.explain(report, step, began)
	r.end(ctx, step, report)
	return report, errors.Join(err, r.syncLogin())
}
