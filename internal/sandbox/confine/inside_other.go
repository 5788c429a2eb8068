//go:build !linux

package confine

import (
	"errors"
	"os"
)

// Supervised is false: only Linux wraps programs.
func Supervised() bool { return false }

// DialSupervisor fails.
func DialSupervisor() (*os.File, error) { return nil, errors.ErrUnsupported }
