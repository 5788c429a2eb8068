// Package preview works out what a command would destroy, by looking at the disk
// and asking git. It never runs the command or any part of it.
package preview

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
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

	// Keep is what it would take to keep all of it.
	Keep Cost `json:"-"`

	assessed  bool // there was a loss to look at
	outOfTime bool
	unsorted  bool // git did not say which files it holds
}

// Cost is what a snapshot needs.
type Cost struct {
	Counted  bool // the walk came to its end
	Paths    int
	Bytes    int64
	Linkable map[uint64]int64 // the bytes that a hard link can keep, by device
	Obstacle string           // something that cannot be kept, safe to print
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

	im := &Impact{assessed: true, Keep: Cost{Linkable: map[uint64]int64{}}}
	var files []string
	w := Walker{Visit: func(v Victim) error {
		im.Keep.add(v)
		if im.count(v) {
			files = append(files, v.Path)
		}
		return nil
	}}
	im.outOfTime = w.Walk(walkCtx, findings) != nil
	im.Keep.Counted = !im.outOfTime
	im.Unknown, im.Remote, im.Commits, im.Stashes = w.Doubts, w.Remote, w.Commits, w.Stashes
	for _, lost := range w.Repos {
		im.Staged += len(lost.Index)
		im.Refs += len(lost.Refs)
	}
	im.sortByGit(ctx, files, &w, workingDir(findings))
	im.Complete = !im.outOfTime && !im.unsorted && len(im.Unknown) == 0
	return im
}

// count reports whether v counts as a file.
func (im *Impact) count(v Victim) bool {
	if v.Info == nil || v.Odds == Spare {
		return false
	}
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

func (c *Cost) add(v Victim) {
	c.Paths++
	c.Obstacle = cmp.Or(c.Obstacle, v.Obstacle())
	if v.Info != nil && v.Info.Mode().IsRegular() {
		c.Bytes += v.Info.Size()
		if device, names := identity(v.Info); names == 1 && !v.InPlace && !v.NoLink {
			c.Linkable[device] += v.Info.Size()
		}
		if !isReadable(v) {
			c.Obstacle = display.Visible(v.Path) + " cannot be read"
		}
	}
}

// Obstacle says why a copy of v would not undo what is done to it, or is "".
func (v Victim) Obstacle() string {
	if v.Info == nil {
		return ""
	}
	if v.Info.Mode()&fs.ModeDevice != 0 {
		return display.Visible(v.Path) + " is a device"
	}
	if _, names := identity(v.Info); v.InPlace && names > 1 && v.Info.Mode().IsRegular() {
		return display.Visible(v.Path) + " has other hard links, which a restore may not reach"
	}
	return ""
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
