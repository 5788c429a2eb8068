package warden

import (
	"maps"
	"sync"

	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// Claims are the places where a command has had a part in making repositories. They are safe for concurrent use.
type Claims struct {
	Note func(Claim) // is told of each, before the call that makes it goes on

	mutex  sync.Mutex
	places [2]repos.Places // by Standing
}

// Claim is one such place.
type Claim struct {
	Path     string
	Below    bool // all that is below it counts too
	Standing Standing
}

// Standing is what a claim means.
type Standing uint8

// The standings.
const (
	Own     Standing = iota // the command may write any file there
	Suspect                 // what is there has to be vetted
)

// Add notes a claim, and reports whether it is new.
func (c *Claims) Add(claim Claim) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	places := &c.places[claim.Standing]
	if below, isKnown := (*places)[claim.Path]; isKnown && (below || !claim.Below) {
		return false
	}
	if *places == nil {
		*places = repos.Places{}
	}
	if (*places)[claim.Path] = claim.Below; c.Note != nil {
		c.Note(claim)
	}
	return true
}

// Places returns those of one standing, as they are now.
func (c *Claims) Places(standing Standing) repos.Places {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return maps.Clone(c.places[standing])
}

func (c *Claims) hold(dir string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.places[Own].Holds(dir)
}
