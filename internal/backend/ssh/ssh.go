// Package ssh runs commands on another host. It uses OpenSSH's own client, so
// that ~/.ssh/config, agents, certificates and jump hosts work as they do there.
package ssh

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

// Place is an account on a host.
type Place struct {
	cfg     *setting.Backend
	options remote.Options

	mutex  sync.Mutex
	master *master
}

// New checks the settings, and connects to nothing.
func New(cfg *setting.Backend, options remote.Options) (*Place, error) {
	if err := checkSettings(cfg.Terminal.SSH); err != nil {
		return nil, err
	}
	return &Place{cfg: cfg, options: options}, nil
}

// Traits implements remote.Place.
func (p *Place) Traits() remote.Traits {
	dir := p.cfg.Terminal.Cwd
	if dir == "" {
		dir = "~"
	} else if dir[0] != '/' && dir[0] != '~' {
		dir = "~/" + dir
	}
	return remote.Traits{Name: "the host " + p.cfg.Terminal.SSH.Host, Dir: dir, Idle: p.cfg.Terminal.Lifetime}
}

// Check implements remote.Place.
func (p *Place) Check(ctx context.Context) (string, error) {
	var notices remote.Log // a new host's key is not stored in silence
	options := remote.Options{Notices: &notices}
	b := remote.New(&Place{cfg: p.cfg, options: options}, options)
	info, err := b.Info(ctx)
	if err := errors.Join(err, b.Close()); err != nil {
		return "", err
	}
	return fmt.Sprintf("logged in to %s; the home there is %q%s", p.cfg.Terminal.SSH.Host, info.Home, strings.Replace(notices.String(), "herma:", ";", 1)), nil
}

// Start implements remote.Place.
func (p *Place) Start(ctx context.Context) error {
	_, err := p.connection(ctx, true)
	return err
}

// connection returns the shared connection, and makes it again if it was lost.
func (p *Place) connection(ctx context.Context, evenIfStopped bool) (*master, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	old := p.master
	if old == nil && !evenIfStopped {
		return nil, errors.New("the connection is closed")
	} else if old != nil && old.alive() {
		return old, nil
	}
	c, err := newClient(ctx, p.cfg)
	if err != nil {
		return nil, err
	}
	m, err := connect(ctx, c, p.options)
	if err != nil {
		return nil, err
	}
	p.master = m
	return m, old.close()
}

// Exec implements remote.Place.
func (p *Place) Exec(ctx context.Context, process remote.Process) error {
	m, err := p.connection(ctx, false)
	if err != nil {
		return err
	}
	terminal := "-T"
	if process.PTY {
		terminal = "-tt"
	}
	// If the server allows no more sessions on the shared connection, ssh makes another.
	args := append(m.share("no"), terminal)
	return remote.RunProgram(ctx, m.command(ctx, args, "exec "+remote.ShellLine(process.Args)), process)
}

// Stop implements remote.Place.
func (p *Place) Stop(context.Context) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	old := p.master
	p.master = nil
	return old.close()
}

func (c client) command(ctx context.Context, args []string, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.program, slices.Concat(c.args, args, []string{"--", c.host, line})...)
	cmd.Env = c.env
	return cmd
}
