package warden

import (
	"maps"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// Claims are the places where a command has made repositories. They are safe for concurrent use.
type Claims struct {
	Note func(Claim) // is told of each, before the call that makes it goes on

	mutex  sync.Mutex
	places repos.Places
}

// Claim is one such place.
type Claim struct {
	Path  string
	Below bool // all that is below it counts too
}

// Add notes a claim.
func (c *Claims) Add(claim Claim) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if below, isKnown := c.places[claim.Path]; isKnown && (below || !claim.Below) {
		return
	}
	if c.places == nil {
		c.places = repos.Places{}
	}
	if c.places[claim.Path] = claim.Below; c.Note != nil {
		c.Note(claim)
	}
}

// Places returns them as they are now.
func (c *Claims) Places() repos.Places {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return maps.Clone(c.places)
}

func (c *Claims) hold(dir string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.places.Holds(dir)
}

// follow keeps the claims on a folder that is moved.
func (c *Claims) follow(from, to string) {
	for name, below := range c.Places() {
		if word.Within(name, from) {
			c.Add(Claim{to + name[len(from):], below})
		} else if below && word.Below(from, name) {
			c.Add(Claim{to, true})
		}
	}
}
