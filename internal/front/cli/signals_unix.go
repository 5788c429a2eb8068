//go:build unix

package cli

import (
	"os"
	"syscall"
)

var userSignals = []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2}
