// Package tools holds the guarded tools: the terminal, files, the web and skills. Each
// says what it is about to do, and does it only once the guard has admitted that.
package tools

import (
	"errors"
	"io"
	"sync"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/setting"
)

// Options make a Toolbox.
type Options struct {
	session.Options
	// OpenRemote makes any backend but the local one.
	OpenRemote func(*setting.Backend, remote.Options) (backend.Backend, error)
}

// Toolbox is the tools of one session, with the backend that they work on. It is safe for concurrent use.
type Toolbox struct {
	*session.Session
	// Host is the same session for what happens on this machine, whichever backend runs its commands.
	Host    *session.Session
	options Options

	mu               sync.Mutex
	place            *place
	retired          []backend.Backend
	skillEnv         []string // names that loaded skills need
	skillCredentials []string

	provisioned sync.Once
	connecting  sync.Mutex
	editing     sync.Mutex // two patches to one file must not start from the same text
	processes   processTable
}

// New returns a toolbox. It opens nothing until it has to.
func New(options Options) *Toolbox {
	if options.Notices == nil {
		options.Notices = io.Discard
	}
	t := &Toolbox{Host: session.New(options.Options), options: options}
	t.Session = t.Host.At(t.describePlace)
	return t
}

// Forget drops the session's grants, denials, yolo state and what its skills were given.
func (t *Toolbox) Forget() error {
	t.mu.Lock()
	t.skillEnv, t.skillCredentials = nil, nil
	t.mu.Unlock()
	return t.Session.Forget()
}

// Close ends the session's background processes and releases its backend.
func (t *Toolbox) Close() error {
	t.processes.killAll()
	var err error
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retire()
	for _, b := range t.retired {
		err = errors.Join(err, b.Close())
	}
	t.retired = nil
	return err
}
