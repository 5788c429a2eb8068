package mcp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/sandbox"
	doors "github.com/herma-guard/herma/internal/sandbox/door"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/setting"
)

// confinement is a server's sandbox and proxy. It may have neither.
type confinement struct {
	launch *sandbox.Launch
	outlet *session.Outlet
}

func (c *confinement) close() {
	if c.launch.Close(); c.outlet != nil {
		c.outlet.Close()
	}
}

// confine gives a server the level and the proxy that a command gets. Close what it returns, even with an error.
func (s *screen) confine(cmd *exec.Cmd) (c confinement, err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	current, err := s.guard.Gate()
	if err = cmp.Or(cmd.Err, err); err != nil {
		return c, err
	}
	if cmd.Dir, err = filepath.Abs(cmd.Dir); err != nil {
		return c, err
	}
	cfg := current.Config
	places := gate.PathPolicy(cfg, gate.Session{Dir: filepath.ToSlash(cmd.Dir), Shared: current.Session.Shared}) // it runs here, whatever the backend
	options := sandbox.Options{
		Level: cfg.Terminal.Sandbox, Explicit: cfg.Terminal.SandboxExplicit && cfg.Terminal.Backend == setting.BackendLocal,
		NoNetwork: cfg.Security.Egress.IsSet(), Paths: places,
	}
	if options.Level == setting.SandboxWorkspace { // npx and uvx fetch a server into a cache
		sum := sha256.Sum256([]byte(s.origin))
		cache := fmt.Sprintf("%s/cache/mcp/%x", cfg.Home.Dir, sum[:6])
		if err := atomicfile.MkdirAll(cache, 0o700); err != nil {
			return c, err
		}
		options.Writable, cmd.Env = []string{cache}, slices.Concat(cmd.Env, sandbox.Caches(cache))
	}
	box, err := sandbox.New(options)
	if err != nil {
		return c, err
	}
	var ways *doors.Set
	if options.NoNetwork {
		reach := session.Reach{Environ: cmd.Env, Writable: options.Writable}
		for _, variable := range cmd.Env { // the user has named each that holds a secret
			name, _, _ := strings.Cut(variable, "=")
			reach.Keep = append(reach.Keep, name)
		}
		if c.outlet, err = s.guard.OpenOutlet(reach); err != nil {
			return c, err
		}
		cmd.Env, ways = c.outlet.Environ, &c.outlet.Doors
	}
	keys := append(current.SharedKeys(), sandbox.KeysOf(places.Home, filepath.Base(cmd.Path), "")...)
	c.launch, err = box.Wrap(cmd, need.Set{Keys: keys, Lasting: true}, ways)
	return c, err
}
