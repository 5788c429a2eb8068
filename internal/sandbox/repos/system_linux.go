package repos

import (
	"io/fs"
	"os/exec"
	"syscall"
	"time"
)

// ChangedAt is the time that no program can set.
func ChangedAt(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// detach keeps the terminal's Ctrl-C from a command.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func hasOtherNames(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }
