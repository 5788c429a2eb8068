//go:build unix

package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/sandbox"
)

func (b *Backend) run(ctx context.Context, command backend.Command) (int, error) {
	cmd, err := bashCommand(command, b.options.Home)
	if err != nil {
		return -1, err
	}
	terminal := sharedTerminal(command)
	defer terminal.close()
	cmd.SysProcAttr = terminal.processAttributes()

	var launch *sandbox.Launch
	if !command.Unconfined {
		command.Needs.Approved = command.Unprotect
		launch, err = b.sandbox.Wrap(cmd, command.Needs, command.Doors)
	}
	defer launch.Close()
	streams := &streams{theirs: cmd.ExtraFiles, watch: launch != nil}
	defer streams.close()
	if err != nil {
		return -1, err
	}
	if err := streams.connect(cmd, command); err != nil {
		return -1, fmt.Errorf("connecting the command's streams: %w", err)
	}
	status, err := execute(ctx, cmd, streams, terminal, &relay{command.Signals, launch.Abandon})
	notices := cmp.Or(command.Stderr, command.Stdout, io.Discard)
	for _, name := range launch.End().SetAside {
		fmt.Fprintf(notices, "herma: a file that would act later appeared while the command ran, and is set aside as %q\n", name)
	}
	for _, name := range launch.Masked(command.Text) {
		fmt.Fprintf(notices, "herma: %q was shown without its login, so do not put a copy of that in its place\n", name)
	}
	switch {
	case err != nil:
		return -1, err
	case status.Signaled():
		return 128 + int(status.Signal()), nil
	case launch != nil:
		if err := launch.Err(); err != nil {
			return -1, err
		}
		if status.ExitStatus() != 0 {
			explain(launch, command, streams.stderr)
		}
	}
	return status.ExitStatus(), nil
}

func execute(ctx context.Context, cmd *exec.Cmd, streams *streams, terminal *terminal, signals *relay) (syscall.WaitStatus, error) {
	if err := cmd.Start(); err != nil {
		terminal.finish(false)
		return 0, fmt.Errorf("starting %s: %w", cmd.Args[0], err)
	}
	defer func() { _ = cmd.Process.Release() }()
	streams.start()
	terminal.started(cmd.Process.Pid)

	status, err := supervise(ctx, cmd.Process.Pid, signals, nil, terminal)
	terminal.finish(err != nil || status.Signaled())
	if streamErr := streams.finish(ctx); err == nil {
		err = streamErr
	}
	return status, err
}

// explain adds a line to a failed command's errors if they point to the sandbox.
func explain(launch *sandbox.Launch, command backend.Command, stderr *output) {
	if stderr == nil {
		if reason := launch.Guess(command.Text); reason != "" && command.Stderr != nil {
			fmt.Fprintln(command.Stderr, "herma:", reason)
		}
		return
	}
	last := string(stderr.tail)
	if reason := launch.Explain(last); reason != "" {
		if !strings.HasSuffix(last, "\n") {
			fmt.Fprintln(stderr.to)
		}
		fmt.Fprintln(stderr.to, "herma:", reason)
	}
}

// relay passes signals on to a command.
type relay struct {
	from     <-chan os.Signal
	onEnding func() // when herma is told to end, or gives the command up
}

// supervise waits for the process pid, which leads the command's process group.
func supervise(ctx context.Context, pid int, signals *relay, stops <-chan syscall.Signal, terminal *terminal) (syscall.WaitStatus, error) {
	changes, done := make(chan change), make(chan struct{})
	defer close(done)
	go watch(pid, changes, done)
	for {
		select {
		case <-ctx.Done():
			signals.onEnding()
			endJob(pid)
			return 0, ctx.Err()
		case signal, open := <-signals.from:
			if !open {
				signals.from = nil
			} else if number, ok := signal.(syscall.Signal); ok {
				if signalGroup(pid, number); number == syscall.SIGTERM || number == syscall.SIGHUP {
					signals.onEnding()
				}
			}
		case signal := <-stops: // of a process that is not this one's child
			terminal.stopped(signal)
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
