//go:build unix

package chat

import (
	"errors"
	"io"
	"time"

	"github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"
)

// keyboard is standard input. Nothing reads it in the background, so that no answer to a prompt is taken for a message.
type keyboard struct {
	original term.State
	unread   []byte
}

func openKeyboard() (*keyboard, error) {
	state, err := term.GetState(uintptr(unix.Stdin))
	if err != nil {
		return nil, errNoTerminal
	}
	return &keyboard{original: *state}, nil
}

func (k *keyboard) set(m mode) {
	state := k.original
	if m != cooked {
		state.Lflag &^= unix.ICANON | unix.ECHO | unix.IEXTEN
		state.Cc[unix.VMIN], state.Cc[unix.VTIME] = 1, 0
	}
	if m == editing {
		state.Lflag &^= unix.ISIG
		state.Iflag &^= unix.ICRNL
	}
	_ = term.SetState(uintptr(unix.Stdin), &state) // if the terminal is gone, the next read says so
}

// fill adds to unread, and reports whether anything came in time.
func (k *keyboard) fill(wait time.Duration) (bool, error) {
	var readable unix.FdSet
	var data [4096]byte
	limit := unix.NsecToTimeval(int64(wait))
	readable.Set(unix.Stdin)
	n, err := unix.Select(unix.Stdin+1, &readable, nil, nil, &limit)
	if err == nil && n > 0 {
		if n, err = unix.Read(unix.Stdin, data[:]); n == 0 {
			return false, io.EOF
		}
	}
	if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
		return false, nil
	}
	k.unread = append(k.unread, data[:max(n, 0)]...)
	return n > 0, err
}
