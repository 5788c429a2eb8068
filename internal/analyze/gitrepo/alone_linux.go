package gitrepo

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/thread"
)

// program is git itself, also where a script stands for it, since that may have to fork.
func program() string {
	name, err := exec.LookPath("git")
	if err != nil {
		return "git" // starting it reports that
	}
	if file, err := os.Open(name); err == nil {
		defer file.Close()
		var start [2]byte
		if _, _ = file.Read(start[:]); string(start[:]) == "#!" {
			where := exec.Command(name, "--exec-path")
			where.Dir = "/"
			if out, err := where.Output(); err == nil {
				return strings.TrimSpace(string(out)) + "/git"
			}
		}
	}
	return "git"
}

// startAlone starts a git that cannot fork. A confined program can change a repository's settings after they have been
// read, so no list of them keeps a filter from running. Go's own children and threads share memory, and git's children do not.
func startAlone(cmd *exec.Cmd) error {
	const load, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_RET | unix.BPF_K
	const ifEqual, ifSet = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
	const flagsAt = 16                                                                        // in struct seccomp_data
	fork, isKnown := map[string]uint32{"amd64": 57, "arm64": unix.SYS_CLONE3}[runtime.GOARCH] // musl's; arm64 has none
	if !isKnown {
		return cmd.Start()
	}
	filter := []unix.SockFilter{
		{Code: load},
		{Code: ifEqual, K: unix.SYS_CLONE3, Jt: 4}, // its flags are out of sight, and its callers fall back
		{Code: ifEqual, K: fork, Jt: 3},
		{Code: ifEqual, K: unix.SYS_CLONE, Jf: 3},
		{Code: load, K: flagsAt},
		{Code: ifSet, K: unix.CLONE_VM, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	result := make(chan error)
	thread.Apart(func() {
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // the next step needs it
		_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
		if errno != 0 && errno != unix.ENOSYS && errno != unix.EINVAL { // without seccomp there is no warden either
			result <- os.NewSyscallError("seccomp", errno)
			return
		}
		result <- cmd.Start()
	})
	return <-result
}
