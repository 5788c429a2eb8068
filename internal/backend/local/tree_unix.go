//go:build unix

package local

import (
	"context"
	"os"
	"os/exec"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/door"
	"github.com/herma-guard/herma/internal/sandbox/need"
)

// RunTree runs cmd in a sandbox that has a Tree, with this process's streams, as a shell's foreground job.
// Just before it starts, launched is called.
func RunTree(ctx context.Context, box *sandbox.Sandbox, cmd *exec.Cmd, doors *door.Set, signals <-chan os.Signal, launched func(*sandbox.Launch)) (int, error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	terminal := sharedTerminal(backend.Command{Stdin: os.Stdin})
	defer terminal.close()
	cmd.SysProcAttr = terminal.processAttributes()
	launch, err := box.Wrap(cmd, need.Set{}, doors)
	if err != nil {
		return -1, err
	}
	defer launch.Close()
	streams := &streams{theirs: cmd.ExtraFiles}
	defer streams.close()
	launched(launch)
	status, err := execute(ctx, cmd, streams, terminal, signals, launch.Stops())
	switch {
	case err != nil:
		return -1, err
	case status.Signaled():
		return 128 + int(status.Signal()), nil
	}
	return status.ExitStatus(), launch.Err()
}
