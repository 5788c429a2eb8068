// Package modal runs commands in a Modal sandbox, through Modal's SDK.
package modal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modal-labs/modal-client/go"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/config"
)

const (
	longestLife = 24 * time.Hour // Modal's own limit
	// idleMargin lets herma stop an idle sandbox, with a snapshot, before Modal does without one.
	idleMargin = 3 * time.Minute
)

// Place is one session's sandbox.
type Place struct {
	cfg     *config.Config
	options remote.Options
	dial    func() (service, error)
	service service
	box     atomic.Pointer[sandbox]
}

// New connects to nothing. Without its variables, the SDK reads ~/.modal.toml.
func New(cfg *config.Config, options remote.Options) (*Place, error) {
	id, secret := cfg.Env.Get("MODAL_TOKEN_ID"), cfg.Env.Get("MODAL_TOKEN_SECRET")
	_, err := os.Stat(cmp.Or(cfg.Env.Get("MODAL_CONFIG_PATH"), filepath.Join(cfg.Home.User, ".modal.toml")))
	if (id == "") != (secret == "") || id == "" && err != nil {
		return nil, errors.New("the modal backend needs MODAL_TOKEN_ID and MODAL_TOKEN_SECRET: store them with `herma config set`, or run `modal setup`")
	}
	params := sdk.ClientParams{TokenID: id, TokenSecret: secret, Environment: cfg.Env.Get("MODAL_ENVIRONMENT")}
	return &Place{cfg: cfg, options: options, dial: func() (service, error) { return dial(params) }}, nil
}

// Traits implements remote.Place.
func (p *Place) Traits() remote.Traits {
	return remote.Traits{
		Name: "the Modal sandbox", Dir: cmp.Or(p.cfg.Terminal.Cwd, "~"), MakeDir: true,
		NoPTY: true, Upload: true, Idle: p.cfg.Terminal.Lifetime,
	}
}

func unreachable(err error) error {
	return fmt.Errorf("cannot use Modal: check MODAL_TOKEN_ID, MODAL_TOKEN_SECRET, terminal.modal_image and the network (%w)", err)
}

// Check implements remote.Place.
func (p *Place) Check(ctx context.Context) (string, error) {
	service, err := p.dial()
	if err == nil {
		defer service.close()
		err = service.check(ctx)
	}
	if err != nil {
		return "", unreachable(err)
	}
	return "Modal accepts the token", nil
}

// Start implements remote.Place.
func (p *Place) Start(ctx context.Context) (err error) {
	if box := p.box.Load(); box != nil {
		if alive, err := (*box).alive(ctx); err != nil {
			return unreachable(err)
		} else if alive {
			return nil
		}
		p.box.Store(nil)
		p.options.Notify("the Modal sandbox has ended, so a new one takes its place; changes since the last snapshot are gone")
	}
	if p.service == nil {
		if p.service, err = p.dial(); err != nil {
			return unreachable(err)
		}
	}
	snapshot, err := p.lastSnapshot()
	if err != nil {
		return err
	}
	p.options.Notify("starting a Modal sandbox; Modal takes no disk limit")
	box, err := p.service.create(ctx, p.cfg.Terminal.Modal.Image, snapshot, p.params())
	if errors.Is(err, errNoSnapshot) {
		p.options.Notify("Modal no longer has the snapshot %s, so the sandbox starts empty", snapshot)
		box, err = p.service.create(ctx, p.cfg.Terminal.Modal.Image, "", p.params())
	}
	if err != nil {
		return unreachable(err)
	}
	p.box.Store(&box)
	return nil
}

func (p *Place) params() *sdk.SandboxCreateParams {
	terminal := p.cfg.Terminal
	return &sdk.SandboxCreateParams{
		CPU: terminal.Container.CPU, CPULimit: terminal.Container.CPU,
		MemoryMiB: terminal.Container.MemoryMB, MemoryLimitMiB: terminal.Container.MemoryMB,
		Timeout: longestLife, IdleTimeout: min(terminal.Lifetime+idleMargin, longestLife).Truncate(time.Second),
		Command: []string{"sleep", "infinity"}, BlockNetwork: !terminal.Network,
		Tags: map[string]string{"herma.session": p.options.Session},
	}
}

// record is the file that holds the id of the session's latest snapshot.
func (p *Place) record() string {
	return filepath.Join(p.cfg.Terminal.SandboxDir, "modal", p.options.Name(p.cfg.Terminal.Modal.Image))
}

func (p *Place) lastSnapshot() (string, error) {
	if !p.cfg.Terminal.Container.Persistent {
		return "", nil
	}
	id, err := os.ReadFile(p.record())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(id)), err
}

// Exec implements remote.Place.
func (p *Place) Exec(ctx context.Context, process remote.Process) error {
	box := p.box.Load()
	if box == nil {
		return errors.New("the sandbox has stopped")
	}
	streams, err := (*box).exec(ctx, process.Args)
	if err != nil {
		return err
	}
	hangUp := func() { _ = errors.Join(streams.stdout.Close(), streams.stderr.Close()) }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	go func() {
		defer streams.stdin.Close()
		_, _ = io.Copy(streams.stdin, process.Stdin) // a command need not read its input
	}()
	return remote.CopyOutput(process, streams.stdout, streams.stderr)
}

// Stop implements remote.Place. If the snapshot fails, the sandbox is left to
// run until it has been idle, so that another Stop can still save its files.
func (p *Place) Stop(ctx context.Context) error {
	if box := p.box.Load(); box != nil {
		if err := p.save(ctx, *box); err != nil {
			return fmt.Errorf("the files of the Modal sandbox were not saved: %w", err)
		}
		if err := (*box).terminate(ctx); err != nil {
			return fmt.Errorf("the Modal sandbox may run until it has been idle: %w", err)
		}
		p.box.Store(nil)
	}
	if p.service != nil {
		p.service.close()
		p.service = nil
	}
	return nil
}

func (p *Place) save(ctx context.Context, box sandbox) error {
	if !p.cfg.Terminal.Container.Persistent {
		return nil
	}
	id, err := box.snapshot(ctx)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(p.record()), 0o700)
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(p.record(), []byte(id+"\n"), 0o600)
}
