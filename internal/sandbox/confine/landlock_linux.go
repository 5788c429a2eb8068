package confine

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The three system calls are made here because go-landlock links C code
// wherever cgo is on, and would have to be initialised before this package.

// LandlockABI returns the kernel's version of Landlock, or 0 if it has none.
func LandlockABI() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

func (s *Spec) landlock() error {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: s.Handled, Scoped: s.Scoped}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return os.NewSyscallError("landlock_create_ruleset", errno)
	}
	for _, grant := range s.Grants {
		if fd, err := unix.Open(grant.Path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
			allow(ruleset, fd, grant.Rights&s.Handled)
			unix.Close(fd)
		}
	}
	// /dev/stdout and its like open the stream's file anew, wherever that is.
	for fd := range 3 {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY {
			allow(ruleset, fd, (WriteFile|Truncate)&s.Handled)
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}

// allow ignores failure, as for a pipe: a grant that is missing opens nothing.
func allow(ruleset uintptr, fd int, rights uint64) {
	if !isDir(fd) {
		rights &= ReadFile | WriteFile | Truncate | Connect
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
}
