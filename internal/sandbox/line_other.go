//go:build !linux

package sandbox

import (
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/herma-guard/herma/internal/sandbox/door"
)

type line struct{ stops chan syscall.Signal }

func openLine(*door.Set) (*line, *os.File, error) { return nil, nil, errors.ErrUnsupported }

func (*line) dial(uint16) (net.Conn, error) { return nil, errors.ErrUnsupported }

func (*line) close() {}
