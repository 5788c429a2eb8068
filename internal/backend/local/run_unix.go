//go:build unix

package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/herma-guard/herma/internal/backend"
)

func (b *Backend) run(ctx context.Context, command backend.Command) (int, error) {
	cmd, err := bashCommand(command, b.options.Home)
	if err != nil {
		return -1, err
	}
	streams := &streams{theirs: cmd.ExtraFiles}
	defer streams.close()
	terminal := sharedTerminal(command)
	defer terminal.close()

	cmd.SysProcAttr = terminal.processAttributes()
	if err := streams.connect(cmd, command); err != nil {
		return -1, fmt.Errorf("connecting the command's streams: %w", err)
	}
	if err := cmd.Start(); err != nil {
		terminal.finish(false)
		return -1, fmt.Errorf("starting bash: %w", err)
	}
	defer func() { _ = cmd.Process.Release() }()
	streams.start()
	terminal.started(cmd.Process.Pid)

	status, err := supervise(ctx, cmd.Process.Pid, command.Signals, terminal)
	terminal.finish(err != nil || status.Signaled())
	if streamErr := streams.finish(ctx); err == nil {
		err = streamErr
	}
	if err != nil {
		return -1, err
	}
	if status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return status.ExitStatus(), nil
}

// supervise waits for the process pid, which leads the command's process group.
func supervise(ctx context.Context, pid int, signals <-chan os.Signal, terminal *terminal) (syscall.WaitStatus, error) {
	changes, done := make(chan change), make(chan struct{})
	defer close(done)
	go watch(pid, changes, done)
	for {
		select {
		case <-ctx.Done():
			endJob(pid)
			return 0, ctx.Err()
		case signal, open := <-signals:
			if !open {
				signals = nil
			} else if number, ok := signal.(syscall.Signal); ok {
				signalGroup(pid, number)
			}
		case c := <-changes:
			if !c.stopped() {
				return c.status, c.err
			}
			terminal.stopped(c.status.StopSignal())
		}
	}
}

// change is a process's stop or end.
type change struct {
	status syscall.WaitStatus
	err    error
}

func (c change) stopped() bool { return c.err == nil && !c.status.Exited() && !c.status.Signaled() }

// watch reports changes until done, and reaps the process in any case.
// os.Process.Wait would not report stops.
func watch(pid int, changes chan<- change, done <-chan struct{}) {
	for {
		var c change
		_, err := syscall.Wait4(pid, &c.status, syscall.WUNTRACED, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		c.err = os.NewSyscallError("waiting for the command", err)
		select {
		case changes <- c:
		case <-done:
		}
		if !c.stopped() {
			return
		}
	}
}
