//go:build unix

package undo

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/herma-guard/herma/internal/preview/previewtest"
)

// fuse kills the process the n-th time that it is asked whether to go on.
type fuse struct {
	context.Context
	n int
}

func (f *fuse) Err() error {
	if f.n--; f.n < 0 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	return nil
}

const crashCommand = "truncate -s 0 f; rm -r d; echo new > d"

// TestDoomed is the process that the next two tests have killed.
func TestDoomed(t *testing.T) {
	task := strings.SplitN(os.Getenv("UNDO_TEST_DOOMED"), " ", 3)
	if len(task) < 3 {
		t.Skip("only runs as another test's child")
	}
	home := os.Getenv("HOME")
	p := &project{&previewtest.Scratch{TB: t, Dir: task[2], Home: home}, Open(filepath.Join(home, ".hermes"), roomy)}
	n, err := strconv.Atoi(task[1])
	p.Must(err)
	if ctx := (&fuse{t.Context(), n}); task[0] == "take" {
		_, err = p.store.Take(ctx, Command{Text: crashCommand, Reports: p.Analyze(crashCommand), Dir: p.Dir}, p.Judge(crashCommand))
	} else {
		_, err = p.store.Restore(ctx, "", Options{})
	}
	p.Must(err)
}

// killedAt reports whether the task got as far as its n-th step, and was killed there.
func (p *project) killedAt(task string, n int) bool {
	cmd := exec.Command(os.Args[0], "-test.run=^TestDoomed$")
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "UNDO_TEST_DOOMED="+task+" "+strconv.Itoa(n)+" "+p.Dir)
	out, err := cmd.CombinedOutput()
	if err != nil && cmd.ProcessState.Exited() {
		p.Fatalf("%v\n%s", err, out)
	}
	return err != nil
}

func TestKilledDuringSnapshot(t *testing.T) {
	p := newProject(t, tree)
	before := p.picture()
	debris := 0
	for n := 0; p.killedAt("take", n); n++ {
		names, _ := p.store.names()
		debris += len(names)
		p.looksLike(before)
		p.Must(p.store.Prune(t.Context()))
		if names, _ := p.store.names(); len(names) > 0 {
			t.Fatalf("killed at step %d, it left %q", n, names)
		}
	}
	if debris == 0 {
		t.Error("no kill came in the middle of a snapshot")
	}
	p.Run(crashCommand)
	p.restore("", Options{Force: true})
	p.looksLike(before)
}

func TestKilledDuringRestore(t *testing.T) {
	halfway := 0
	for n, killed := 0, true; killed; n++ {
		p := newProject(t, tree+" && chmod 750 d/sub")
		before := p.picture()
		snapshot := p.guarded(crashCommand)
		if killed = p.killedAt("restore", n); snapshot.has(restoringMark) {
			halfway++
			p.Write(".herma-undo-"+snapshot.ID+"/half", "as if the kill had come in the middle of a step")
		}
		if killed {
			p.undo()
		}
		p.looksLike(before)
	}
	if halfway < 3 {
		t.Errorf("only %d kills came in the middle of a restore", halfway)
	}
}
