//go:build !unix

package undo

import (
	"context"
	"errors"

	"github.com/herma-guard/herma/internal/action"
)

const unsupported = "undo needs Linux or macOS"

// Take keeps nothing on this system, and says so.
func (s *Store) Take(context.Context, Command, []action.Finding) (*Snapshot, error) {
	return &Snapshot{Reason: unsupported}, nil
}

// Finish has nothing to record on this system.
func (s *Snapshot) Finish() error { return nil }

// Restore fails on this system.
func (s *Store) Restore(context.Context, string, Options) (*Result, error) {
	return nil, errors.New(unsupported)
}

func (s *Store) room() (device uint64, free int64, err error) { return 0, 0, errors.New(unsupported) }
