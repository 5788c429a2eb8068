// Package local runs commands on this machine.
package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/setting"
)

// Options configure a Backend.
type Options struct {
	Home string // absolute: what ~ means
	Dir  string // absolute: where commands start

	Sandbox         setting.Sandbox // "" means protect
	SandboxExplicit bool            // the user chose the level, so a weaker one is an error
	NoNetwork       bool            // terminal.network is false
	// Paths says what the sandbox protects, and its Project, SafeRoots and
	// TempDir where the workspace level may write. Nil means the defaults for
	// Home and Dir.
	Paths *paths.Policy
}

// Backend is this machine.
//
// A command whose Stdin is os.Stdin or the controlling terminal shares that
// terminal as a shell's foreground job does. Any other command starts in a
// session of its own, so it can neither hang on a prompt nor answer one.
type Backend struct {
	options Options
	sandbox *sandbox.Sandbox
}

var _ backend.Backend = (*Backend)(nil)

// New returns the local backend. If the machine cannot give the sandbox that the
// user chose, the error wraps sandbox.ErrUnavailable.
func New(options Options) (*Backend, error) {
	for _, dir := range []string{options.Home, options.Dir} {
		if !filepath.IsAbs(dir) {
			return nil, fmt.Errorf("the local backend needs an absolute home and directory, not %q", dir)
		}
	}
	if options.Paths == nil {
		options.Paths = paths.New(paths.Options{Home: options.Home, Project: paths.FindProject(options.Dir, options.Home)})
	}
	box, err := sandbox.New(sandbox.Options{
		Level: options.Sandbox, Explicit: options.SandboxExplicit, NoNetwork: options.NoNetwork, Paths: options.Paths,
	})
	if err != nil {
		return nil, err
	}
	return &Backend{options: options, sandbox: box}, nil
}

// Info implements backend.Backend.
func (b *Backend) Info(context.Context) (backend.Info, error) {
	status := b.sandbox.Status()
	return backend.Info{
		Home: b.options.Home, Dir: b.options.Dir,
		Sandbox: string(status.Level), SandboxMechanism: status.Mechanism, SandboxNote: status.Note, NoSudo: status.NoSudo,
	}, nil
}

// Run implements backend.Backend.
func (b *Backend) Run(ctx context.Context, command backend.Command) (int, error) {
	if err := ctx.Err(); err != nil {
		return -1, err
	}
	if command.Dir == "" {
		command.Dir = b.options.Dir
	}
	if err := checkDir(command.Dir); err != nil {
		return -1, err
	}
	return b.run(ctx, command)
}

// Close implements backend.Backend. What commands have left in the background lives on.
func (b *Backend) Close() error {
	b.sandbox.Close()
	return nil
}

func checkDir(dir string) error {
	if !filepath.IsAbs(dir) {
		return fmt.Errorf("working directory %q is not absolute", dir)
	}
	info, err := os.Stat(dir)
	if err != nil {
		return fmt.Errorf("working directory: %w", err)
	}
	if !info.IsDir() {
		return fmt.Errorf("working directory %q is not a directory", dir)
	}
	return nil
}
