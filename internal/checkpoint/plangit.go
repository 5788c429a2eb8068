package checkpoint

import (
	"bytes"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// addRepo takes back all that a step did to a repository's state, or none of it.
// It reports whether that changes what the repository says of its files.
func (pl *plan) addRepo(r *record, dir string, changes []tree.Change) bool {
	var due []tree.Change
	movesState := false
	for _, c := range changes {
		verdict, role := pl.judgeGit(r, c, changes), gitRole(c)
		if verdict == conflict || verdict == putBack && c.Before.IsLost() && role != gitTrace {
			pl.conflict(c.Path)
			return false
		} else if verdict == putBack && !c.Before.IsLost() {
			due, movesState = append(due, c), movesState || role == gitState || role == gitIndex
		}
	}
	head, headChanged := changeAt(changes, dir+"/HEAD")
	wasDeleted := headChanged && !head.After.Exists()
	switch {
	case movesState && r.Overlapped && !pl.Force && !wasDeleted:
		pl.hold(dir, whyShared)
		return false
	case headChanged && !head.Before.Exists():
		pl.removeRepo(dir, changes)
		return true
	case movesState && !pl.addDropped(r, dir):
		return false
	}
	for _, c := range due {
		if pl.isRepacked(r, c) {
			pl.wantRepacked(r, c)
		} else {
			pl.want(c)
		}
	}
	if words := pl.gitWords(changes); len(words) > 0 && slices.ContainsFunc(due, func(c tree.Change) bool { return gitRole(c) != gitTrace }) {
		pl.result.Restored = append(pl.result.Restored, "taken back in git: "+strings.Join(words, ", "))
	}
	return movesState && !wasDeleted
}

func (pl *plan) judgeGit(r *record, c tree.Change, all []tree.Change) verdict {
	dir, now, inexact := c.Path[:c.Repo], pl.state(c.Path), r.Inexact
	switch role := gitRole(c); {
	case role == gitObject:
		if c.Before.Exists() && !now.SameContent(c.Before) && (!now.Exists() || now.Same(c.After)) {
			return putBack
		}
		return leave
	case role == gitTrace:
		if !now.Same(c.Before) && now.Same(c.After) {
			return putBack
		}
		return leave
	case role == gitIndex && now.Exists():
		staged, before, after := tree.ReadStart(c.Path, 1<<30), pl.content(c.Before), pl.content(c.After)
		if planned, ok := pl.wanted[c.Path]; ok {
			staged = pl.content(planned.After)
		}
		if c.Before.Exists() && (sameStaged(before, after) || sameStaged(staged, before)) {
			return leave
		} else if !inexact && sameStaged(staged, after) {
			return putBack
		}
	case isRef(c) && !pl.Force && !c.Before.Exists() && pl.isCheckedOutSince(r, c, all):
		return conflict
	case pl.isRepacked(r, c):
		return pl.judgeRepacked(r, c)
	case isRef(c) && !pl.Force && !now.Exists():
		_, repacked := changeAt(all, dir+"/packed-refs")
		if pl.state(dir+"/packed-refs").Mtime > r.Ended.UnixNano() || !repacked && c.Before.Exists() && c.After.Exists() {
			return pl.judgePacked(c, inexact)
		}
	}
	return pl.judge(c, inexact)
}

// isCheckedOutSince reports whether HEAD was moved to a branch after the step that made it.
func (pl *plan) isCheckedOutSince(r *record, c tree.Change, all []tree.Change) bool {
	dir, ref := c.Path[:c.Repo], inRepo(c)
	// The step may have switched to it, made it by a first commit, or only unpacked it.
	for _, name := range []string{"/HEAD", "/logs/HEAD", "/packed-refs"} {
		if _, changed := changeAt(all, dir+name); changed {
			return false
		}
	}
	_, planned := pl.wanted[dir+"/HEAD"]
	was, known := r.Packed[c.Path]
	if !known {
		was = pl.packed(dir)[ref]
	}
	return !planned && readLine(dir+"/HEAD") == "ref: "+ref && was == ""
}

func (pl *plan) packed(dir string) map[string]string {
	if planned, ok := pl.wanted[dir+"/packed-refs"]; ok {
		return packedRefs(pl.content(planned.After))
	}
	if pl.packedRefs[dir] == nil {
		pl.packedRefs[dir] = packedRefs(tree.ReadStart(dir+"/packed-refs", mostPackedRefs))
	}
	return pl.packedRefs[dir]
}

// judgePacked judges a ref that has no file of its own now, when git has packed refs since the step.
func (pl *plan) judgePacked(c tree.Change, inexact bool) verdict {
	switch value := pl.packed(c.Path[:c.Repo])[inRepo(c)]; {
	case value == "":
		return pl.judge(c, inexact)
	case value == string(bytes.TrimSpace(pl.content(c.Before))):
		return leave
	case value == string(bytes.TrimSpace(pl.content(c.After))) && c.Before.Exists() && !inexact:
		return putBack // a file of its own goes before the packed value
	}
	return conflict
}

// removeRepo removes a repository that the step made, unless it has gained a ref or the like since.
func (pl *plan) removeRepo(dir string, changes []tree.Change) {
	if !pl.state(dir + "/HEAD").Exists() {
		return
	}
	if !pl.empty(dir, func(c tree.Change) bool {
		_, made := changeAt(changes, c.Path)
		return made || gitRole(c) != gitState
	}) {
		pl.conflict(dir)
		return
	}
	if c, found := changeAt(changes, dir); found && !c.Before.IsFolder() {
		pl.want(c)
	}
	pl.result.Removed = append(pl.result.Removed, dir)
}

// addDropped plans the return of the objects that git has dropped since a step, which its older refs may need.
func (pl *plan) addDropped(step *record, dir string) bool {
	if pl.dropped == nil {
		pl.dropped = slices.DeleteFunc(pl.read(stepsFolder, false), func(r *record) bool { return r.Kind != kindGit })
	}
	var due []tree.Change
	for _, r := range pl.dropped {
		if r.Ended.Before(step.Time) {
			continue
		}
		sound := r.load() == nil && !r.Inexact
		for _, c := range r.changes {
			if c.Path[:c.Repo] == dir && !pl.state(c.Path).Exists() {
				if sound = sound && !c.Before.IsLost(); !c.Before.IsLost() {
					due = append(due, c)
				}
			}
		}
		if !sound && !pl.Force {
			pl.conflict(dir + "/objects")
			return false
		}
	}
	for _, c := range due {
		pl.want(c)
	}
	return true
}
