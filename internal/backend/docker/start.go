package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/remote"
)

// The labels of a container. They are not Hermes' own, whose reaper would take it.
const (
	labelHerma   = "herma"
	labelSession = "herma.session"
	labelProfile = "herma.profile"
	labelOwner   = "herma.owner" // the owner's name, or "" if it is shared
)

const retryEvery = 100 * time.Millisecond

// Start implements remote.Place.
func (p *Place) Start(ctx context.Context) error {
	s, err := p.newSpec()
	if err != nil {
		return err
	}
	engine, info, err := connect(ctx, p.cfg)
	if err != nil {
		return err
	}
	defer engine.Close() // this only drops idle connections
	image, err := p.findImage(ctx, engine, s.Platform)
	if err != nil {
		return err
	}
	if err := p.checkVolumes(ctx, engine, s); err != nil {
		return err
	}
	if err := p.makeFolders(s.fitImage(image)); err != nil {
		return err
	}
	dropped := s.fitEngine(info)
	maps.Copy(s.Config.Labels, map[string]string{
		labelHerma: "1", labelSession: p.options.Session, labelProfile: p.cfg.Home.Profile, labelOwner: p.owner,
	})
	// The name covers every setting, so a container made under laxer ones is never reused.
	settings, err := json.Marshal(s.ContainerCreateOptions)
	if err != nil {
		return err
	}
	s.Name = p.options.Name(string(settings))
	if old := p.running.Swap(&running{engine, s.Name}); old != nil {
		old.engine.Close()
		if old.name != s.Name || !isRunning(ctx, engine, s.Name) {
			p.options.Notify("the container has ended, so a new one takes its place; only mounted folders are kept")
		}
	}
	if p.cfg.Terminal.Docker.OrphanReaper {
		p.reap(ctx, engine)
	}
	return p.bringUp(ctx, engine, s, dropped)
}

func (p *Place) makeFolders(root bool) (err error) {
	if p.owner != "" && p.lease == nil {
		if p.lease, err = remote.NewLease(filepath.Join(p.owners(), p.owner)); err != nil {
			return err
		}
	}
	if err := remote.MakeFolders(filepath.Dir(p.stage()), 0o755, "credentials"); err != nil || !p.cfg.Terminal.Container.Persistent {
		return err
	}
	mode := fs.FileMode(0o755)
	if !root {
		mode = 0o777 // the container's user is not their owner; their parent is private
	}
	return remote.MakeFolders(p.dir, mode, "home", "workspace")
}

// checkVolumes refuses a mount that the settings show as harmless, but that is
// not. Commands would otherwise reach the host without a prompt.
func (p *Place) checkVolumes(ctx context.Context, engine *client.Client, s *spec) error {
	if !backend.Isolated(p.cfg) {
		return nil
	}
	for _, volume := range s.volumes[:s.userVolumes] {
		source := volume.Source
		if volume.OnHost() {
			if resolved, err := filepath.EvalSymlinks(source); err == nil {
				source = resolved
			}
			if info, err := os.Stat(source); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
				return fmt.Errorf("%q is a socket or a device, which a read-only mount does not protect: mount it without :ro, which brings prompts back", volume.Source)
			}
		} else if found, err := engine.VolumeInspect(ctx, source, client.VolumeInspectOptions{}); err == nil && strings.HasPrefix(found.Volume.Options["device"], "/") {
			source = found.Volume.Options["device"]
		}
		if resolved := (backend.Volume{Source: source, ReadOnly: volume.ReadOnly}); !resolved.Harmless(p.cfg.Home) {
			return fmt.Errorf("%q stands for the host's %q: mount it by that path, which brings prompts back", volume.Source, source)
		}
	}
	return nil
}

func isRunning(ctx context.Context, engine *client.Client, name string) bool {
	found, err := engine.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	return err == nil && found.Container.State != nil && found.Container.State.Running
}

// bringUp loops because another process may be creating the same container, or
// the engine removing its predecessor.
func (p *Place) bringUp(ctx context.Context, engine *client.Client, s *spec, dropped []string) error {
	deadline := time.Now().Add(reachTimeout)
	for !isRunning(ctx, engine, s.Name) {
		err := p.create(ctx, engine, s, dropped)
		if err == nil || errdefs.IsConflict(err) {
			if _, err = engine.ContainerStart(ctx, s.Name, client.ContainerStartOptions{}); err == nil {
				return nil
			}
		}
		if passing := errdefs.IsConflict(err) || errdefs.IsNotFound(err); !passing || time.Now().After(deadline) {
			return fmt.Errorf("cannot start a container: %w; check the terminal.docker_* settings, and that the image has bash", err)
		}
		time.Sleep(retryEvery)
	}
	return nil
}

func (p *Place) create(ctx context.Context, engine *client.Client, s *spec, dropped []string) error {
	created, err := engine.ContainerCreate(ctx, s.ContainerCreateOptions)
	if err != nil && !errdefs.IsConflict(err) && s.HostConfig.StorageOpt != nil {
		// Engines word this refusal in many ways. If it was another, it comes again.
		s.HostConfig.StorageOpt, dropped = nil, append(dropped, "disk")
		created, err = engine.ContainerCreate(ctx, s.ContainerCreateOptions)
	}
	if err != nil {
		return err
	}
	for _, limit := range dropped {
		p.options.Notify("this engine cannot enforce the %s limit, so the container runs without one", limit)
	}
	if s.HostConfig.StorageOpt != nil && p.cfg.Terminal.Container.Persistent {
		p.options.Notify("the disk limit does not cover %s and %s, which are folders of the host", workspace, home)
	}
	for _, warning := range created.Warnings {
		p.options.Notify("Docker: %s", warning)
	}
	return nil
}

// reap removes what crashed processes left. A failure here stops no command.
func (p *Place) reap(ctx context.Context, engine *client.Client) {
	err := remote.Reap(p.owners(), func(owner string) error {
		found, err := engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", labelOwner+"="+owner)})
		for _, orphan := range found.Items {
			if err := remove(ctx, engine, orphan.ID); err != nil {
				return err
			}
		}
		return err
	})
	if err != nil {
		p.options.Notify("removing containers that a crash left: %v", err)
	}
}

func remove(ctx context.Context, engine *client.Client, name string) error {
	_, err := engine.ContainerRemove(ctx, name, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // the engine is removing it already
		wait := engine.ContainerWait(ctx, name, client.ContainerWaitOptions{Condition: container.WaitConditionRemoved})
		select {
		case <-wait.Result:
			err = nil
		case err = <-wait.Error:
		}
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("removing the container %s: %w", name, err)
	}
	return nil
}
