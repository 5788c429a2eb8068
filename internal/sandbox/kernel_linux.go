package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// probe tries less for a tree, which has no weaker level to fall back to: its start says if a step fails.
func probe(options *Options) kernel {
	if lack := cannotReexec(); lack != "" {
		return kernel{lack: lack}
	}
	var k kernel
	// Version 1 forbids every move between folders, which breaks ordinary work.
	if abi := confine.LandlockABI(); abi >= 2 {
		k.landlock = abi
	}
	if errors.Is(unix.MountSetattr(-1, "", 0, &unix.MountAttr{}), unix.ENOSYS) {
		k.lack = "the kernel lacks mount_setattr, which came with Linux 5.12"
		return k
	}
	ways := []namespaces{oneUser}
	if os.Geteuid() == 0 {
		ways = []namespaces{mountOnly, everyUser, onlyRoot}
	}
	var err error
	for _, way := range ways {
		if way == mountOnly && k.landlock == 0 {
			continue // nothing would keep the command out of other processes' /proc
		}
		if options.Tree == nil || !way.seemsAllowed() {
			err = way.try(options.NoNetwork && options.Tree == nil)
		}
		if err == nil {
			k.namespaces, k.noWarden = way, warden.Obstacle(way == mountOnly)
			return k
		}
	}
	cause := cmp.Or(forbiddingSysctl(), "a container or another sandbox usually forbids them")
	k.lack = fmt.Sprintf("this process may not use user and mount namespaces (%v); %s", err, cause)
	return k
}

func cannotReexec() string {
	if _, err := os.Stat("/proc/self/exe"); err != nil {
		return "/proc is not mounted"
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-buildmode" && setting.Value != "exe" && setting.Value != "pie" {
				return "herma was built with -buildmode=" + setting.Value + ", so it has no program of its own to start"
			}
		}
	}
	return ""
}

func (n namespaces) seemsAllowed() bool {
	if n == mountOnly {
		return confine.HasCapability(unix.CAP_SYS_ADMIN)
	}
	filters, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0) // then the kernel has none
	return n == oneUser && filters == 0 && forbiddingSysctl() == ""
}

func forbiddingSysctl() string {
	for _, sysctl := range [...]struct{ name, forbids string }{
		{"kernel.apparmor_restrict_unprivileged_userns", "1"},
		{"kernel.unprivileged_userns_clone", "0"},
		{"user.max_user_namespaces", "0"},
	} {
		value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(sysctl.name, ".", "/")) // most kernels lack some
		if strings.TrimSpace(string(value)) == sysctl.forbids {
			return "the sysctl " + sysctl.name + " is " + sysctl.forbids
		}
	}
	return ""
}

// try costs a fork and no program's start: on Unshareflags Go's child changes a
// mount, and it then fails to run a path that cannot exist.
func (n namespaces) try(noNetwork bool) error {
	if n == oneUser {
		if err := unix.Access("/proc/self/uid_map", unix.W_OK); err != nil {
			return &os.PathError{Op: "write", Path: "/proc/self/uid_map", Err: err}
		}
	}
	attributes := &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	n.enter(attributes, noNetwork)
	attributes.Cloneflags &^= syscall.CLONE_NEWNS
	_, err := syscall.ForkExec("/proc/self/exe/none", nil, &syscall.ProcAttr{Sys: attributes})
	if errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// enter makes a child start in new namespaces, able to set them up.
func (n namespaces) enter(attributes *syscall.SysProcAttr, noNetwork bool) {
	if n == noNamespaces {
		return
	}
	attributes.Cloneflags |= syscall.CLONE_NEWNS
	if noNetwork {
		attributes.Cloneflags |= syscall.CLONE_NEWNET
	}
	if n == mountOnly {
		return
	}
	attributes.Cloneflags |= syscall.CLONE_NEWUSER
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_RESOURCE}
	switch n {
	case everyUser:
		attributes.UidMappings, attributes.GidMappings = sameIDs("uid_map"), sameIDs("gid_map")
		attributes.GidMappingsEnableSetgroups = true
	case onlyRoot:
		attributes.UidMappings = []syscall.SysProcIDMap{{Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	default:
		// Go copies the whole address space for a child in a user namespace, so as to write
		// its maps meanwhile. This one maps itself, and can start as any other child does.
		attributes.Cloneflags |= syscall.CLONE_VM | syscall.CLONE_VFORK
	}
}

// isolate gives a child processes of its own, which all end when it does.
func isolate(attributes *syscall.SysProcAttr) {
	attributes.Cloneflags |= syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC
}

// sameIDs maps every id that this process knows to itself.
func sameIDs(file string) []syscall.SysProcIDMap {
	text, _ := os.ReadFile("/proc/self/" + file) // an empty map fails the probe
	ranges := []syscall.SysProcIDMap{}
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ranges
}

// isLocalDisk reports whether a folder is where making files is quick.
func isLocalDisk(dir string) bool {
	const zfs = 0x2fc12fc1
	var disk unix.Statfs_t
	_ = unix.Statfs(dir, &disk) // then it is of no kind
	return slices.Contains([]uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC, zfs, unix.OVERLAYFS_SUPER_MAGIC, unix.TMPFS_MAGIC,
	}, uint32(disk.Type))
}
