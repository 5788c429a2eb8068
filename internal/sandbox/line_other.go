//go:build !linux

package sandbox

import (
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/herma-guard/herma/internal/sandbox/door"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

type line struct{ stops chan syscall.Signal }

func openLine() (*line, *os.File, error) {
	return nil, nil, errors.ErrUnsupported
}

func (*line) dial(uint16) (net.Conn, error) { return nil, errors.ErrUnsupported }

func (*line) listen(*door.Set, func(warden.Post)) {}

func (*line) drain() {}

func (*line) close() {}

func (*line) begin(bool) {}
