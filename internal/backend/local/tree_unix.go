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
	stage    *exec.Cmd
	terminal *terminal
	started  func() error
	hasRun   bool
}

// StartTree returns at once. Close the tree.
func StartTree(box *sandbox.Sandbox) (*Tree, error) {
	t := &Tree{terminal: sharedTerminal(backend.Command{Stdin: os.Stdin})}
	attributes := &syscall.SysProcAttr{Setpgid: t.terminal != nil, Setsid: t.terminal == nil}
	t.stage = &exec.Cmd{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: attributes}
	var err error
	if t.Launch, err = box.Stage(t.stage); err != nil {
		t.terminal.close()
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	t.started = sync.OnceValue(func() error {
		err := t.stage.Start()
		for _, file := range t.stage.ExtraFiles {
			file.Close()
		}
		return err
	})
	go func() { _ = t.started() }() // Run gets the error
	return t, nil
}

// Run runs the program as a shell's foreground job, and passes the signals on to it.
func (t *Tree) Run(ctx context.Context, program *exec.Cmd, doors *door.Set, signals func() <-chan os.Signal) (int, error) {
	if err := t.started(); err != nil {
		return -1, fmt.Errorf("starting the sandbox: %w", err)
	}
	t.terminal.lend(t.stage.Process.Pid)
	if err := t.Instruct(program, need.Set{}, doors); err != nil {
		t.terminal.finish(false)
		return -1, err
	}
	t.hasRun = true
	status, err := supervise(ctx, t.stage.Process.Pid, signals(), t.Stops(), t.terminal)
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
	if t.Launch.Close(); t.stage.Process != nil && !t.hasRun {
		_, _ = t.stage.Process.Wait()
	}
	t.terminal.close()
}
