// Package remote turns any place that can start bash into a backend.Backend.
//
// A command goes there as a script on standard input, and waits until it is
// told to begin. Any failure before that can be retried, and none after it is.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/backend"
)

// stopTimeout bounds the release of a place, beyond the time that it needs to save its files.
const stopTimeout = 2 * time.Minute

// Place is a container, a host or a cloud sandbox.
type Place interface {
	// Check describes the service if it can be reached. It creates nothing.
	Check(ctx context.Context) (string, error)
	// Start brings the place up, or back. If it is up, Start changes nothing.
	Start(ctx context.Context) error
	// Exec runs a process until it ends or ctx does. It does not wait for Stdin.
	Exec(ctx context.Context, process Process) error
	// Stop releases the place, however far Start got. Start may follow it.
	Stop(ctx context.Context) error
	// Traits says how the place is to be used.
	Traits() Traits
}

// Process is a program that a Place runs.
type Process struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	PTY            bool
}

// Traits is what differs between places.
type Traits struct {
	Name    string        // in messages, such as "the Docker container"
	Dir     string        // where commands start; ~ is the home there, and "" leaves it to the place
	MakeDir bool          // create Dir if it is missing
	NoPTY   bool          // the place has no terminals
	Watched bool          // a Watchdog runs there
	Idle    time.Duration // stop the place after this long without use; 0 is never
	Saving  time.Duration // how long Stop may take to save its files

	// Stage is a host folder that the place has mounted read-only, and that is
	// to hold the credential files. With Upload they are sent there instead.
	Stage  string
	Upload bool

	// Halt, if set, ends every process there, when a command cannot be ended alone.
	Halt func(ctx context.Context) error
}

// Backend implements backend.Backend on a Place.
type Backend struct {
	place   Place
	traits  Traits
	options Options

	life  context.Context // ends at Close
	close context.CancelFunc
	execs sync.WaitGroup

	turn     chan struct{} // a lock that a caller can give up on; it guards the rest
	started  bool          // Stop is owed
	ready    bool
	info     backend.Info
	uploaded map[string][32]byte // by name, the digest of each credential file there
	users    int
	lastUse  time.Time
	idle     *time.Timer
}

// New returns a backend that starts the place when it is first used.
func New(place Place, options Options) *Backend {
	b := &Backend{place: place, traits: place.Traits(), options: options, turn: make(chan struct{}, 1)}
	b.life, b.close = context.WithCancel(context.Background())
	return b
}

// Info implements backend.Backend.
func (b *Backend) Info(ctx context.Context) (info backend.Info, err error) {
	err = b.use(ctx, func(_ context.Context, there backend.Info) error {
		info = there
		return nil
	})
	return info, err
}

// Run implements backend.Backend.
func (b *Backend) Run(ctx context.Context, command backend.Command) (status int, err error) {
	if err := validate(command); err != nil {
		return 0, err
	}
	if command.PTY && b.traits.NoPTY {
		return 0, fmt.Errorf("%s offers no terminal: run the command without one", b.traits.Name)
	}
	attempt := func(ctx context.Context, info backend.Info) (err error) {
		there := command
		there.Dir = cmp.Or(command.Dir, info.Dir)
		status, err = b.run(ctx, there)
		return err
	}
	if err = b.use(ctx, attempt); errors.Is(err, errNotBegun) && ctx.Err() == nil {
		err = b.use(ctx, attempt)
	}
	return status, err
}

// use does some work while the place is up and holds the credential files.
func (b *Backend) use(caller context.Context, work func(context.Context, backend.Info) error) error {
	ctx, cancel := context.WithCancel(caller)
	defer cancel()
	defer context.AfterFunc(b.life, cancel)()
	info, err := b.enter(ctx)
	if err == nil {
		err = work(ctx, info)
		b.leave(errors.Is(err, errNotBegun) || errors.Is(err, errLost))
	}
	switch {
	case err == nil || errors.Is(err, errAlive):
		return err
	case caller.Err() != nil:
		return caller.Err()
	case b.life.Err() != nil:
		return fmt.Errorf("%s is closed", b.traits.Name)
	}
	return err
}

func (b *Backend) enter(ctx context.Context) (backend.Info, error) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
	}
	if err := errors.Join(ctx.Err(), b.life.Err()); err != nil {
		return backend.Info{}, err
	}
	defer b.touch()
	err := b.prepare(ctx)
	if errors.Is(err, errNotBegun) && ctx.Err() == nil {
		b.ready = false
		err = b.prepare(ctx)
	}
	if err == nil {
		b.users++
	}
	return b.info, err
}

func (b *Backend) prepare(ctx context.Context) error {
	if !b.ready {
		b.started = true
		if err := b.place.Start(ctx); err != nil {
			return err
		}
		info, err := b.probe(ctx)
		if err != nil {
			return err
		}
		b.info, b.ready = info, true
		for name := range b.uploaded {
			b.uploaded[name] = [32]byte{} // it may be a new place
		}
	}
	return b.syncCredentials(ctx)
}

func (b *Backend) probe(ctx context.Context) (backend.Info, error) {
	text := `printf '%s\0' ~ "$PWD"`
	if b.traits.Dir != "" {
		dir := quote(b.traits.Dir)
		if rest, ok := strings.CutPrefix(b.traits.Dir+"/", "~/"); ok {
			dir = "~/" + quote(rest)
		}
		text = "cd -- " + dir + " && " + text
		if b.traits.MakeDir {
			text = "mkdir -p -- " + dir + " && " + text
		}
	}
	out, err := script(ctx, b.run, text, nil, 16<<10)
	if exit := (*exitError)(nil); errors.As(err, &exit) {
		return backend.Info{}, fmt.Errorf("%s cannot start in %q: %w; change terminal.cwd", b.traits.Name, b.traits.Dir, err)
	} else if err != nil {
		return backend.Info{}, err
	}
	fields := strings.Split(string(out), "\x00")
	if len(fields) != 3 || !strings.HasPrefix(fields[0], "/") || !strings.HasPrefix(fields[1], "/") {
		return backend.Info{}, fmt.Errorf("%s gave %q for its home and directory", b.traits.Name, out)
	}
	return backend.Info{Home: fields[0], Dir: fields[1]}, nil
}

func (b *Backend) leave(doubtful bool) {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	b.users--
	b.ready = b.ready && !doubtful
	b.touch()
}

func (b *Backend) touch() {
	if b.idle != nil {
		b.idle.Stop()
	}
	if b.lastUse = time.Now(); b.traits.Idle > 0 && b.life.Err() == nil {
		b.idle = time.AfterFunc(b.traits.Idle, b.stopIfIdle)
	}
}

func (b *Backend) stopIfIdle() {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	if b.users == 0 && time.Since(b.lastUse) >= b.traits.Idle {
		if err := b.stop(); err != nil {
			b.options.Notify("stopping %s: %v", b.traits.Name, err)
		}
	}
}

func (b *Backend) stop() error {
	if !b.started {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout+b.traits.Saving)
	defer cancel()
	if err := b.upload(ctx, nil); err != nil {
		b.options.Notify("credential files may remain in %s: %v", b.traits.Name, err)
	}
	err := b.place.Stop(ctx)
	b.started, b.ready = err != nil, false
	return err
}

// Close implements backend.Backend. It ends the commands that still run.
func (b *Backend) Close() error {
	b.close()
	for b.turn <- struct{}{}; b.users > 0; b.turn <- struct{}{} {
		<-b.turn
		time.Sleep(10 * time.Millisecond)
	}
	defer func() { <-b.turn }()
	b.touch()
	defer b.execs.Wait()
	return b.stop()
}
