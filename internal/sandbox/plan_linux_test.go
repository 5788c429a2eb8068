package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/setting"
)

// The view is made by hand, since a scratch home is always in a writable folder.
func TestLandlockAloneGuardsWhatItCan(t *testing.T) {
	if confine.LandlockABI() < 2 {
		backendtest.Skip(t, "this kernel lacks Landlock")
	}
	home := homeWith(t, "plain", "store/key", "store/key.pub", "project/inner/x")
	v := newView(confine.ReadOnly)
	v.access[home+"/store"], v.access[home+"/store/key.pub"] = confine.Hidden, confine.ReadOnly
	v.access[home+"/project"], v.access[home+"/project/inner"] = confine.Writable, confine.Hidden
	s := &Sandbox{options: Options{Level: setting.SandboxWorkspace, Paths: paths.New(paths.Options{})}, kernel: kernel{landlock: confine.LandlockABI()}}
	cmd := &exec.Cmd{Path: "/bin/sh", Dir: home, SysProcAttr: &syscall.SysProcAttr{}, Args: []string{
		"sh", "-c", "cat plain store/key store/key.pub; echo x >plain; echo x >store/new; echo new >project/new; cat project/new plain store/new",
	}}
	spec := &confine.Spec{Program: cmd.Path, Args: cmd.Args, Dir: cmd.Dir}
	launch, err := s.Stage(cmd)
	if err != nil {
		t.Fatal(err)
	}
	s.addView(spec, v)
	launch.send(spec.Encode())
	defer launch.Close()
	if out, _ := cmd.Output(); string(out) != "plain\nstore/key.pub\nnew\nplain\n" {
		t.Errorf("got %q", out)
	}
	if v.at(home+"/project/inner") != confine.Writable {
		t.Error("the view claims what Landlock does not hold")
	}
}

func TestDisksAndKernelSettingsAreCovered(t *testing.T) {
	if os.Geteuid() != 0 {
		return // only root can make a device, or write these
	}
	devices := homeWith(t, "plain")
	if err := syscall.Mknod(devices+"/disk", syscall.S_IFBLK|0o600, 0); err != nil { // device 0 is no device
		backendtest.Skip(t, "cannot make a device: "+err.Error())
	}
	policy := paths.New(paths.Options{})
	p := &planner{view: newView(confine.Writable), disk: disk{}, policy: policy, entries: policy.Protected()}
	p.guardMachine(devices)
	for name, want := range map[string]confine.Access{
		devices + "/disk": confine.Hidden, devices + "/plain": confine.Writable, "/proc/sys/kernel": confine.ReadOnly, "/sys/kernel": confine.ReadOnly,
	} {
		if got := p.at(name); got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}

func TestSetUserIDProgramDoesNotHostTheSecondStage(t *testing.T) {
	if os.Geteuid() != 0 {
		return // only root can give a file away
	}
	program := t.TempDir() + "/program"
	data, err := os.ReadFile("/proc/self/exe")
	if err := errors.Join(err, os.WriteFile(program, data, 0o700), os.Chown(program, 1, 1), os.Chmod(program, 0o700|os.ModeSetuid)); err != nil {
		t.Fatal(err)
	}
	var mount syscall.Statfs_t
	if syscall.Statfs(program, &mount) != nil || mount.Flags&syscall.MS_NOSUID != 0 {
		backendtest.Skip(t, "the temporary folder ignores set-user-ID")
	}
	reply, err := (&exec.Cmd{Path: program, Args: []string{confine.Name, "0"}}).Output()
	if err == nil || !strings.Contains(string(reply), "set-user-ID") {
		t.Errorf("got %q, %v", reply, err)
	}
}
