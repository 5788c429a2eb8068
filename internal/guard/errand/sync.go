package errand

import (
	"os"
	"path/filepath"
	"time"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
)

// pulseLife is how long a sign of life from herma sync counts.
const pulseLife = 20 * time.Second

func pulseFile(home config.Home) string { return filepath.Join(home.TeamDir(), "pulse") }

// Sync sees to it that an enrolled machine's herma sync is running. That ends by itself once there is nothing to do.
func Sync(g *gate.Gate) {
	if !g.Config.UnderTeam {
		return
	}
	if info, err := os.Stat(pulseFile(g.Config.Home)); err != nil || time.Since(info.ModTime()).Abs() > pulseLife {
		if Pulse(g.Config.Home); !Start(g, "sync", "--follow") {
			start("herma", g, "sync", "--follow") // for a program that links the library
		}
	}
}

// Pulse says that herma sync is running.
func Pulse(home config.Home) {
	_ = os.WriteFile(pulseFile(home), []byte("\n"), 0o600) // without it, more are started, and find the lock taken
}

// EndPulse has the next call start another.
func EndPulse(home config.Home) { _ = os.Remove(pulseFile(home)) } // or else it fades
