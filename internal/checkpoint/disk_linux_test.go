package checkpoint

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// inOwnMounts runs the test again in a mount namespace that ends with it, and reports whether this is that run.
func inOwnMounts(t *testing.T) bool {
	if os.Getenv("CHECKPOINT_TEST_MOUNTS") != "" {
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "CHECKPOINT_TEST_MOUNTS=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	switch out, err := cmd.CombinedOutput(); {
	case cmd.ProcessState == nil || strings.Contains(string(out), "--- SKIP"):
		lack(t, fmt.Sprintf("cannot mount a tmpfs: %v %s", err, out))
	case err != nil:
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func (s *scratch) mountSmallDisk(dir string) {
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=512k"); err != nil {
		s.Skip(err)
	}
	s.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
}

func TestStoreOnFullDisk(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	s := newScratch(t, notes+" && head -c 900000 /dev/urandom > big")
	s.mountSmallDisk(s.user)
	if _, err := s.Begin(t.Context(), Call{Project: s.root}); err == nil || !strings.Contains(err.Error(), "no space") {
		t.Errorf("with too little room: %v", err)
	}
	s.run("rm big")
	s.must(s.Prune(t.Context()))
	before := s.picture()
	s.step("rm -r d; echo agent > f")

	s.begin("agent", "rm link")
	s.run("rm link; cat /dev/zero > ~/ballast || true")
	if _, err := s.End(t.Context(), s.root, "rm link", time.Time{}); err == nil {
		t.Error("End hid that the disk is full")
	}
	if _, err := s.Begin(t.Context(), Call{Project: s.root}); err == nil {
		t.Error("Begin hid that the disk is full")
	}
	s.undo()
	s.undo()
	s.looksLike(before)
	s.run("rm ~/ballast")
	s.equal(s.undo().Restored, "[]") // there was no room for the mark
}

func TestRestoreOntoFullDisk(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	s := newScratch(t, "true")
	s.mountSmallDisk(s.root)
	s.run("mkdir d && head -c 180000 /dev/urandom > d/a && head -c 180000 /dev/urandom > f")
	before := s.picture()
	s.step("rm -r d; truncate -s 0 f")
	s.run("head -c 450000 /dev/zero > ballast")
	s.equal(len(s.try(Selection{}, Options{}).Failures), "2")
	s.holds("d/a", "<missing>")
	s.run("rm ballast")
	s.undo()
	s.looksLike(before)
}

// Point TMPDIR at XFS or Btrfs to reach the restore.
func TestALargeFileIsKeptWhereItCanBeCloned(t *testing.T) {
	s := newScratch(t, "head -c 300000 /dev/urandom > big")
	s.limits.MaxFileBytes = 1000
	before := s.picture()
	clones := s.command("cp --reflink=always big ~/probe").Run() == nil
	s.step("echo one >> big")
	s.equal(s.step("echo two > big").Step.Complete, fmt.Sprint(clones))
	if clones {
		s.must(s.Prune(t.Context()))
		s.undo()
		s.undo()
		s.looksLike(before)
		s.redo()
	}
}
