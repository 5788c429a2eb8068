//go:build unix

package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/door"
	"github.com/herma-guard/herma/internal/sandbox/need"
)

// Tree is a sandbox that has a Tree, for one program with this process's streams. It starts while the caller prepares.
type Tree struct {
	*sandbox.Launch
	pid      int
	terminal *terminal
	started  func() error
	hasRun   bool
}

// StartTree returns at once. Close the tree.
func StartTree(box *sandbox.Sandbox) (*Tree, error) {
	t := &Tree{terminal: sharedTerminal(backend.Command{Stdin: os.Stdin})}
	attributes := &syscall.SysProcAttr{Setpgid: t.terminal != nil, Setsid: t.terminal == nil}
	stage := &exec.Cmd{SysProcAttr: attributes}
	var err error
	if t.Launch, err = box.Stage(stage); err != nil {
		t.terminal.close()
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	t.started = sync.OnceValue(func() (err error) {
		files := []uintptr{os.Stdin.Fd(), os.Stdout.Fd(), os.Stderr.Fd()}
		for _, file := range stage.ExtraFiles {
			defer file.Close()
			files = append(files, file.Fd())
		}
		// Package os would first start another process, to try out pidfd.
		t.pid, err = syscall.ForkExec(stage.Path, stage.Args, &syscall.ProcAttr{Dir: stage.Dir, Env: stage.Env, Files: files, Sys: attributes})
		return err
	})
	go func() { _ = t.started() }() // Run gets the error
	return t, nil
}

// Run runs the program as a shell's foreground job, and passes the signals on to it.
func (t *Tree) Run(ctx context.Context, program *exec.Cmd, doors *door.Set, signals func() <-chan os.Signal) (int, error) {
	if err := t.started(); err != nil {
		return -1, fmt.Errorf("%w: this process may not use user and mount namespaces (%w).\nRun herma outside any container, chroot or sandbox", sandbox.ErrUnavailable, err)
	}
	t.terminal.lend(t.pid)
	if err := t.Instruct(program, need.Set{}, doors); err != nil {
		t.terminal.finish(false)
		return -1, err
	}
	t.hasRun = true
	status, err := supervise(ctx, t.pid, &relay{signals(), t.Abandon}, t.Stops(), t.terminal)
	t.terminal.finish(err != nil || status.Signaled())
	switch {
	case err != nil:
		return -1, err
	case status.Signaled():
		return 128 + int(status.Signal()), nil
	}
	return status.ExitStatus(), t.Err()
}

// Close ends a second stage that has run nothing.
func (t *Tree) Close() {
	_ = t.started() // Run has reported it
	if t.Launch.Close(); t.pid != 0 && !t.hasRun {
		_, _ = syscall.Wait4(t.pid, nil, 0, nil)
	}
	t.terminal.close()
}
