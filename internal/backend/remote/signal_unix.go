//go:build unix

package remote

import (
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func signalName(signal os.Signal) string {
	number, _ := signal.(syscall.Signal)
	return strings.TrimPrefix(unix.SignalName(number), "SIG")
}

// Detached keeps a helper program from getting the signals of the user's terminal.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
