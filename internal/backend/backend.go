// Package backend defines where commands run. Each subpackage is one place.
package backend

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/herma-guard/herma/internal/sandbox/door"
	"github.com/herma-guard/herma/internal/sandbox/need"
)

// MaxText is the length in bytes of the longest command that a backend runs.
const MaxText = 2 << 20

// ErrTooLarge says that a file is over the limit for reading it.
var ErrTooLarge = errors.New("file is too large")

// Backend runs commands. It is safe for concurrent use.
type Backend interface {
	// Info describes the place. It may have to connect to find out.
	Info(ctx context.Context) (Info, error)
	// Run runs a command to its end and returns its exit status, which is
	// 128 plus the signal's number if a signal ended it. When ctx ends first,
	// Run ends every process of the command and returns ctx's error. What the
	// command leaves in the background lives on, but Run does not wait for it.
	Run(ctx context.Context, command Command) (int, error)
	// Close releases the place, and removes it unless it is persistent.
	Close() error
}

// Info is what the guard has to know about a backend.
type Info struct {
	Home string // what ~ means there
	Dir  string // where a command starts unless it names a directory

	// The kernel sandbox, which only the local backend has.
	Sandbox          string // the level in force: protect, workspace, landlock or off
	SandboxMechanism string // what enforces it, for people to read
	SandboxNote      string // why it is weaker than asked, or ""
	NoSudo           bool   // sudo and its like work only in an Unconfined command
}

// Command is one approved command. A nil Stdin is empty, and a nil Stdout or
// Stderr discards.
type Command struct {
	Text   string   // given to bash, the shell it was judged for
	Dir    string   // absolute, or "" for the backend's own
	Env    []string // NAME=value: the whole environment locally, additions elsewhere
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer

	PTY     bool             // give the command a terminal of its own; its output goes to Stdout
	Signals <-chan os.Signal // passed on to the command while it runs

	// What a person approved for this one command. Only the local sandbox needs to know.
	Unprotect  []string // absolute, literal paths to open for reading and writing
	Unconfined bool     // run outside the sandbox

	Needs need.Set  // what it is seen to need; Unprotect is added to that
	Doors *door.Set // its ways out of a local sandbox that has no network
}
