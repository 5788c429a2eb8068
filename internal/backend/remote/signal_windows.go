package remote

import (
	"os"
	"syscall"
)

func signalName(signal os.Signal) string {
	return map[os.Signal]string{os.Interrupt: "INT", syscall.SIGTERM: "TERM", os.Kill: "KILL"}[signal]
}

// Detached keeps a helper program from getting the signals of the user's terminal.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
