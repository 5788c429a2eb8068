package checkpoint

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// applier writes a plan to the disk. In each change, Before was seen and After is wanted.
type applier struct {
	*plan
	opened map[string]uint32 // the modes of read-only folders that had to be written to
	failed map[string]bool   // paths, and git directories in which an object did not come back
}

func (pl *plan) apply(work []tree.Change) {
	a := &applier{pl, map[string]uint32{}, map[string]bool{}}
	work = a.moveBack(work)
	for _, c := range slices.Backward(work) {
		if c.Before.Exists() && !a.failed[c.Path] && (!c.After.Exists() || c.Before.IsFolder() != c.After.IsFolder()) {
			a.remove(c)
		}
	}
	done := 0
	for _, state := range []bool{false, true} { // git's objects are back before anything names them
		for _, c := range work {
			if role := gitRole(c); (role == gitState || role == gitIndex) != state {
				continue
			}
			if c.After.Exists() && !a.failed[c.Path] && (!state || !a.failed[c.Path[:c.Repo]]) {
				a.put(c)
			}
			if done++; pl.Progress != nil {
				pl.Progress(done, len(work))
			}
		}
	}
	for dir, mode := range a.opened {
		_ = a.at.SetMode(dir, mode) // it may be gone
	}
	for _, c := range slices.Backward(work) {
		if c.After.IsFolder() && !a.failed[c.Path] {
			a.try(c, func() error { return a.at.SetAttributes(c.Path, c.After) })
		}
	}
}

// try reports whether an act on a path was done. It opens a read-only folder above it.
func (a *applier) try(c tree.Change, act func() error) bool {
	if a.DryRun || a.ctx.Err() != nil {
		return a.DryRun
	}
	err := act()
	if dir := path.Dir(c.Path); errors.Is(err, fs.ErrPermission) {
		if above, _ := a.at.Stat(dir); above.IsFolder() && above.Mode&0o700 != 0o700 && a.at.SetMode(dir, above.Mode|0o700) == nil {
			a.opened[dir], err = above.Mode, act()
		}
	}
	// Later work in a folder that the step made keeps the folder, and is in nobody's way.
	if err != nil && (c.After.Exists() || !errors.Is(err, syscall.ENOTEMPTY)) {
		a.fail(c.Path, tree.Cause(err))
		if a.failed[c.Path] = true; gitRole(c) == gitObject {
			a.failed[c.Path[:c.Repo]] = true
		}
	}
	return err == nil
}

func (a *applier) remove(c tree.Change) {
	if a.try(c, func() error { return a.at.Remove(c.Path, c.Before) }) && c.Repo == 0 && !c.After.Exists() {
		a.result.Removed = append(a.result.Removed, c.Path)
		if a.older[c.Path] {
			a.result.Older = append(a.result.Older, c.Path)
		}
	}
}

func (a *applier) put(c tree.Change) {
	seen := c.Before
	if seen.IsFolder() != c.After.IsFolder() {
		seen = tree.Entry{}
	}
	done := a.try(c, func() error {
		switch {
		case seen.IsFolder():
			return nil
		case seen.SameContent(c.After) && (seen.Inode == c.After.Inode || c.After.Form != tree.Stored):
			return a.at.SetAttributes(c.Path, c.After)
		}
		return a.at.Put(a.objects, c.Path, seen, c.After)
	})
	if done && c.Repo == 0 {
		a.result.Restored = append(a.result.Restored, c.Path)
		if !c.After.IsFolder() {
			a.result.Files, a.result.Bytes = a.result.Files+1, a.result.Bytes+c.After.Size
		}
	}
}
