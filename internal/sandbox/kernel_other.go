//go:build !linux

package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
)

func probe(*Options) kernel {
	if runtime.GOOS != "darwin" {
		return kernel{lack: "herma has no sandbox for " + runtime.GOOS}
	}
	// It fails inside another Seatbelt sandbox.
	if err := exec.Command(sandboxExec, "-p", seatbeltHeader, "/usr/bin/true").Run(); err != nil {
		return kernel{lack: fmt.Sprintf("%s does not work here (%v)", sandboxExec, err)}
	}
	return kernel{seatbelt: true}
}

func (namespaces) enter(*syscall.SysProcAttr, bool) {}

func isolate(*syscall.SysProcAttr) {}

func isLocalDisk(string) bool { return false }
