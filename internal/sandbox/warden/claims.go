package warden

import (
	"maps"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/word"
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
	Void                    // an innocent folder has been moved there, so earlier claims on it and below it have outlived what they were for
)

// Add notes a claim, and reports whether it changes anything.
func (c *Claims) Add(claim Claim) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.apply(claim) {
		return false
	}
	if c.Note != nil {
		c.Note(claim)
	}
	return true
}

func (c *Claims) apply(claim Claim) bool {
	if claim.Standing == Void {
		count := len(c.places[Own]) + len(c.places[Suspect])
		void(c.places[Own], claim.Path)
		void(c.places[Suspect], claim.Path)
		return count > len(c.places[Own])+len(c.places[Suspect])
	}
	places := &c.places[claim.Standing]
	if below, isKnown := (*places)[claim.Path]; isKnown && (below || !claim.Below) {
		return false
	}
	if *places == nil {
		*places = repos.Places{}
	}
	(*places)[claim.Path] = claim.Below
	return true
}

func void(places repos.Places, dir string) {
	maps.DeleteFunc(places, func(name string, _ bool) bool { return word.Within(name, dir) })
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
