package confine

import (
	"errors"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// forbidTyping refuses the two ioctls that push input into a terminal, where
// the user's shell would run it outside the sandbox.
func forbidTyping() error {
	const (
		// ioctl's other numbers, for 32-bit programs on a 64-bit kernel. The
		// filter ignores the architecture: no other call is given these requests.
		ioctl32  = 54
		ioctlX32 = 1<<30 | 514
	)
	request := uint32(24) // the low half of args[1] in struct seccomp_data
	if runtime.GOARCH == "s390x" || runtime.GOARCH == "ppc64" || runtime.GOARCH == "mips64" || runtime.GOARCH == "mips" {
		request += 4
	}
	const load, ifEqual, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	filter := []Instruction{
		{Code: load}, // the call's number
		{Code: ifEqual, K: unix.SYS_IOCTL, Jt: 2},
		{Code: ifEqual, K: ioctl32, Jt: 1},
		{Code: ifEqual, K: ioctlX32, Jf: 3},
		{Code: load, K: request},
		{Code: ifEqual, K: unix.TIOCSTI, Jt: 2},
		{Code: ifEqual, K: unix.TIOCLINUX, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	if _, err := install(filter, 0); !errors.Is(err, unix.ENOSYS) {
		return err
	}
	return nil
}

// ward hands herma the calls that the spec's filter picks.
func (s *Spec) ward(line int, behind backstage) error {
	root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return failed("open", "/", err)
	}
	mounts, err := unix.Open("/proc/self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return failed("open", "/proc/self/ns/mnt", err)
	}
	table, err := openTable()
	if err != nil {
		return err
	}
	listener, err := NewListener(s.Ward)
	if err != nil {
		return err
	}
	unmirrored, errView := unix.FcntlInt(uintptr(behind.unmirrored), unix.F_DUPFD_CLOEXEC, 0) // sending closes them
	skeleton, errSkeleton := unix.FcntlInt(uintptr(behind.skeleton), unix.F_DUPFD_CLOEXEC, 0)
	if err := errors.Join(errView, errSkeleton); err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	return send(line, []byte{Warded}, listener, root, unmirrored, skeleton, mounts, table)
}

// NewListener puts a filter on this thread. Without one it fails with EFAULT, if the kernel could.
func NewListener(filter []Instruction) (int, error) {
	return install(filter, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
}

func install(filter []Instruction, flags uintptr) (int, error) {
	var program *unix.SockFprog
	if filter != nil {
		program = &unix.SockFprog{Len: uint16(len(filter)), Filter: (*unix.SockFilter)(&filter[0])}
	}
	// Without the flag, older kernels slow down every process that has a filter.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return -1, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}
