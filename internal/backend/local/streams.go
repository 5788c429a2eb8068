//go:build unix

package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"reflect"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/backend"
)

// endOfInput is Ctrl-D twice: the first only ends a line that has no newline.
const endOfInput = "\x04\x04"

// streams connects a command to the caller's reader and writers. Files are
// handed over as they are; anything else is copied through a pipe.
type streams struct {
	watch    bool       // copy errors even to a file, bar a terminal, so that they can be explained
	stderr   *output    // the one that carries errors, if they are copied
	theirs   []*os.File // the command's ends, closed here once it has started
	ours     []*os.File // closed when the command ends
	outputs  []*output  // each closes its own source, once started
	feed     func()
	inputErr chan error
	started  bool
}

func (s *streams) connect(cmd *exec.Cmd, command backend.Command) (err error) {
	s.inputErr = make(chan error, 1)
	if command.PTY {
		return s.connectPTY(cmd, command)
	}
	if cmd.Stdin, err = s.reader(command.Stdin); err != nil {
		return err
	}
	if cmd.Stderr, err = s.errorWriter(command.Stderr); err != nil {
		return err
	}
	if len(s.outputs) > 0 {
		s.stderr = s.outputs[0]
	}
	if sameWriter(command.Stdout, command.Stderr) || s.stderr != nil && sameFile(command.Stdout, command.Stderr) {
		cmd.Stdout = cmd.Stderr // one pipe keeps the order
		return nil
	}
	cmd.Stdout, err = s.writer(command.Stdout)
	return err
}

func sameWriter(a, b io.Writer) bool { return reflect.ValueOf(a).Comparable() && a == b }

func sameFile(a, b io.Writer) bool { return os.SameFile(fileInfo(a), fileInfo(b)) }

// fileInfo is nil unless to is an open file.
func fileInfo(to io.Writer) (info fs.FileInfo) {
	if file, ok := to.(*os.File); ok {
		info, _ = file.Stat()
	}
	return info
}

func (s *streams) reader(from io.Reader) (io.Reader, error) {
	if _, isFile := from.(*os.File); isFile || from == nil {
		return from, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs, s.ours = append(s.theirs, r), append(s.ours, w)
	s.feed = func() {
		s.copyInput(w, from)
		w.Close()
	}
	return r, nil
}

func (s *streams) writer(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	return s.pipeTo(to)
}

func (s *streams) errorWriter(to io.Writer) (io.Writer, error) {
	if info := fileInfo(to); !s.watch || info == nil || info.Mode()&fs.ModeCharDevice != 0 {
		return s.writer(to)
	}
	// Go ends the program when descriptor 2 itself meets a closed pipe.
	file, err := duplicate(to.(*os.File))
	if err != nil {
		return nil, err
	}
	s.ours = append(s.ours, file)
	return s.pipeTo(file)
}

func duplicate(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

func (s *streams) pipeTo(to io.Writer) (io.Writer, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs, s.outputs = append(s.theirs, w), append(s.outputs, newOutput(r, to))
	return w, nil
}

func (s *streams) connectPTY(cmd *exec.Cmd, command backend.Command) error {
	blocking, tty, err := pty.Open()
	if err != nil {
		return err
	}
	defer blocking.Close()
	s.theirs = append(s.theirs, tty)
	if err := pty.Setsize(tty, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		return err
	}
	master, err := withDeadlines(blocking)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr.Setctty = true
	s.stderr = newOutput(master, command.Stdout)
	s.outputs = append(s.outputs, s.stderr)
	s.feed = func() {
		if command.Stdin != nil {
			s.copyInput(master, command.Stdin)
		}
		_, _ = master.WriteString(endOfInput) // fails only if the command has ended
	}
	return nil
}

// withDeadlines returns a copy of file whose reads can be interrupted.
func withDeadlines(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, syscall.Close(fd))
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// copyInput records a failure to read. A command is free not to take its input.
func (s *streams) copyInput(to io.Writer, from io.Reader) {
	buffer := make([]byte, copyBuffer)
	for {
		n, err := from.Read(buffer)
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
		if err != nil {
			if !errors.Is(err, io.EOF) {
				s.inputErr <- fmt.Errorf("reading the command's input: %w", err)
			}
			return
		}
	}
}

func (s *streams) start() {
	s.started = true
	closeAll(s.theirs)
	for _, o := range s.outputs {
		go o.copy()
	}
	if s.feed != nil {
		go s.feed() // never awaited, since a Read cannot be interrupted
	}
}

// finish delivers what the command wrote before it ended.
func (s *streams) finish(ctx context.Context) error {
	var errs []error
	for _, o := range s.outputs {
		o.commandEnded()
	}
	for _, o := range s.outputs {
		errs = append(errs, o.wait(ctx))
	}
	select {
	case err := <-s.inputErr:
		errs = append(errs, err)
	default:
	}
	return errors.Join(errs...)
}

func (s *streams) close() {
	closeAll(s.ours)
	if !s.started {
		closeAll(s.theirs)
		for _, o := range s.outputs {
			o.from.Close()
		}
	}
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
