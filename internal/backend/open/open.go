// Package open makes the backend that the settings name. It links their
// clients, so nothing that has to start quickly imports it.
package open

import (
	"context"
	"fmt"
	"time"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/apptainer"
	"github.com/herma-guard/herma/internal/backend/daytona"
	"github.com/herma-guard/herma/internal/backend/docker"
	"github.com/herma-guard/herma/internal/backend/modal"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/backend/ssh"
	"github.com/herma-guard/herma/internal/backend/vercel"
	"github.com/herma-guard/herma/internal/setting"
)

const checkTimeout = 30 * time.Second

// Backend returns the backend of terminal.backend, which must not be local. It
// connects when it is first used, and never falls back to this machine.
func Backend(cfg *setting.Backend, options remote.Options) (backend.Backend, error) {
	place, err := newPlace(cfg, options)
	if err != nil {
		return nil, err
	}
	return remote.New(place, options), nil
}

// Check describes the backend in a line if it can be reached, and otherwise
// says what to mend. It pulls no image and starts no container or sandbox.
func Check(ctx context.Context, cfg *setting.Backend) (string, error) {
	place, err := newPlace(cfg, remote.Options{Session: "check", Dir: cfg.Home.User})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return place.Check(ctx)
}

func newPlace(cfg *setting.Backend, options remote.Options) (remote.Place, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	switch cfg.Terminal.Backend {
	case setting.BackendDocker:
		return docker.New(cfg, options)
	case setting.BackendSSH:
		return ssh.New(cfg, options)
	case setting.BackendSingularity:
		return apptainer.New(cfg, options)
	case setting.BackendModal:
		return modal.New(cfg, options)
	case setting.BackendDaytona:
		return daytona.New(cfg, options)
	case setting.BackendVercel:
		return vercel.New(cfg, options)
	}
	return nil, fmt.Errorf("terminal.backend: %q is not a container, a host or a cloud sandbox", cfg.Terminal.Backend)
}
