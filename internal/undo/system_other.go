//go:build unix && !linux

package undo

import (
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

const searchOnly = unix.O_RDONLY

func reflink(_, _ *os.File) error { return errors.ErrUnsupported }

func makePipe(_ int, dir, name string) error { return unix.Mkfifo(path.Join(dir, name), 0o600) }
