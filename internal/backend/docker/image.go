package docker

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/go-units"
	"github.com/moby/moby/client"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const progressEvery = 2 * time.Second

// image is what the container's settings depend on.
type image struct {
	id, user   string
	entrypoint []string
}

// s6 reports whether the image starts with s6-overlay, which has to be
// process 1 and runs programs from /run.
func (i image) s6() bool {
	return len(i.entrypoint) > 0 && (i.entrypoint[0] == "/init" || strings.Contains(i.entrypoint[0], "s6-overlay"))
}

func (p *Place) findImage(ctx context.Context, engine *client.Client, platform *ocispec.Platform) (image, error) {
	name := p.cfg.Terminal.Docker.Image
	found, err := engine.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if err := p.pull(ctx, engine, name, platform); err != nil {
			return image{}, fmt.Errorf("cannot pull the image %q: run `docker pull` for it, or change terminal.docker_image (%w)", name, err)
		}
		found, err = engine.ImageInspect(ctx, name)
	}
	if err != nil {
		return image{}, fmt.Errorf("the image %q: %w; check terminal.docker_image", name, err)
	}
	if found.Config == nil {
		return image{id: found.ID}, nil
	}
	return image{found.ID, found.Config.User, found.Config.Entrypoint}, nil
}

func (p *Place) pull(ctx context.Context, engine *client.Client, name string, platform *ocispec.Platform) error {
	p.options.Notify("pulling %s", name)
	options := client.ImagePullOptions{RegistryAuth: login(ctx, readClientConfig(p.cfg), name)}
	if platform != nil {
		options.Platforms = []ocispec.Platform{*platform}
	}
	reply, err := engine.ImagePull(ctx, name, options)
	if err != nil {
		return err
	}
	defer reply.Close()
	var shown time.Time
	for message, err := range reply.JSONMessages(ctx) {
		switch {
		case err != nil:
			return err
		case message.Error != nil:
			return message.Error
		case message.Progress == nil || message.Progress.Total <= 0:
			p.options.Notify("%s %s", message.ID, message.Status)
		case time.Since(shown) >= progressEvery:
			shown = time.Now()
			p.options.Notify("%s %s %s of %s", message.ID, message.Status,
				units.HumanSize(float64(message.Progress.Current)), units.HumanSize(float64(message.Progress.Total)))
		}
	}
	return nil
}
