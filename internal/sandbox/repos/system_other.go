//go:build !linux

package repos

import (
	"io/fs"
	"os/exec"
	"time"
)

// ChangedAt is the nearest that every system has.
func ChangedAt(info fs.FileInfo) time.Time { return info.ModTime() }

func detach(*exec.Cmd) {}

func hasOtherNames(fs.FileInfo) bool { return false }
