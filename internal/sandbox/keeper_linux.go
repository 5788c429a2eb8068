package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// keeper is a process outside the sandbox that clears up after a command when herma cannot: because
// it has been killed, or because the command has left something running.
type keeper struct {
	label, home, skeleton string
	lifeline              *net.UnixConn // ends when herma does, even by SIGKILL
	lock                  *os.File      // the home, which the process holds too; nil if there is none to open
	book                  *os.File      // the lookout's journal
	process               *os.Process

	lingers bool
	post    warden.Post
}

const (
	keeperName = "herma-keeper"
	// Most keepers have nothing to do, so one waits as a shell, which starts faster than this program.
	keeperScript = `read -r word; [ "$word" = done ] || exec /proc/self/fd/3 "$0" "$word" "$@"`
	keeperPoll   = 500 * time.Millisecond
	keeperGrace  = time.Second // between TERM and KILL
)

func startKeeper(label, home, skeleton string, points []string) (*keeper, error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	book, err := unix.MemfdCreate(keeperName, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	k := &keeper{label: label, home: home, skeleton: skeleton, book: os.NewFile(uintptr(book), "journal")}
	var theirs *os.File
	if k.lifeline, theirs, err = socketPair(unix.SOCK_STREAM); err != nil {
		return nil, errors.Join(err, k.book.Close())
	}
	defer theirs.Close()
	if home != "" {
		k.lock = lockHome(home)
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", keeperScript, keeperName, label, home, skeleton}, points...)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.ExtraFiles = "/", []string{"GOMAXPROCS=1"}, theirs, []*os.File{self, k.book, k.lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		k.lock.Close()
		return nil, errors.Join(fmt.Errorf("starting its keeper: %w", err), k.lifeline.Close(), k.book.Close())
	}
	k.process = cmd.Process
	return k, nil
}

func (k *keeper) journal() *os.File {
	if k == nil {
		return nil
	}
	return k.book
}

// takeOver finds out whether the command has left something running, for which the keeper is to be the warden.
func (k *keeper) takeOver(post warden.Post) {
	if k != nil {
		k.post, k.lingers = post, !post.IsDeserted() && len(k.processes()) > 0
	}
}

func (k *keeper) stays() bool { return k != nil && k.lingers }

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

// finish is called when the command has ended. The keeper gets the post even so: the last to close that waits for its mounts to be undone.
func (k *keeper) finish(lingering *sync.Map, isAbandoned bool) {
	defer k.lock.Close()
	defer k.book.Close()
	word := "stay\n"
	switch {
	case k.lingers && isAbandoned:
		word = "end\n"
	case k.lingers:
		lingering.Store(k.lifeline, nil)
	default:
		word = "done\n"
		if _, err := os.Lstat(k.skeleton); err == nil { // undoing its mounts all at once is quicker than one by one
			k.post.Close()
			k.post = warden.Post{}
		}
		k.leave()
	}
	var rights []byte
	if k.post.Listener != nil {
		var fds []int
		for _, file := range k.post.Files() {
			fds = append(fds, int((*file).Fd()))
		}
		rights = unix.UnixRights(fds...)
	}
	_, _ = io.WriteString(k.lifeline, word)                   // the command may have ended it
	_, _, _ = k.lifeline.WriteMsgUnix([]byte{0}, rights, nil) // apart, or the shell would drop them
	k.post.Close()
	go k.reap(lingering)
}

// reap comes late, since a thread that waits keeps one of Go's processors from the command's start.
func (k *keeper) reap(lingering *sync.Map) {
	_, _ = k.process.Wait() // it has nothing to report
	lingering.Delete(k.lifeline)
	k.lifeline.Close()
}

// leave sweeps if no other command runs. Linux drops a shared lock before it tries for the
// exclusive one, so of two that leave at once, one sweeps.
func (k *keeper) leave() {
	removeSkeleton(k.skeleton)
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
