// Package docker runs commands in a hardened container, through the Engine API
// of Docker or Podman.
package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

// Place is one session's container.
type Place struct {
	cfg     *setting.Backend
	options remote.Options
	dir     string // the session's folder on the host
	owner   string // "" if later processes share the container, else a name of this Place alone
	lease   *remote.Lease
	running atomic.Pointer[running]
}

type running struct {
	engine *client.Client
	name   string
}

// New checks the settings, and connects to nothing.
func New(cfg *setting.Backend, options remote.Options) (*Place, error) {
	p := &Place{cfg: cfg, options: options, dir: filepath.Join(cfg.Terminal.SandboxDir, "docker", options.Session)}
	if !cfg.Terminal.Container.Persistent || !cfg.Terminal.Docker.PersistAcrossProcesses {
		p.owner = rand.Text()
	}
	if _, err := p.newSpec(); err != nil {
		return nil, err
	}
	return p, nil
}

// owners holds a folder for each container that is not shared.
func (p *Place) owners() string {
	return filepath.Join(p.cfg.Terminal.SandboxDir, "docker", ".running")
}

func (p *Place) stage() string {
	if p.owner == "" {
		return filepath.Join(p.dir, "credentials")
	}
	return filepath.Join(p.owners(), p.owner, "credentials")
}

// Traits implements remote.Place.
func (p *Place) Traits() remote.Traits {
	dir := cmp.Or(p.cfg.Terminal.Cwd, home)
	// With the working directory mounted, terminal.cwd is usually its host path.
	if p.cfg.Terminal.Docker.MountCwd && !strings.HasPrefix(dir, workspace+"/") {
		dir = workspace
	}
	return remote.Traits{Name: "the Docker container", Dir: dir, MakeDir: true, Watched: true, Stage: p.stage(), Halt: p.remove}
}

// Check implements remote.Place.
func (p *Place) Check(ctx context.Context) (string, error) {
	engine, info, err := connect(ctx, p.cfg)
	if err != nil {
		return "", err
	}
	defer engine.Close()
	name, state := p.cfg.Terminal.Docker.Image, "is there"
	if _, err := engine.ImageInspect(ctx, name); errdefs.IsNotFound(err) {
		state = "will be pulled on first use"
	} else if err != nil {
		return "", fmt.Errorf("the image %q: %w; check terminal.docker_image", name, err)
	}
	return fmt.Sprintf("engine %s at %s; the image %s %s", info.ServerVersion, engine.DaemonHost(), name, state), nil
}

// Exec implements remote.Place.
func (p *Place) Exec(ctx context.Context, process remote.Process) error {
	r := p.running.Load()
	if r == nil {
		return errors.New("the container has stopped")
	}
	created, err := r.engine.ExecCreate(ctx, r.name, client.ExecCreateOptions{
		Cmd: process.Args, TTY: process.PTY, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		DetachKeys: "ctrl-^,ctrl-_,ctrl-],ctrl-^,ctrl-_,ctrl-]", // the default would swallow Ctrl-P
	})
	if err != nil {
		return err
	}
	stream, err := r.engine.ExecAttach(ctx, created.ID, client.ExecAttachOptions{TTY: process.PTY})
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	go func() {
		if _, err := io.Copy(stream.Conn, process.Stdin); err == nil {
			_ = stream.CloseWrite() // if this fails, so does reading
		}
	}()
	if process.PTY {
		_, err = io.Copy(process.Stdout, stream.Reader)
	} else {
		_, err = stdcopy.StdCopy(process.Stdout, process.Stderr, stream.Reader)
	}
	return err
}

// Stop implements remote.Place. A shared container stays until it has been idle.
func (p *Place) Stop(ctx context.Context) error {
	if p.owner != "" {
		if err := p.remove(ctx); err != nil {
			return err
		}
	}
	if r := p.running.Swap(nil); r != nil {
		r.engine.Close()
	}
	lease := p.lease
	p.lease = nil
	return lease.Release()
}

func (p *Place) remove(ctx context.Context) error {
	if r := p.running.Load(); r != nil {
		return remove(ctx, r.engine, r.name)
	}
	return nil
}
