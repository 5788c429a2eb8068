package sandbox

import (
	"io"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/points"
	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// The keeper's own process starts here. Its arguments are its name, herma's last word, the label, the home, the skeleton, and a tree's points.
func init() {
	if len(os.Args) < 6 || os.Args[0] != "/proc/self/fd/3" || os.Args[1] != keeperName {
		return
	}
	if confine.GainedPrivileges() {
		syscall.Exit(1)
	}
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM) // without their warden, the command's processes could not write
	k := &keeper{label: os.Args[3], home: os.Args[4], skeleton: os.Args[5], lingers: os.Args[2] == "stay"}
	if k.home != "" {
		k.lock = os.NewFile(5, "home")
	}
	if !k.lingers {
		k.end()
	}
	out, err := resume(io.NewSectionReader(os.NewFile(4, "journal"), 0, math.MaxInt64), k.lingers)
	if err == nil { // or else herma was killed before the command could start
		if k.lingers {
			k.stay(out)
		}
		if out.halt(); out.Whole {
			out.repos.Check(out.repos.Everywhere(), repos.Folders{})
		}
		out.end(false)
		points.Clear(out.Rules.Shadows.Points())
	}
	points.Clear(os.Args[6:])
	k.leave()
	syscall.Exit(0)
}

// stay waits for the command's last process. It ends them if herma goes without a word.
func (k *keeper) stay(out *lookout) {
	lifeline, err := unixConn(os.Stdin)
	if err != nil {
		k.end()
		return
	}
	word := make([]byte, 1)
	if _, files := receive(lifeline, word); files[0] != nil {
		out.ward(postOf(files))
	}
	killed := make(chan struct{})
	go func() {
		if n, _ := lifeline.Read(word); n == 0 {
			close(killed)
		}
	}()
	for len(k.processes()) > 0 {
		select {
		case <-killed:
			k.end()
		case <-time.After(keeperPoll):
		}
	}
}

func (k *keeper) end() {
	for _, pid := range k.processes() {
		_ = unix.Kill(pid, unix.SIGTERM) // it may have just ended
	}
	deadline := time.Now().Add(keeperGrace)
	for pids := k.processes(); len(pids) > 0; pids = k.processes() {
		if time.Now().After(deadline) {
			for _, pid := range pids {
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		}
		time.Sleep(keeperGrace / 50)
	}
}
