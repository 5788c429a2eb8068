package warden

import (
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// kind is what a call does to its path.
type kind uint8

const (
	writes kind = iota
	makesNode
	makesFolder
	makesLink
	hardLinks
	moves
	swaps
	removes
)

// change is one call, with its paths resolved.
type change struct {
	kind       kind
	path, from string
	replaces   bool // or else it does nothing to a path that exists
}

// verdict is the answer to a change.
type verdict uint8

const (
	refuse      verdict = iota
	unsupported         // as on many disks, so the caller knows another way
	pass
	save // it replaces a repository's settings, which the warden does itself if the new ones are plain
)

// judge holds the rules against the files as the command sees them.
type judge struct {
	Rules
	caller caller // whose call is being judged
	disk   disk
	names  []string // all that are guarded or lent
	repos  *repos.Watch
	claims *Claims
}

func (j *judge) decide(c change) verdict {
	switch {
	case !c.replaces && j.disk.has(c.path), c.kind == removes && j.guards(c.path) && !j.disk.has(c.path):
		return pass
	case j.guards(c.path), j.holdsStill(c.from), j.wouldHoldGuarded(c):
		return refuse
	case c.kind == removes: // a repository goes with its hooks
		return pass
	case c.kind == swaps && (j.disk.kindOf(c.path) == folder || j.disk.kindOf(c.from) == folder):
		return unsupported
	case c.kind == swaps:
		return min(j.decide(change{hardLinks, c.path, c.from, true}), j.decide(change{hardLinks, c.from, c.path, true}))
	}
	switch control := j.controlOf(c.path); {
	case control == repos.None:
		j.claim(c)
		return pass
	case c.kind == makesFolder:
		return pass
	case control == repos.Settings && c.kind == moves && path.Dir(c.from) == path.Dir(c.path):
		return save
	}
	return refuse
}

func (j *judge) guards(name string) bool {
	name = word.Lower(name)
	borrowers := word.Nearest(j.Lent, name)
	return word.Nearest(j.Guarded, name) || borrowers != nil && !j.caller.isOneOf(borrowers)
}

// holdsStill reports whether a source may get no other name, under which it could be changed.
func (j *judge) holdsStill(from string) bool {
	return from != "" && (j.guards(from) || j.controlOf(from) != repos.None)
}

// wouldHoldGuarded reports whether a change puts a link above a guarded path, or a folder that holds one.
func (j *judge) wouldHoldGuarded(c change) bool {
	if c.kind != makesLink && (c.from == "" || j.disk.kindOf(c.from) == file) {
		return false
	}
	dir := word.Lower(c.path) + "/"
	return slices.ContainsFunc(j.names, func(name string) bool {
		rest, ok := strings.CutPrefix(name, dir)
		return ok && j.guards(name) && (c.kind == makesLink || j.disk.leadsTo(c.from, rest))
	})
}

// controlOf counts only the repositories that are guarded, and not the command's own.
func (j *judge) controlOf(name string) repos.Control {
	control, gitDir := repos.ControlOf(name, j.disk.has)
	if control == repos.None || j.GitHooks || j.GitSettings && control != repos.Hook || !j.vets(name) || j.claims.hold(gitDir) ||
		word.Nearest(j.Lent, word.Lower(name)) != nil {
		return repos.None
	}
	return control
}

func (j *judge) vets(name string) bool {
	return j.repos.Guards(name) && !slices.ContainsFunc(j.Changes, func(seen string) bool { return word.Within(name, seen) })
}

// claim notes what may become a repository, or lead to one. A copy or a template fills
// that in any order, so it is looked at afterwards, and no write to it is refused.
func (j *judge) claim(c change) {
	if repos.Completes(c.path, j.disk.has) && j.vets(c.path) {
		j.claims.Add(Claim{Path: path.Dir(c.path)})
	}
	isFolder := c.kind == moves && j.disk.kindOf(c.from) == folder
	switch {
	case !isFolder && !repos.IsDotGit(c.path), !j.vets(c.path), j.disk.isFilled(c.path): // then the call fails
	case !isFolder, !j.repos.Guards(c.from), repos.IsDotGit(c.path) && !repos.IsRepository(c.from, j.disk.has):
		j.claims.Add(Claim{c.path, true})
	default:
		j.claims.follow(c.from, c.path)
	}
}
