// Package modal runs commands in a Modal sandbox. Modal's SDK is in a program
// of its own, herma-modal, and this package holds both ends of the pipe to it.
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

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

const (
	longestLife = 24 * time.Hour // Modal's own limit
	// idleMargin lets herma stop an idle sandbox, with a snapshot, before Modal does without one.
	idleMargin = SnapshotTimeout + 3*time.Minute
)

// Place is one session's sandbox.
type Place struct {
	cfg     *setting.Backend
	options remote.Options
	service *client
	box     atomic.Pointer[string]
}

// New connects to nothing.
func New(cfg *setting.Backend, options remote.Options) (*Place, error) {
	account := accountOf(cfg)
	_, err := os.Stat(cmp.Or(cfg.Env.Get("MODAL_CONFIG_PATH"), filepath.Join(cfg.Home.User, ".modal.toml")))
	if (account.TokenID == "") != (account.TokenSecret == "") || account.TokenID == "" && err != nil {
		return nil, errors.New("the modal backend needs MODAL_TOKEN_ID and MODAL_TOKEN_SECRET: store them with `herma config set`, or run `modal setup`")
	}
	path, err := besideHerma()
	if err != nil {
		return nil, err
	}
	return withProgram(cfg, options, path), nil
}

func withProgram(cfg *setting.Backend, options remote.Options, path string) *Place {
	start := func() (*pipe, error) { return startProgram(path) }
	return &Place{cfg: cfg, options: options, service: &client{account: accountOf(cfg), start: start}}
}

func accountOf(cfg *setting.Backend) Account {
	return Account{TokenID: cfg.Env.Get("MODAL_TOKEN_ID"), TokenSecret: cfg.Env.Get("MODAL_TOKEN_SECRET"), Environment: cfg.Env.Get("MODAL_ENVIRONMENT")}
}

// Traits implements remote.Place.
func (p *Place) Traits() remote.Traits {
	return remote.Traits{
		Name: "the Modal sandbox", Dir: cmp.Or(p.cfg.Terminal.Cwd, "~"), MakeDir: true,
		NoPTY: true, Upload: true, Idle: p.cfg.Terminal.Lifetime, Saving: SnapshotTimeout,
	}
}

func unreachable(err error) error {
	return fmt.Errorf("cannot use Modal: check MODAL_TOKEN_ID, MODAL_TOKEN_SECRET, terminal.modal_image and the network (%w)", err)
}

// Check implements remote.Place.
func (p *Place) Check(ctx context.Context) (string, error) {
	defer p.service.close()
	if err := p.service.Check(ctx); err != nil {
		return "", unreachable(err)
	}
	return "Modal accepts the token", nil
}

// Start implements remote.Place.
func (p *Place) Start(ctx context.Context) error {
	if box := p.box.Load(); box != nil {
		if alive, err := p.service.Alive(ctx, *box); err != nil {
			return unreachable(err)
		} else if alive {
			return nil
		}
		p.box.Store(nil)
		p.options.Notify("the Modal sandbox has ended, so a new one takes its place; changes since the last snapshot are gone")
	}
	snapshot, err := p.lastSnapshot()
	if err != nil {
		return err
	}
	p.options.Notify("starting a Modal sandbox; Modal takes no disk limit")
	box, err := p.service.Create(ctx, p.spec(snapshot))
	if errors.Is(err, ErrNoSnapshot) {
		p.options.Notify("Modal no longer has the snapshot %s, so the sandbox starts empty", snapshot)
		box, err = p.service.Create(ctx, p.spec(""))
	}
	if err != nil {
		return unreachable(err)
	}
	p.box.Store(&box)
	return nil
}

func (p *Place) spec(snapshot string) Spec {
	terminal := p.cfg.Terminal
	return Spec{
		Session: p.options.Session, Image: terminal.Modal.Image, Snapshot: snapshot,
		CPU: terminal.Container.CPU, MemoryMiB: terminal.Container.MemoryMB, BlockNetwork: !terminal.Network,
		Timeout: longestLife, IdleTimeout: min(terminal.Lifetime+idleMargin, longestLife).Truncate(time.Second),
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
	streams, err := p.service.Exec(ctx, *box, process.Args)
	if err != nil {
		return err
	}
	hangUp := func() { _ = errors.Join(streams.Stdout.Close(), streams.Stderr.Close()) }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	go func() {
		defer streams.Stdin.Close()
		_, _ = io.Copy(streams.Stdin, process.Stdin) // a command need not read its input
	}()
	return remote.CopyOutput(process, streams.Stdout, streams.Stderr)
}

// Stop implements remote.Place. If the snapshot fails, the sandbox is left to
// run until it has been idle, so that another Stop can still save its files.
func (p *Place) Stop(ctx context.Context) error {
	if box := p.box.Load(); box != nil {
		if err := p.save(ctx, *box); err != nil {
			return fmt.Errorf("the files of the Modal sandbox were not saved: %w", err)
		}
		if err := p.service.Terminate(ctx, *box); err != nil {
			return fmt.Errorf("the Modal sandbox may run until it has been idle: %w", err)
		}
		p.box.Store(nil)
	}
	p.service.close()
	return nil
}

func (p *Place) save(ctx context.Context, box string) error {
	if !p.cfg.Terminal.Container.Persistent {
		return nil
	}
	id, err := p.service.Snapshot(ctx, box)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(p.record()), 0o700)
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(p.record(), []byte(id+"\n"), 0o600)
}
