package supervisor

import (
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// protectUnkept makes read-only what the checkpoint could not take, since nothing would ask about a loss that no hook sees.
func (r *run) protectUnkept(step *checkpoint.Checkpoint) {
	if step != nil {
		for _, gap := range step.Unkept {
			if isFile(gap.Path) {
				r.protect(gap.Path)
			} else if sandbox.IsOwnFolder(gap.Path) { // the program could open it again, and no search for keys has seen inside
				r.tree.Hidden = append(r.tree.Hidden, gap.Path)
			}
		}
	}
}

// explain tells the refused paths apart by their reasons, and adds what has changed out of the checkpoints' sight.
func (r *run) explain(report *Report, step *checkpoint.Checkpoint, began time.Time) {
	if step == nil {
		step = &checkpoint.Checkpoint{}
	}
	for _, name := range slices.Concat(report.Refused, report.Covered) {
		switch {
		case slices.ContainsFunc(r.keyed, func(keyed string) bool { return paths.Resolve(keyed, true) == name }):
			report.Keyed = append(report.Keyed, name)
		case slices.ContainsFunc(step.Unkept, func(gap checkpoint.Gap) bool { return word.Within(name, gap.Path) }):
			report.Unkept = append(report.Unkept, name)
		}
	}
	report.Refused = slices.DeleteFunc(report.Refused, func(name string) bool { return slices.Contains(report.Keyed, name) })
	for _, gap := range step.Rebuilt {
		if hasChanged(gap.Path, began) {
			report.Unshown = append(report.Unshown, gap.Path)
		}
	}
}

func hasChanged(dir string, since time.Time) (has bool) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // what cannot be listed cannot be run
		if err == nil {
			if info, err := entry.Info(); err == nil && repos.ChangedAt(info).After(since) {
				has = true
				return fs.SkipAll
			}
		}
		return nil
	})
	return has
}
