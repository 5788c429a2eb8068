// Package preview works out what a command would destroy, by looking at the disk
// and asking git. It never runs the command or any part of it.
package preview

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/action"
)

// Impact is what a command would destroy. A file is anything but a folder.
type Impact struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// NotInGit counts the files whose content no commit holds, or whose repository goes too.
	NotInGit int `json:"not_in_git"`
	// Complete says that nothing was left out, for lack of time or because it is unknown.
	Complete bool `json:"complete"`
	// Superset says that some of the files counted may be left alone.
	Superset bool `json:"superset,omitempty"`

	Folders     int `json:"folders,omitempty"`
	Overwritten int `json:"overwritten,omitempty"` // of Files
	Modified    int `json:"modified,omitempty"`    // of NotInGit, as are the next two
	Untracked   int `json:"untracked,omitempty"`
	Ignored     int `json:"ignored,omitempty"`
	Staged      int `json:"staged,omitempty"` // entries in git's index that change
	Commits     int `json:"commits,omitempty"`
	Stashes     int `json:"stashes,omitempty"`
	Refs        int `json:"refs,omitempty"` // that move or go

	Remote   bool     `json:"remote,omitempty"`   // a push changes a remote repository
	Examples []string `json:"examples,omitempty"` // of NotInGit, safe to print
	Unknown  []string `json:"unknown,omitempty"`  // why more may be lost, safe to print

	assessed  bool // there was a loss to look at
	outOfTime bool
	unsorted  bool // git did not say which files it holds
}

// Most of the 300 ms go to the walk; asking git about what it found gets the rest.
const (
	walkBudget = 200 * time.Millisecond
	gitBudget  = 300 * time.Millisecond
)

// Assess previews the findings' losses. It returns nil if they have none.
func Assess(ctx context.Context, findings []action.Finding) *Impact {
	return assess(ctx, findings, walkBudget, gitBudget)
}

func assess(ctx context.Context, findings []action.Finding, forWalk, inAll time.Duration) *Impact {
	if !slices.ContainsFunc(findings, func(f action.Finding) bool { return len(f.Losses) > 0 }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, inAll)
	defer cancel()
	walkCtx, endWalk := context.WithTimeout(ctx, forWalk)
	defer endWalk()

	im := &Impact{assessed: true}
	var files []string
	w := Walker{Visit: func(v Victim) {
		if im.count(v) {
			files = append(files, v.Path)
		}
	}}
	im.outOfTime = w.Walk(walkCtx, lossesOf(findings)) != nil
	im.Unknown, im.Remote, im.Commits, im.Stashes = w.Doubts, w.Remote, w.Commits, w.Stashes
	for _, lost := range w.Repos {
		im.Staged += len(lost.staged)
		im.Refs += len(lost.Refs)
	}
	im.sortByGit(ctx, files, &w, workingDir(findings))
	im.Complete = !im.outOfTime && !im.unsorted && len(im.Unknown) == 0
	return im
}

// count reports whether v counts as a file.
func (im *Impact) count(v Victim) bool {
	if v.Info.IsDir() {
		im.Folders++
		return false
	}
	im.Files++
	im.Superset = im.Superset || v.Odds == Possible
	if v.Info.Mode().IsRegular() {
		im.Bytes += v.Info.Size()
	}
	if v.Replaced {
		im.Overwritten++
	}
	return true
}

func workingDir(findings []action.Finding) string {
	for i := range findings {
		for _, loss := range findings[i].Losses {
			if loss.Dir != "" {
				return loss.Dir
			}
		}
	}
	return ""
}

func lossesOf(findings []action.Finding) (losses []action.Loss) {
	for i := range findings {
		losses = slices.Concat(losses, findings[i].Losses, findings[i].Besides)
	}
	return losses
}

// Victims lists the paths that some losses may destroy, and says why there may be more.
func Victims(ctx context.Context, losses []action.Loss) (names []string, doubt string) {
	w := Walker{Visit: func(v Victim) {
		if !v.Info.IsDir() || isEmptyFolder(v.Path) {
			names = append(names, v.Path)
		}
	}}
	if w.Walk(ctx, losses) != nil {
		return names, "there was no time to find all that it destroys"
	}
	return names, cmp.Or(w.Doubts...)
}

func isEmptyFolder(name string) bool {
	entries, err := os.ReadDir(name)
	return err == nil && len(entries) == 0
}

// Expand returns the paths that an absolute pattern matches, with links resolved: the last one only if follow is set.
func Expand(ctx context.Context, pattern string, follow bool) (names []string) {
	w := Walker{ctx: ctx}
	for _, found := range w.expand("/", pattern) {
		if v, ok := w.locate(found.text, follow); ok {
			names = append(names, v.Path)
		}
	}
	return names
}
