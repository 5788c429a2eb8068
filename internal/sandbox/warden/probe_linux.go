package warden

import (
	"errors"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/thread"
)

// Obstacle says why a command can have no warden on this machine, or returns "".
// Outside a user namespace, a command of root's can become a user whom only a capability may read.
func Obstacle(asAnyUser bool) string {
	switch err := tryListener(); {
	case abis == nil:
		return "it does not know the system calls of " + runtime.GOARCH
	case errors.Is(err, unix.EBUSY):
		return "another seccomp listener is in place, as in some containers"
	case err != nil:
		return "the kernel lacks the seccomp listener of Linux 5.19"
	case asAnyUser && !confine.HasCapability(unix.CAP_SYS_PTRACE):
		return "root lacks CAP_SYS_PTRACE"
	case !errors.Is((&caller{thread: os.Getpid()}).read(0, []byte{0}), unix.EFAULT),
		startsWith("/proc/sys/kernel/yama/ptrace_scope", "3"), startsWith("/sys/fs/selinux/booleans/deny_ptrace", "1"):
		return "this machine lets no process read another's memory"
	}
	return ""
}

func startsWith(name, prefix string) bool {
	text, _ := os.ReadFile(name) // most kernels lack it
	return strings.HasPrefix(string(text), prefix)
}

// tryListener spends a thread only if a filter is in place, which may have a listener.
func tryListener() error {
	if mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); mode == 0 {
		if _, err := confine.NewListener(nil); !errors.Is(err, unix.EFAULT) {
			return err
		}
		return nil
	}
	result := make(chan error)
	thread.Apart(func() {
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // the next step needs it
		listener, err := confine.NewListener([]confine.Instruction{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}})
		unix.Close(listener)
		result <- err
	})
	return <-result
}
