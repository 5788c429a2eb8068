package apptainer

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

// New checks the settings, and starts nothing.
func New(cfg *setting.Backend, options remote.Options) (*Place, error) {
	p := &Place{cfg: cfg, options: options, name: options.Name(rand.Text())}
	// Either character would end the path in --bind, and begin another mount.
	if strings.ContainsAny(p.scratch()+p.kept(), ",:") {
		return nil, errors.New("a folder with a comma or a colon in its path cannot be mounted: change terminal.sandbox_dir or terminal.scratch_dir")
	}
	return p, nil
}

// scratch is a path in the folder that lasts as long as the instance.
func (p *Place) scratch(names ...string) string {
	root := cmp.Or(p.cfg.Terminal.Singularity.ScratchDir, p.cfg.Terminal.SandboxDir)
	return filepath.Join(root, "singularity", ".running", p.name, filepath.Join(names...))
}

// kept is the folder that holds the home and the workspace.
func (p *Place) kept() string {
	if !p.cfg.Terminal.Container.Persistent {
		return p.scratch()
	}
	return filepath.Join(p.cfg.Terminal.SandboxDir, "singularity", p.options.Session)
}

// Start implements remote.Place.
func (p *Place) Start(ctx context.Context) error {
	program, err := findProgram(p.cfg)
	if err != nil {
		return err
	}
	if p.program.Swap(program) != nil {
		if up, err := program.has(ctx, p.name); up || err != nil {
			return err
		}
		p.options.Notify("the instance has ended, so a new one takes its place; only mounted folders are kept")
	}
	if err := checkImage(p.cfg.Terminal.Singularity.Image); err != nil {
		return err
	}
	if err := remote.Reap(filepath.Dir(p.scratch()), func(name string) error { return program.stop(ctx, name) }); err != nil {
		p.options.Notify("stopping instances that a crash left: %v", err)
	}
	if err := p.makeFolders(); err != nil {
		return err
	}
	image, err := p.fetchImage(ctx, program)
	if err != nil {
		return err
	}
	if err := p.startInstance(ctx, program, image); err != nil {
		return fmt.Errorf("cannot start an instance: check terminal.singularity_image, and that user namespaces are allowed (%w)", err)
	}
	watchdog := "{ " + remote.Watchdog(p.cfg.Terminal.Lifetime) + "; kill 1; } </dev/null &>/dev/null &"
	if _, err := program.output(ctx, nil, append(p.enter(), "bash", "--norc", "-c", watchdog)...); err != nil {
		return errors.Join(fmt.Errorf("cannot run bash: terminal.singularity_image has to hold it (%w)", err), p.halt(ctx))
	}
	return nil
}

func (p *Place) makeFolders() (err error) {
	if p.lease == nil {
		if p.lease, err = remote.NewLease(p.scratch()); err != nil {
			return err
		}
	}
	return errors.Join(remote.MakeFolders(p.scratch(), 0o700, "credentials", "temp"), remote.MakeFolders(p.kept(), 0o700, "home", "workspace"))
}

// fetchImage returns the image's path, and pulls it once if it is a URI. Only
// the pull gets the proxy and registry settings, which can hold passwords.
func (p *Place) fetchImage(ctx context.Context, base *program) (string, error) {
	image := p.cfg.Terminal.Singularity.Image
	if filepath.IsAbs(image) {
		return image, nil
	}
	file := filepath.Join(p.scratch("../../.images"), remote.Options{Session: "image"}.Name(image)+".sif")
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}
	p.options.Notify("pulling %s", image)
	puller := &program{base.path, p.cfg.Env.All()}
	if _, err := puller.output(ctx, progress(p.options), "pull", "--force", p.scratch("image.sif"), image); err != nil {
		return "", fmt.Errorf("cannot pull %q: check terminal.singularity_image (%w)", image, err)
	}
	return file, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.Rename(p.scratch("image.sif"), file))
}

type progress remote.Options

func (p progress) Write(data []byte) (int, error) {
	for line := range strings.Lines(string(data)) {
		remote.Options(p).Notify("%s", line)
	}
	return len(data), nil
}

func (p *Place) startInstance(ctx context.Context, program *program, image string) error {
	args := slices.Concat([]string{
		"instance", "start", "--containall", "--no-home", "--no-privs", "--no-mount", "hostfs", "--writable-tmpfs",
		"--workdir", p.scratch("temp"),
		"--home", filepath.Join(p.kept(), "home") + ":" + home, "--bind", filepath.Join(p.kept(), "home") + ":" + home,
		"--bind", filepath.Join(p.kept(), "workspace") + ":/workspace",
		"--bind", p.scratch("credentials") + ":" + home + "/.hermes:ro",
	}, asRoot(kernelFilesReadOnly()...))
	if !p.cfg.Terminal.Network {
		args = append(args, "--net", "--network", "none")
	}
	_, err := program.output(ctx, nil, slices.Concat(args, limits(p.cfg.Terminal.Container), []string{image, p.name})...)
	if err != nil && strings.Contains(err.Error(), "cgroup") {
		p.options.Notify("Apptainer cannot use cgroups here, so the instance runs without CPU, memory and process limits")
		_, err = program.output(ctx, nil, append(args, image, p.name)...)
	}
	if err == nil && p.cfg.Terminal.Container.DiskMB > 0 {
		p.options.Notify("Apptainer cannot enforce the disk limit, so the instance runs without one")
	}
	return err
}

// kernelFilesReadOnly is for root, who owns the kernel's settings and so needs
// no capability to write them.
func kernelFilesReadOnly() []string {
	args := []string{"--userns", "--no-mount", "sys"}
	for _, file := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi", "/proc/scsi"} {
		if _, err := os.Stat(file); err == nil {
			args = append(args, "--bind", file+":"+file+":ro")
		}
	}
	return args
}

func limits(container setting.Container) []string {
	args := []string{"--pids-limit", "256"}
	if container.CPU > 0 {
		args = append(args, "--cpus", strconv.FormatFloat(container.CPU, 'f', -1, 64))
	}
	if container.MemoryMB > 0 {
		args = append(args, "--memory", fmt.Sprint(container.MemoryMB, "m"))
	}
	return args
}

// Stop implements remote.Place.
func (p *Place) Stop(ctx context.Context) error {
	if err := p.halt(ctx); err != nil {
		return err
	}
	lease := p.lease
	p.lease = nil
	p.program.Store(nil)
	return lease.Release()
}

func (p *Place) halt(ctx context.Context) error {
	if program := p.program.Load(); program != nil {
		return program.stop(ctx, p.name)
	}
	return nil
}

func (p *program) has(ctx context.Context, name string) (bool, error) {
	out, err := p.output(ctx, nil, "instance", "list", "--json", name)
	if err != nil {
		return false, err
	}
	var list struct{ Instances []struct{} }
	err = json.Unmarshal([]byte(out), &list)
	return len(list.Instances) > 0, err
}

func (p *program) stop(ctx context.Context, name string) error {
	if _, err := p.output(ctx, nil, "instance", "stop", "--force", name); err != nil {
		if up, listErr := p.has(ctx, name); up || listErr != nil {
			return fmt.Errorf("stopping the instance %s: %w", name, err)
		}
	}
	return nil
}
