//go:build !linux

package repos

import (
	"io/fs"
	"os/exec"
	"time"
)

func changedAt(info fs.FileInfo) time.Time { return info.ModTime() }

func detach(*exec.Cmd) {}

func hasOtherNames(fs.FileInfo) bool { return false }
