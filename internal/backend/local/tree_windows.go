package local

import (
	"context"
	"os"
	"os/exec"

	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/door"
)

// Tree is never started: Windows has no sandbox.
type Tree struct{ *sandbox.Launch }

// StartTree fails.
func StartTree(*sandbox.Sandbox) (*Tree, error) { return nil, sandbox.ErrUnavailable }

// Run fails.
func (*Tree) Run(context.Context, *exec.Cmd, *door.Set, func() <-chan os.Signal) (int, error) {
	return -1, sandbox.ErrUnavailable
}
