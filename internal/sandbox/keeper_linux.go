package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// keeper is a process outside the sandbox that clears up after a command when herma cannot: because
// it has been killed, or because the command has left something running.
type keeper struct {
	label, home string
	lifeline    *os.File // ends when herma does, even by SIGKILL
	lock        *os.File // the home, which the process holds too; nil if it cannot be opened
	gone        chan struct{}
}

const (
	keeperName = "herma-keeper"
	// Most keepers have nothing to do, so one waits as a shell, which starts faster than this program.
	keeperScript = `read -r word; [ "$word" = done ] || exec /proc/self/fd/3 "$0" "$word" "$@"`
	keeperPoll   = 500 * time.Millisecond
	keeperGrace  = time.Second // between TERM and KILL
)

func startKeeper(label, home string, sentry *Sentry) (*keeper, error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	theirs, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	k := &keeper{label: label, home: home, lifeline: lifeline, lock: lockHome(home), gone: make(chan struct{})}
	cmd := exec.Command("/bin/sh", "-c", keeperScript, keeperName, label, home)
	for _, g := range sentry.missing {
		cmd.Args = append(cmd.Args, g.root.Name(), g.rest)
	}
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.ExtraFiles = "/", []string{"GOMAXPROCS=1"}, theirs, []*os.File{self, k.lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		k.lock.Close()
		return nil, errors.Join(fmt.Errorf("starting its keeper: %w", err), lifeline.Close())
	}
	go func() {
		_ = cmd.Wait() // it has nothing to report
		close(k.gone)
	}()
	return k, nil
}

// lockHome waits for a sweep that is under way, and keeps off any other.
func lockHome(home string) *os.File {
	if _, err := os.Lstat(home); err != nil {
		_ = create(home, true, 0) // then no placeholder can be made either
	}
	lock, err := os.Open(home)
	if err != nil {
		return nil
	}
	for errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH), unix.EINTR) {
		continue
	}
	return lock
}

// finish is called when the command has ended.
func (k *keeper) finish(lingering *sync.Map) {
	defer k.lock.Close()
	if len(k.processes()) == 0 {
		k.leave()
		_, _ = k.lifeline.WriteString("done\n") // the command may have ended it
		k.lifeline.Close()
		return
	}
	_, _ = k.lifeline.WriteString("stay\n")
	lingering.Store(k.lifeline, nil)
	go func() {
		<-k.gone
		lingering.Delete(k.lifeline)
		k.lifeline.Close()
	}()
}

// leave sweeps if no other command runs. Linux drops a shared lock before it tries for the
// exclusive one, so of two that leave at once, one sweeps.
func (k *keeper) leave() {
	if k.lock != nil && unix.Flock(int(k.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		sweep(k.home)
		_ = unix.Flock(int(k.lock.Fd()), unix.LOCK_UN) // closing it does the same, a moment later
	}
}

// processes lists those that see the command's mounts, which neither a new session nor a nested namespace sheds.
func (k *keeper) processes() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0) // it returns those that it could read
	own, _ := os.Readlink("/proc/self/ns/mnt")
	labelled := map[string]bool{own: false}
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		space, err := os.Readlink("/proc/" + name + "/ns/mnt")
		if err != nil {
			continue // another user's, or it has ended
		}
		if _, known := labelled[space]; !known {
			if mounts, _ := os.ReadFile("/proc/" + name + "/mountinfo"); len(mounts) > 0 {
				labelled[space] = bytes.Contains(mounts, []byte(confine.Name+k.label))
			}
		}
		if labelled[space] {
			pids = append(pids, pid)
		}
	}
	return pids
}

// The keeper's arguments are its name, herma's last word, the label, the home, and the sentry's gaps in pairs.
func init() {
	if len(os.Args) < 5 || os.Args[0] != "/proc/self/fd/3" || os.Args[1] != keeperName {
		return
	}
	if confine.GainedPrivileges() {
		syscall.Exit(1)
	}
	k := &keeper{label: os.Args[3], home: os.Args[4], lifeline: os.Stdin, lock: os.NewFile(4, "home")}
	if os.Args[2] == "stay" {
		k.stay()
	} else {
		k.end()
		sentry := &Sentry{}
		for gaps := os.Args[5:]; len(gaps) >= 2; gaps = gaps[2:] {
			if root, err := os.OpenRoot(gaps[0]); err == nil {
				sentry.missing = append(sentry.missing, gap{root, gaps[1]})
			}
		}
		sentry.Check()
	}
	k.leave()
	syscall.Exit(0)
}

// stay waits for the command's last process. It ends them if herma goes without a word.
func (k *keeper) stay() {
	watched := []unix.PollFd{{Fd: int32(k.lifeline.Fd()), Events: unix.POLLIN}}
	for len(k.processes()) > 0 {
		if n, _ := unix.Poll(watched, int(keeperPoll.Milliseconds())); n <= 0 {
			continue
		}
		if watched[0].Revents&unix.POLLIN == 0 {
			k.end()
		}
		watched = nil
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
