package modal

import (
	"context"
	"errors"
	"io"
	"time"
)

// ErrNoSnapshot says that Modal no longer has the snapshot to start from.
var ErrNoSnapshot = errors.New("the snapshot has expired")

// The SDK's own 55 seconds and 30 days would lose a large session's files, or those of one that rests.
const (
	SnapshotTimeout = 15 * time.Minute
	SnapshotLife    = 365 * 24 * time.Hour
)

// Service is the calls that herma makes. Modal's wire protocol is not public,
// so the tests' stand-in takes their place.
type Service interface {
	Check(ctx context.Context) error
	Create(ctx context.Context, spec Spec) (box string, err error)
	Alive(ctx context.Context, box string) (bool, error)
	// Exec starts a process. Its streams outlive ctx.
	Exec(ctx context.Context, box string, args []string) (Streams, error)
	Snapshot(ctx context.Context, box string) (string, error)
	Terminate(ctx context.Context, box string) error
}

// Account says whose sandboxes they are. Without a token, the SDK reads ~/.modal.toml.
type Account struct{ TokenID, TokenSecret, Environment string }

// Spec describes a new sandbox.
type Spec struct {
	Session              string
	Image                string
	Snapshot             string // if set, it takes the image's place
	CPU                  float64
	MemoryMiB            int
	Timeout, IdleTimeout time.Duration
	BlockNetwork         bool
}

// Streams are those of a process in a sandbox.
type Streams struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.ReadCloser
}
