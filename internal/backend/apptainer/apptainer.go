// Package apptainer runs commands in an instance of Apptainer or Singularity.
package apptainer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/creack/pty"

	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

const home = "/root"

// Place is one session's instance.
type Place struct {
	cfg     *setting.Backend
	options remote.Options
	name    string
	lease   *remote.Lease
	program atomic.Pointer[program] // set while the instance may exist
}

// Traits implements remote.Place.
func (p *Place) Traits() remote.Traits {
	return remote.Traits{
		Name: "the Apptainer instance", Dir: cmp.Or(p.cfg.Terminal.Cwd, home), MakeDir: true, Watched: true,
		Stage: p.scratch("credentials"), Halt: p.halt,
	}
}

// Check implements remote.Place.
func (p *Place) Check(ctx context.Context) (string, error) {
	program, err := findProgram(p.cfg)
	if err != nil {
		return "", err
	}
	version, err := program.output(ctx, nil, "--version")
	if err != nil {
		return "", fmt.Errorf("%s does not run: install it again (%w)", program.path, err)
	}
	return remote.OneLine(version), checkImage(p.cfg.Terminal.Singularity.Image)
}

func checkImage(image string) error {
	if strings.Contains(image, ":") && !strings.ContainsAny(image[:1], "-/") {
		return nil
	}
	if _, err := os.Stat(image); err != nil || !strings.HasPrefix(image, "/") {
		return fmt.Errorf("terminal.singularity_image: %q is neither a URI nor the absolute path of an image", image)
	}
	return nil
}

// Exec implements remote.Place.
func (p *Place) Exec(ctx context.Context, process remote.Process) error {
	program := p.program.Load()
	if program == nil {
		return errors.New("the instance has stopped")
	}
	cmd := program.command(ctx, append(p.enter(), process.Args...)...)
	if !process.PTY {
		return remote.RunProgram(ctx, cmd, process)
	}
	terminal, err := pty.Start(cmd)
	if err != nil {
		return err
	}
	defer terminal.Close()
	defer context.AfterFunc(ctx, func() { terminal.Close() })()
	go func() { _, _ = io.Copy(terminal, process.Stdin) }()
	_, _ = io.Copy(process.Stdout, terminal) // a terminal ends with an error
	return cmd.Wait()
}

func (p *Place) enter() []string {
	return slices.Concat([]string{"--silent", "exec", "--cleanenv", "--no-privs", "--pwd", "/"}, asRoot("--userns"), []string{"instance://" + p.name})
}

// asRoot returns its arguments if this process is root's.
func asRoot(args ...string) []string {
	if os.Geteuid() != 0 {
		return nil
	}
	return args
}

// program is apptainer or singularity, with an environment that cannot add a
// mount, a variable or a privilege to the container.
type program struct {
	path string
	env  []string
}

func findProgram(cfg *setting.Backend) (*program, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the singularity backend works only on Linux: choose another terminal.backend")
	}
	for _, name := range []string{"apptainer", "singularity"} {
		if path, err := exec.LookPath(name); err == nil {
			return &program{path, slices.DeleteFunc(slices.Clone(cfg.Env.All()), unneeded)}, nil
		}
	}
	return nil, errors.New("neither apptainer nor singularity is on PATH: install Apptainer, or load its module")
}

func unneeded(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	for _, prefix := range []string{"APPTAINER_", "SINGULARITY_"} {
		if setting, ok := strings.CutPrefix(name, prefix); ok {
			return !slices.Contains([]string{"CACHEDIR", "CONFIGDIR", "TMPDIR"}, setting)
		}
	}
	return !slices.Contains([]string{"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"}, name)
}

func (p *program) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.path, args...)
	cmd.Env, cmd.Dir = p.env, "/"
	return cmd
}

// output runs the program, and passes what it says on to progress too.
func (p *program) output(ctx context.Context, progress io.Writer, args ...string) (string, error) {
	var stdout strings.Builder
	var stderr remote.Log
	process := remote.Process{Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr}
	if progress != nil {
		process.Stderr = io.MultiWriter(&stderr, progress)
	}
	if err := remote.RunProgram(ctx, p.command(ctx, args...), process); err != nil {
		return "", fmt.Errorf("%s: %w", &stderr, err)
	}
	return stdout.String(), nil
}
