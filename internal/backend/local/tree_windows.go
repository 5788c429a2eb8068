package local

import (
	"context"
	"os"
	"os/exec"

	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/door"
)

// RunTree fails: Windows has no sandbox.
func RunTree(context.Context, *sandbox.Sandbox, *exec.Cmd, *door.Set, <-chan os.Signal, func(*sandbox.Launch)) (int, error) {
	return -1, sandbox.ErrUnavailable
}
