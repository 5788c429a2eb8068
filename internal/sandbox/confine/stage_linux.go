package confine

import (
	"errors"
	"io"
	"math"
	"os"
	"strconv"
	"syscall"
	_ "unsafe" // for linkname

	"golang.org/x/sys/unix"

	_ "github.com/herma-guard/herma/internal/sandbox/confine/early" // it calls TakeOver
)

const exitFailed = 125

// TakeOver is for package early. It returns only if this process is no second stage.
//
//go:linkname TakeOver
func TakeOver() {
	if len(os.Args) != 2 || os.Args[0] != Name {
		return
	}
	if fd, err := strconv.Atoi(os.Args[1]); err == nil {
		reply := os.NewFile(uintptr(fd+1), "reply")
		_, _ = reply.WriteString(become(fd, reply).Error()) // silence is a failure too
	}
	syscall.Exit(exitFailed)
}

// become returns only if the command could not be confined and started.
func become(fd int, reply *os.File) error {
	if GainedPrivileges() {
		return errors.New("a set-user-ID program, or one with file capabilities, cannot host it")
	}
	var caught <-chan chan os.Signal
	if os.Getpid() == 1 {
		caught = catchSignals()
	}
	text, err := io.ReadAll(os.NewFile(uintptr(fd), "spec"))
	if err != nil {
		return err
	}
	spec, err := Decode(string(text))
	if err != nil {
		return err
	}
	if err := closeWaysOut(fd); err != nil {
		return err
	}
	line := fd + 2
	if err := spec.apply(line); err != nil {
		return err
	}
	if spec.Init {
		return spec.beInit(reply, line, caught)
	}
	if _, err := reply.WriteString(Ready); err != nil {
		return err
	}
	return failed("exec", spec.Program, syscall.Exec(spec.Program, spec.Args, spec.Env))
}

func (s *Spec) apply(line int) (err error) {
	if s.UserMap != "" {
		if err := s.mapIDs(); err != nil {
			return err
		}
	}
	if s.Loopback {
		if err := raiseLoopback(); err != nil {
			return failed("bring up", "lo", err)
		}
	}
	if err := s.listen(line); err != nil {
		return err
	}
	if s.NoNesting {
		if err := os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0); err != nil {
			return err
		}
	}
	var behind backstage
	if len(s.Rules) > 0 {
		if behind, err = s.mountView(); err != nil {
			return err
		}
	}
	if err := dropPrivileges(); err != nil {
		return err
	}
	if err := forbidTyping(); err != nil {
		return err
	}
	if s.Handled != 0 {
		if err := s.landlock(); err != nil {
			return err
		}
	}
	if len(s.Ward) > 0 {
		if err := s.ward(line, behind); err != nil {
			return err
		}
	}
	return os.Chdir(s.Dir)
}

// mapIDs keeps this order because the kernel takes a group's map only once setgroups is denied.
func (s *Spec) mapIDs() error {
	for _, file := range [...]struct{ name, text string }{{"uid_map", s.UserMap}, {"setgroups", "deny"}, {"gid_map", s.GroupMap}} {
		if err := os.WriteFile("/proc/self/"+file.name, []byte(file.text), 0); err != nil {
			return err
		}
	}
	return nil
}

// GainedPrivileges keeps Name from being a way to run anything as a program's owner.
func GainedPrivileges() bool {
	const atSecure = 23
	vector, err := unix.Auxv()
	for _, pair := range vector {
		if pair[0] == atSecure {
			return pair[1] != 0
		}
	}
	return err != nil
}

// closeWaysOut keeps the command from inheriting a folder, through which it
// would see the files as they are outside.
func closeWaysOut(first int) error {
	for fd := range first {
		if isDir(fd) {
			return errors.New("descriptor " + strconv.Itoa(fd) + " of the command is a folder")
		}
	}
	return os.NewSyscallError("close_range", unix.CloseRange(uint(first), math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// KeptByRoot lets root own files, switch users and serve, but not get round a mount.
const KeptByRoot uint64 = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETPCAP | 1<<unix.CAP_SETFCAP |
	1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_AUDIT_WRITE |
	1<<unix.CAP_IPC_LOCK | 1<<unix.CAP_SYS_NICE | 1<<unix.CAP_SYS_RESOURCE

// HasCapability takes one of the first 32.
func HasCapability(number int) bool {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // then it has none
	return sets[0].Effective&(1<<number) != 0
}

// dropPrivileges is for good: under no_new_privs not even root's exec brings one back.
func dropPrivileges() error {
	var kept uint64
	if os.Geteuid() == 0 {
		kept = KeptByRoot
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	for i := range sets {
		permitted := sets[i].Permitted & uint32(kept>>(32*i))
		sets[i] = unix.CapUserData{Permitted: permitted, Effective: permitted} // the ambient set goes with the inheritable
	}
	if err := unix.Capset(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capset", err)
	}
	return os.NewSyscallError("no_new_privs", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}

func isDir(fd int) bool { return kindOf(fd, "") == unix.S_IFDIR }

// kindOf does not wait for a network's disk.
func kindOf(dir int, name string) uint32 {
	var stat unix.Statx_t
	_ = unix.Statx(dir, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &stat) // then it is of none
	return uint32(stat.Mode & unix.S_IFMT)
}

func failed(action, path string, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: action, Path: strconv.Quote(path), Err: err}
}
