package warden

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/sandbox/rooted"
)

// verdict is the answer to a change. Earlier ones are stricter.
type verdict uint8

const (
	refuse      verdict = iota
	busy                // as the kernel says of a mount's path, but only to those in its namespace
	crosses             // as between disks, so the caller may copy, and each file is judged
	unsupported         // as on many disks, so the caller knows another way
	pass
	save // it replaces a repository's settings, which the warden writes anew if the new ones are plain
)

var errnos = map[verdict]unix.Errno{busy: unix.EBUSY, crosses: unix.EXDEV, unsupported: unix.EINVAL}

// judge holds the rules against the files as the command sees them.
type judge struct {
	Rules
	names  []string // all that are guarded or lent
	repos  *repos.Watch
	claims *Claims

	caller     *caller // whose call is being judged
	trouble    error   // which makes its verdict void
	hasClaimed bool    // for it
}

func (j *judge) decide(c *change) verdict {
	to, from := &c.to, &c.from
	switch movesOrRemoves := c.kind == moves || c.kind == swaps || c.kind == removes; {
	case to.path == "", c.kind == makesFolder && slices.Contains(j.Hollow, to.path):
		return pass
	case j.guards(to.path), j.isUnswapped(to), j.holdsStill(from), c.kind == makesLink && (j.isAboveGuarded(to.path) || j.Mirrors[to.path] != nil && !j.isSeen(to.path)):
		return refuse
	case movesOrRemoves && (j.isPinned(to) || j.isPinned(from)):
		return busy
	case c.kind == removes: // a repository goes with its hooks
		return pass
	case from.path != "" && (j.isAboveGuarded(to.path) || j.isAboveGuarded(from.path)), // another command could change the source after any look
		from.path != "" && (j.Mirrors[to.path] != nil || j.Mirrors[from.path] != nil || j.isAboveExposed(from.path)),
		j.carriesIn(c) && (c.kind == swaps || c.movesFolder()):
		return crosses
	case c.kind == swaps && (to.is(unix.S_IFDIR) || from.is(unix.S_IFDIR)):
		return unsupported
	case c.kind == swaps:
		return min(j.decide(&change{kind: hardLinks, to: *to, from: *from}), j.decide(&change{kind: hardLinks, to: *from, from: *to}))
	}
	switch control := j.controlOf(to); {
	case control == repos.None:
		j.claim(c)
		return pass
	case c.kind == makesFolder:
		return pass
	case control == repos.Settings && c.kind == moves && path.Dir(from.path) == path.Dir(to.path):
		return save
	}
	return refuse
}

func (j *judge) guards(name string) bool {
	name = word.Lower(name)
	borrowers := word.Nearest(j.Lent, name)
	return word.Nearest(j.Guarded, name) || strings.HasSuffix(name, rooted.DraftSuffix) || borrowers != nil && !j.caller.isOneOf(borrowers)
}

// isUnswapped reports whether a spot is the person's own, since they have replaced what a swap was mounted on.
func (j *judge) isUnswapped(s *spot) bool {
	return slices.ContainsFunc(j.Swaps, func(swap string) bool {
		return word.Within(s.path, swap) && s.mount() == identifyIn(uintptr(j.caller.disk), path.Dir(swap)).Mnt_id
	})
}

func (j *judge) isPinned(s *spot) bool {
	return !s.isMissing() && (j.Pinned[word.Lower(s.path)] || s.isMountPoint())
}

// holdsStill reports whether a source may get no other name, under which it could be changed.
func (j *judge) holdsStill(from *spot) bool {
	return from.path != "" && (j.guards(from.path) || j.isUnswapped(from) || j.controlOf(from) != repos.None)
}

func (j *judge) isAboveGuarded(dir string) bool {
	dir = word.Lower(dir) + "/"
	return slices.ContainsFunc(j.names, func(name string) bool { return strings.HasPrefix(name, dir) && j.guards(name) })
}

// near tells what exists around a spot.
func (j *judge) near(s *spot) func(string) bool {
	return func(name string) bool {
		exists, err := s.has(name)
		j.trouble = cmp.Or(j.trouble, err)
		return exists
	}
}

func (j *judge) isFilled(dir *spot) bool {
	isFilled, err := dir.isFilled()
	j.trouble = cmp.Or(j.trouble, err)
	return isFilled || err != nil
}

// controlOf counts only the repositories that are guarded, and not the command's own.
func (j *judge) controlOf(s *spot) repos.Control {
	if j.Plain[word.Lower(s.path)] {
		return repos.Settings
	}
	control, gitDir := repos.ControlOf(s.path, j.near(s))
	if control == repos.None || j.GitHooks || j.GitSettings && control != repos.Hook || !j.vets(s.path) || j.claims.hold(gitDir) ||
		word.Nearest(j.Lent, word.Lower(s.path)) != nil {
		return repos.None
	}
	return control
}

func (j *judge) vets(name string) bool {
	return j.repos.Guards(name) && !j.isSeen(name)
}

func (j *judge) isSeen(name string) bool {
	return slices.ContainsFunc(j.Changes, func(seen string) bool { return word.Within(name, seen) })
}
