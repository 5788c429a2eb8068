//go:build unix

package prompt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/approval"
)

// OpenTerminal returns the controlling terminal. A background job has none that it could read.
func OpenTerminal() (*Terminal, error) {
	file, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if foreground, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP); err != nil || foreground != syscall.Getpgrp() {
		file.Close()
		return nil, errors.New("not in the terminal's foreground")
	}
	return &Terminal{file: file}, nil
}

// ReadLine asks a question. Keys that were typed before it appeared are discarded.
func (t *Terminal) ReadLine(ctx context.Context, question string) (string, error) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	if err := t.discardInput(); err != nil {
		return "", err
	}
	if _, err := fmt.Fprint(t.file, question); err != nil {
		return "", err
	}
	line, err := t.readLine(ctx, interrupts)
	if err != nil {
		_ = t.discardInput() // half an answer must not reach the shell
		fmt.Fprintln(t.file)
	}
	return line, err
}

// discardInput sets the terminal's modes to what they are, in the way that drops unread input.
func (t *Terminal) discardInput() error {
	modes, err := unix.IoctlGetTermios(int(t.file.Fd()), getModes)
	if err != nil {
		return err
	}
	return unix.IoctlSetTermios(int(t.file.Fd()), setModesAndFlush, modes)
}

// readLine reads byte by byte, so that what follows the answer is left for the command.
func (t *Terminal) readLine(ctx context.Context, interrupts <-chan os.Signal) (string, error) {
	const ctrlC, ctrlD, longest = 3, 4, 256
	var line []byte
	for key := make([]byte, 1); ; {
		if err := t.waitForInput(ctx, interrupts); err != nil {
			return "", err
		}
		n, err := unix.Read(int(t.file.Fd()), key)
		switch {
		case errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN):
		case err != nil || n == 0 || key[0] == ctrlD:
			return "", approval.ErrClosed
		case key[0] == ctrlC:
			return "", approval.ErrInterrupted
		case key[0] == '\n' || key[0] == '\r':
			return string(line), nil
		case len(line) < longest:
			line = append(line, key[0])
		}
	}
}

// waitForInput uses select, since macOS cannot poll /dev/tty in any other way.
func (t *Terminal) waitForInput(ctx context.Context, interrupts <-chan os.Signal) error {
	fd := int(t.file.Fd())
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-interrupts:
			return approval.ErrInterrupted
		default:
		}
		var readable unix.FdSet
		readable.Set(fd)
		pause := unix.NsecToTimeval(int64(50 * time.Millisecond))
		if n, err := unix.Select(fd+1, &readable, nil, nil, &pause); n > 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
