//go:build unix

package tree

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/sandbox/points"
)

// isRepo reports whether a folder is git's own. Unless its path says so, it may hold nothing else: git's files are kept less closely.
func isRepo[T any](dir string, entries []T, nameOf func(T) string) bool {
	if path.Base(dir) == ".git" {
		return true
	}
	holds := func(name string) bool {
		_, found := slices.BinarySearchFunc(entries, name, func(e T, name string) int { return strings.Compare(nameOf(e), name) })
		return found
	}
	return holds("HEAD") && holds("objects") && holds("refs") && !holds(".git") &&
		(strings.Contains(dir+"/", ".git/") || !slices.ContainsFunc(entries, func(e T) bool { return isForeign(nameOf(e)) }))
}

func isForeign(name string) bool {
	const gits = "objects refs config description hooks info branches logs packed-refs index shallow worktrees modules lfs reftable rr-cache " +
		"config.worktree gc.log gc.pid git-daemon-export-ok AUTO_MERGE COMMIT_EDITMSG .DS_Store"
	name = strings.TrimSuffix(name, ".lock")
	return !getopt.Listed(gits, name) && !strings.HasSuffix(name, "HEAD")
}

func (e named) nameOf() string { return e.name }

// isMountPoint reports whether a wrapped run has made a file to mount on, and will remove it.
func isMountPoint(dir int, name string, now Entry) bool {
	if now.Mode != typeFile|0o1600 {
		return false
	}
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	return points.IsInUse(file)
}
