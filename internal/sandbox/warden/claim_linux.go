package warden

import (
	"cmp"
	"path"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// Wardens take no lock, since one that is stopped would hold up all others. Each posts what it suspects before it makes
// a call, and looks again afterwards. Of two that act at once, one then sees what the other has done.

// claim notes what may become a repository, or lead to one. A copy or a template fills
// that in any order, so it is looked at afterwards, and no write to it is refused.
func (j *judge) claim(c *change) {
	to, from := c.to.path, c.from.path
	if !j.vets(to) {
		return
	}
	if repos.Completes(to, j.near(&c.to)) {
		j.own(path.Dir(to), false)
	}
	switch {
	case !c.movesFolder() && !repos.IsDotGit(to):
	case c.to.is(unix.S_IFDIR) && (!c.movesFolder() || j.isFilled(&c.to)): // the call fails, and must not claim what is there
	case !c.movesFolder(), !j.repos.Guards(from), repos.IsDotGit(to) && !repos.IsRepository(from, j.near(&c.from)):
		j.own(to, true)
	default:
		follow(j.claims.Places(Own), from, to, j.own)
		j.followSuspects(to, from)
	}
}

func (c *change) movesFolder() bool { return c.kind == moves && c.from.is(unix.S_IFDIR) }

// follow keeps the claims on a folder that is moved.
func follow(places repos.Places, from, to string, claim func(string, bool)) {
	for name, below := range places {
		if word.Within(name, from) {
			claim(to+name[len(from):], below)
		} else if below && word.Below(from, name) {
			claim(to, true)
		}
	}
}

// followSuspects takes every path that the folder has had.
func (j *judge) followSuspects(to string, from ...string) {
	var suspects repos.Places
	err := asHerma(func() (err error) { suspects, err = readBoard(path.Dir(j.Board)); return err })
	j.trouble = cmp.Or(j.trouble, err)
	for _, name := range from {
		follow(suspects, name, to, j.suspect)
	}
}

func (j *judge) own(name string, below bool) {
	j.hasClaimed = true
	if j.claims.Add(Claim{name, below, Own}); !j.GitHooks && !j.GitSettings { // or else git is seen to make it
		j.suspect(name, below)
	}
}

func (j *judge) suspect(name string, below bool) {
	j.hasClaimed = true
	j.publish(Claim{name, below, Suspect})
}

func (j *judge) publish(claim Claim) {
	if j.claims.Add(claim) {
		j.trouble = cmp.Or(j.trouble, asHerma(func() error { return post(j.Board, claim) }))
	}
}

// makeAndReview makes a call that has passed, and suspects what another command has turned it into meanwhile.
func (w *Warden) makeAndReview(call *Call, c *change) (int, error) {
	result, err := w.perform(call, c)
	if err != nil || c.to.path == "" || c.kind == removes {
		return result, err
	}
	from, to := c.from.path, c.to.path
	if c.to.relocate(); c.movesFolder() {
		c.from.relocate()
		if w.followSuspects(c.to.path, from, c.from.path); !w.hasClaimed && w.trouble == nil && c.to.isMissing() && c.to.path == to {
			w.publish(Claim{Path: to, Standing: Void})
		}
	}
	switch dir := repos.PartOf(c.to.path, w.near(&c.to)); {
	case !w.vets(c.to.path):
	case dir != "" && !w.claims.hold(dir) && (c.partOf == "" || w.claims.hold(c.partOf)):
		w.suspect(dir, false)
	case c.to.path != to && w.claims.hold(to):
		w.suspect(c.to.path, true)
	}
	return result, nil
}
