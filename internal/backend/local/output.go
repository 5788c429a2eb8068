//go:build unix

package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	copyBuffer = 32 << 10
	// linger is how long output is awaited after bash has ended. It gives a
	// process substitution such as >(tee log) time to finish.
	linger = 250 * time.Millisecond
	// maxBuffered is the most that a pipe can hold.
	maxBuffered = 1 << 20
	maxTail     = 8 << 10
)

// output copies one stream of a command to the caller.
type output struct {
	from *os.File
	to   io.Writer
	done chan error
	tail []byte // the end of what was copied
}

func newOutput(from *os.File, to io.Writer) *output {
	if to == nil {
		to = io.Discard
	}
	return &output{from: from, to: to, done: make(chan error, 1)}
}

func (o *output) copy() {
	defer o.from.Close()
	heldOpen, err := o.pass(o.from)
	if heldOpen {
		// However slow the caller's writer is, it gets all that is buffered.
		_ = o.from.SetReadDeadline(time.Time{})
		_, err = o.pass(io.LimitReader(buffered{o.from}, maxBuffered))
	}
	abandoned := heldOpen && !o.handOver()
	o.done <- err
	if abandoned {
		// Closing the pipe would kill a server left in the background at its next line of output.
		_, _ = io.Copy(io.Discard, o.from)
	}
}

// handOver has cat carry on copying to a file, since what the command left in
// the background may outlive this process.
func (o *output) handOver() bool {
	file, ok := o.to.(*os.File)
	if !ok {
		return false
	}
	// Not by PATH, where the command may have put a cat of its own to run unconfined.
	cat := &exec.Cmd{Path: "/bin/cat", Dir: "/", Env: []string{}, Stdin: o.from, Stdout: file, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if cat.Start() != nil {
		return false
	}
	go func() { _ = cat.Wait() }()
	return true
}

// pass copies until the stream ends, or turns out to outlive the command.
func (o *output) pass(from io.Reader) (heldOpen bool, err error) {
	buffer := make([]byte, copyBuffer)
	for {
		n, err := from.Read(buffer)
		if err != nil { // a pty ends with EIO
			return errors.Is(err, os.ErrDeadlineExceeded), nil
		}
		o.tail = append(o.tail[max(0, len(o.tail)-maxTail):], buffer[max(0, n-maxTail):n]...)
		if _, err := o.to.Write(buffer[:n]); errors.Is(err, syscall.EPIPE) {
			return false, nil // the command learns of it as in any pipeline
		} else if err != nil {
			return false, fmt.Errorf("writing the command's output: %w", err)
		}
	}
}

func (o *output) commandEnded() {
	_ = o.from.SetReadDeadline(time.Now().Add(linger)) // fails only once the stream has ended
}

// wait gives up on a writer that is still stuck some time after ctx has ended.
func (o *output) wait(ctx context.Context) error {
	select {
	case err := <-o.done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-o.done:
		return err
	case <-time.After(endGrace):
		return ctx.Err()
	}
}

// buffered reads what a non-blocking file holds now, without waiting for more.
type buffered struct{ file *os.File }

func (b buffered) Read(p []byte) (n int, err error) {
	conn, err := b.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	err = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
