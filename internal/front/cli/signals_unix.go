//go:build unix

package cli

import (
	"os"
	"os/signal"
	"syscall"
)

var userSignals = []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2}

func ignoreBackgroundReads() { signal.Ignore(syscall.SIGTTIN) }
