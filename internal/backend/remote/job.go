package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/herma-guard/herma/internal/backend"
)

const beginTimeout = 90 * time.Second // the script waits 120 s for its word

var (
	errNotBegun = errors.New("the command has not run")
	errLost     = errors.New("it may have run, so it was not tried again")
	errAlive    = errors.New("the command could not be ended, and may still run")
)

// job is one attempt to run a command.
type job struct {
	*Backend
	command backend.Command
	tag     string // NAME=value in the environment of all its processes
	group   int

	stdout, stderr *stream // stderr is nil when one stream carries both
	noise          Log
	stdin          *io.PipeWriter
	hangUp         context.CancelFunc
	broken         chan error    // the caller's reader or a writer failed
	exited         chan struct{} // Exec has returned execErr
	execErr        error
}

// run runs a command in a place that is up.
func (b *Backend) run(ctx context.Context, command backend.Command) (int, error) {
	j := &job{Backend: b, command: command, tag: "HERMA_JOB=" + rand.Text(), broken: make(chan error, 2), exited: make(chan struct{})}
	out := &outputs{failed: func(err error) { j.broken <- fmt.Errorf("writing the command's output: %w", err) }}
	defer out.shut()
	if err := j.launch(ctx, out); err != nil {
		return 0, err
	}
	defer j.stdin.CloseWithError(io.ErrClosedPipe)
	if err := j.awaitBegin(ctx); err != nil {
		j.hangUp()
		return 0, err
	}
	go j.feed()
	status, err := j.awaitEnd(ctx)
	if err == nil {
		// What is left in the background may still write, and someone has to read it.
		go j.hangUpAtClose()
		return status, nil
	}
	defer j.hangUp()
	if endErr := j.end(ctx); endErr != nil && !errors.Is(err, errLost) {
		return 0, fmt.Errorf("%w: %w: %w", err, errAlive, endErr)
	}
	if errors.Is(err, syscall.EPIPE) && !errors.Is(err, errLost) {
		return 128 + int(syscall.SIGPIPE), nil
	}
	return 0, err
}

func (j *job) launch(ctx context.Context, out *outputs) error {
	mark, merged := rand.Text(), j.command.PTY || sameWriter(j.command.Stdout, j.command.Stderr)
	text := jobScript(j.command, mark, j.tag, merged)
	if j.traits.Watched {
		text = "{ : >" + busyFile + "; } 2>/dev/null\n" + text
	}
	stdin, feed := io.Pipe()
	j.stdin, j.stdout = feed, newStream(mark, &j.noise, out.to(j.command.Stdout))
	process := Process{
		Args: bash(bootstrap), Stdin: io.MultiReader(strings.NewReader(text+"\x00"), stdin),
		Stdout: j.stdout, Stderr: &j.noise, PTY: j.command.PTY,
	}
	if !merged {
		j.stderr = newStream(mark, &j.noise, out.to(j.command.Stderr))
		process.Stderr = j.stderr
	}
	if j.command.PTY {
		// A terminal would echo the script and cut its lines, so it goes by a file.
		file := "/tmp/.herma-" + rand.Text()
		if _, err := script(ctx, j.run, "umask 077; set -C; cat >"+file, []byte(text), 0); err != nil {
			return err
		}
		process.Args, process.Stdin = bash(`herma=$(<`+file+`); rm -f `+file+`; eval "$herma"`), stdin
	}
	// The connection outlives ctx, since the command has to be ended first.
	connection, cancel := context.WithCancel(context.WithoutCancel(ctx))
	j.hangUp = cancel
	j.execs.Go(func() {
		defer close(j.exited)
		j.execErr = j.place.Exec(connection, process)
	})
	return nil
}

func (j *job) hangUpAtClose() {
	select {
	case <-j.exited:
	case <-j.life.Done():
	}
	j.hangUp()
}

func sameWriter(a, b io.Writer) bool { return a != nil && reflect.ValueOf(a).Comparable() && a == b }

func (j *job) awaitBegin(ctx context.Context) error {
	var cause error
	select {
	case j.group = <-j.stdout.begin:
		if j.group > 1 {
			return ctx.Err()
		}
		cause = errors.New("it made no process for the command")
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(beginTimeout):
		cause = fmt.Errorf("no answer in %v", beginTimeout)
	case <-j.exited:
		cause = j.execErr
	}
	return fmt.Errorf("bash did not start in %s, so check that it is installed there (%s): %w", j.traits.Name, j.explain(cause), errNotBegun)
}

func (j *job) explain(cause error) string {
	text := j.noise.String()
	if cause != nil {
		text += " " + cause.Error()
	}
	if text == "" {
		return "it ended without a word"
	}
	return OneLine(text)
}

// feed tells the command to begin, and then passes its input on.
func (j *job) feed() {
	_, err := io.WriteString(j.stdin, "go\n")
	last, buffer := byte('\n'), []byte(nil)
	if j.command.Stdin != nil {
		buffer = make([]byte, 256<<10)
	}
	for err == nil && buffer != nil {
		n, readErr := j.command.Stdin.Read(buffer)
		if n > 0 {
			last = buffer[n-1]
			_, err = j.stdin.Write(buffer[:n])
		}
		if errors.Is(readErr, io.EOF) {
			break
		} else if readErr != nil {
			j.broken <- fmt.Errorf("reading the command's input: %w", readErr)
			return
		}
	}
	switch {
	case j.command.PTY && last == '\n':
		_, _ = io.WriteString(j.stdin, "\x04")
	case j.command.PTY:
		_, _ = io.WriteString(j.stdin, "\x04\x04") // the first only ends the line
	case j.command.Stdin != nil:
		j.stdin.Close()
	}
}

func (j *job) awaitEnd(ctx context.Context) (status int, err error) {
	stdout, stderr, signals := j.stdout.end, chan int(nil), j.command.Signals
	if j.stderr != nil {
		stderr = j.stderr.end
	}
	for stdout != nil || stderr != nil || len(j.broken) > 0 {
		select {
		case status = <-stdout:
			stdout = nil
		case <-stderr:
			stderr = nil
		case signal, open := <-signals:
			if !open {
				signals = nil
			}
			j.signal(ctx, signal)
		case err := <-j.broken:
			return 0, err
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-j.exited:
			if len(stdout)+len(stderr)+len(j.broken) == 0 {
				return 0, fmt.Errorf("lost the command in %s (%s): %w", j.traits.Name, j.explain(j.execErr), errLost)
			}
		}
	}
	return -status, nil
}
