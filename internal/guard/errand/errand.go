// Package errand starts work that no call should wait for.
package errand

import (
	"os/exec"

	"github.com/herma-guard/herma/internal/guard/gate"
)

// Start runs a command of herma's in the gate's home, apart from the caller. It reports whether there is a herma to run it.
func Start(g *gate.Gate, args ...string) bool {
	if len(g.Paths.Programs) == 0 {
		return false
	}
	start(g.Paths.Programs[0], g, args...)
	return true
}

func start(program string, g *gate.Gate, args ...string) {
	herma := exec.Command(program, args...)
	herma.Env, herma.SysProcAttr = append(g.Config.Env.All(), "HERMES_HOME="+g.Config.Home.Dir), detached()
	if herma.Start() == nil {
		go func() { _ = herma.Wait() }()
	}
}
