package sandbox

import (
	"bytes"
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/sandbox/door"
	"github.com/herma-guard/herma/internal/sandbox/need"
)

func TestTreeReachesNoSocketOutside(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		backendtest.Skip(t, "curl is not installed")
	}
	for _, kernel := range []Kernel{AsItIs, WithOldLandlock} {
		Pretend(t, kernel)
		home := homeWith(t, "project/x", "state/tmp/bin/x", "own/x")
		outside, err := net.Listen("unix", home+"/project/s")
		if err != nil {
			t.Fatal(err)
		}
		defer outside.Close()
		box, err := New(Options{
			Paths: paths.New(paths.Options{Home: home, Project: home + "/project"}),
			Tree:  &Tree{Writable: []string{home + "/state"}, Swaps: []Swap{{Path: home + "/state/tmp/bin", From: home + "/own", Writable: true}}},
		})
		if err != nil {
			backendtest.Skip(t, err.Error())
		}
		cmd := exec.Command("/bin/sh", "-c", "curl -m 5 --unix-socket project/s http://a/; echo curl $?; touch state/tmp/bin/new; mv state/tmp state/moved; echo mv $?")
		cmd.Dir = home
		var output bytes.Buffer
		stage := &exec.Cmd{Stdout: &output, Stderr: &output, SysProcAttr: &syscall.SysProcAttr{}}
		launch, err := box.Stage(stage)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(stage.Start(), launch.Instruct(cmd, need.Set{}, &door.Set{Hooks: func(net.Listener) {}}), stage.Wait()); err != nil {
			t.Error(err)
		}
		launch.Close()
		out := output.String()
		if _, err := os.Stat(home + "/own/new"); err != nil || !strings.Contains(out, "curl 7") || !strings.Contains(out, "mv 1") {
			t.Errorf("%v\n%s", err, out)
		}
	}
}
