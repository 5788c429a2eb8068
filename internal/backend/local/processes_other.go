//go:build unix && !linux && !darwin

package local

import "errors"

func processes() ([]process, error) { return nil, errors.ErrUnsupported }
