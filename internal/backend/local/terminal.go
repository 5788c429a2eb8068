//go:build unix

package local

import (
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/herma-guard/herma/internal/backend"
)

// stopDelay lets a stop signal reach every thread of this process.
const stopDelay = 100 * time.Millisecond

// terminal is the controlling terminal while a command shares it. A nil
// terminal stands for a command that shares none.
//
// Only one process group holds a terminal. The command gets it from the start,
// unless this process is part of a pipeline: a pager there needs it too, so the
// command gets it when it first tries to use it.
type terminal struct {
	tty       *os.File
	group     int         // the command's
	wanted    bool        // the command is to hold the terminal whenever this process could
	lent      bool        // it holds it now
	modes     *term.State // as they were when it was lent
	stopRelay func()
}

func sharedTerminal(command backend.Command) *terminal {
	stdin, ok := command.Stdin.(*os.File)
	if !ok || command.PTY {
		return nil
	}
	_, err := foreground(stdin)
	isTerminal := err == nil
	if !isTerminal && stdin != os.Stdin {
		return nil
	}
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return &terminal{tty: tty, wanted: isTerminal && !isPipe(os.Stdout)}
}

// foreground fails unless tty is the controlling terminal.
func foreground(tty *os.File) (group int, err error) {
	conn, err := tty.SyscallConn()
	if err != nil {
		return 0, err
	}
	if closed := conn.Control(func(fd uintptr) { group, err = unix.IoctlGetInt(int(fd), unix.TIOCGPGRP) }); closed != nil {
		return 0, closed
	}
	return group, err
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

func (t *terminal) fd() int { return int(t.tty.Fd()) }

// ours reports whether this process is in the foreground.
func (t *terminal) ours() bool {
	group, err := foreground(t.tty)
	return err == nil && group == syscall.Getpgrp()
}

func (t *terminal) processAttributes() *syscall.SysProcAttr {
	if t == nil {
		return &syscall.SysProcAttr{Setsid: true}
	}
	if t.lent = t.wanted && t.ours(); t.lent {
		t.modes, _ = term.GetState(t.fd())
	}
	return &syscall.SysProcAttr{Setpgid: true, Foreground: t.lent, Ctty: t.fd()}
}

func (t *terminal) started(group int) {
	if t != nil {
		t.group = group
		t.relaySuspend()
	}
}

// stopped does what a shell's user expects when a signal stops the command.
func (t *terminal) stopped(signal syscall.Signal) {
	switch {
	case t == nil:
		return
	case signal == syscall.SIGTTIN || signal == syscall.SIGTTOU:
		t.wanted = true
		if !t.ours() {
			t.suspend(signal)
		}
	case t.lent:
		t.suspend(syscall.SIGTSTP)
	case signal != syscall.SIGTSTP:
		return // whoever stopped the command will continue it
	default:
		// The relay stopped it along with this process, which runs again.
	}
	t.lend(t.group)
	signalGroup(t.group, syscall.SIGCONT)
}

// lend is for a group that runs already.
func (t *terminal) lend(group int) {
	if t != nil && t.wanted && t.ours() {
		t.modes, _ = term.GetState(t.fd())
		t.lent = unix.IoctlSetPointerInt(t.fd(), unix.TIOCSPGRP, group) == nil
	}
	t.started(group)
}

// suspend stops this process's own job, and returns once it is continued. The
// kernel drops the signal when there is no shell to do that.
func (t *terminal) suspend(signal syscall.Signal) {
	t.takeBack()
	_ = syscall.Kill(0, signal)
	time.Sleep(stopDelay)
}

// takeBack makes this process the foreground again. Doing so from the
// background needs SIGTTOU blocked, which Go offers only between fork and exec.
// So a child does it, and then fails to run a directory.
func (t *terminal) takeBack() {
	if t.lent {
		t.lent = false
		attributes := &syscall.SysProcAttr{Foreground: true, Pgid: syscall.Getpgrp(), Ctty: t.fd()}
		_, _ = syscall.ForkExec("/", nil, &syscall.ProcAttr{Sys: attributes})
	}
}

const relayScript = `trap '' INT QUIT TTIN TTOU; trap 'kill -TSTP -- "-$0"' TSTP; while read -r || (($? > 128)); do :; done`

// relaySuspend passes Ctrl-Z on while the command does not hold the terminal.
// A small process does that, because a Go program that has once caught SIGTSTP
// can never again be stopped by it.
func (t *terminal) relaySuspend() {
	if t.lent || t.stopRelay != nil {
		return
	}
	bash, err := findBash("/bin/bash", "bash") // it runs outside the sandbox, and commands can write to folders on PATH
	if err != nil {
		return
	}
	relay := exec.Command(bash, "--norc", "-c", relayScript, strconv.Itoa(t.group))
	relay.Env = []string{}
	// The pipe ends the relay if this process dies.
	if _, err := relay.StdinPipe(); err != nil || relay.Start() != nil {
		return
	}
	t.stopRelay = func() {
		_ = relay.Process.Kill()
		_ = relay.Wait()
	}
}

// finish takes the terminal back. A command that was killed had no chance to
// undo raw mode or turn echo back on.
func (t *terminal) finish(killed bool) {
	if t == nil || !t.lent {
		return
	}
	t.takeBack()
	if killed && t.modes != nil && t.ours() {
		_ = term.Restore(t.fd(), t.modes)
	}
}

func (t *terminal) close() {
	if t == nil {
		return
	}
	if t.stopRelay != nil {
		t.stopRelay()
	}
	t.tty.Close()
}
