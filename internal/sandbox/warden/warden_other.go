//go:build !linux

package warden

import (
	"errors"

	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// Warden is Linux's alone.
type Warden struct{}

// Start fails.
func Start(Post, Rules, *repos.Watch, *Claims) (*Warden, error) { return nil, errors.ErrUnsupported }

// Stop has nothing to return.
func (*Warden) Stop() (Post, []string) { return Post{}, nil }

// Filter returns nil.
func Filter(Extras) []confine.Instruction { return nil }
