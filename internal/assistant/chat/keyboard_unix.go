//go:build unix

package chat

import (
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// keyboard is standard input. It is read byte by byte, and never ahead, so that a prompt can discard all that was typed before it.
type keyboard struct{ original unix.Termios }

func openKeyboard() (*keyboard, error) {
	modes, err := unix.IoctlGetTermios(unix.Stdin, getModes)
	if err != nil {
		return nil, errNoTerminal
	}
	return &keyboard{original: *modes}, nil
}

func (k *keyboard) set(m mode) {
	modes := k.original
	if m != cooked {
		modes.Lflag &^= unix.ICANON | unix.ECHO | unix.IEXTEN
		modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	}
	if m == editing {
		modes.Lflag &^= unix.ISIG
		modes.Iflag &^= unix.ICRNL
	}
	_ = unix.IoctlSetTermios(unix.Stdin, setModes, &modes) // if the terminal is gone, the next read says so
}

// next returns a byte, if one comes in time.
func (*keyboard) next(wait time.Duration) (key byte, ok bool, err error) {
	var readable unix.FdSet
	var data [1]byte
	limit := unix.NsecToTimeval(int64(wait))
	readable.Set(unix.Stdin)
	n, err := unix.Select(unix.Stdin+1, &readable, nil, nil, &limit)
	if err == nil && n > 0 {
		if n, err = unix.Read(unix.Stdin, data[:]); n == 0 {
			return 0, false, io.EOF
		}
	}
	if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
		return 0, false, nil
	}
	return data[0], err == nil && n > 0, err
}
