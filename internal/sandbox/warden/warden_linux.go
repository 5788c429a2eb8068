package warden

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/points"
	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/thread"
)

// Warden answers one command's calls.
type Warden struct {
	judge
	post    Post
	hands   *hands
	stop    int // an event counter
	stopped chan struct{}
	working sync.WaitGroup
	refused []string
	spared  map[string]repos.Content
	shadows shadows
	mirrors mirrors
	screen  screen
	pipes   map[uint64]int // opened for each call that waits for a writer
	stirred bool           // a pipe has been opened, for which a call may be waiting
}

// Start answers calls until it is stopped.
func Start(post Post, rules Rules, watch *repos.Watch, claims *Claims) (*Warden, error) {
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		post.Close()
		return nil, os.NewSyscallError("eventfd", err)
	}
	// The caller and the warden then take turns on one processor. Linux 6.6 brought it.
	_ = unix.IoctlSetInt(int(post.Listener.Fd()), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	w := &Warden{judge: judge{Rules: rules, repos: watch, claims: claims}, post: post, stop: stop, stopped: make(chan struct{}), spared: map[string]repos.Content{}}
	w.names = slices.AppendSeq(slices.Collect(maps.Keys(rules.Guarded)), maps.Keys(rules.Lent))
	w.shadows = shadows{Store: rules.Shadows, post: &w.post, mounted: map[string]birth{}, points: map[string]*points.Set{}}
	w.mirrors = mirrors{Rules: &w.Rules, post: &w.post}
	w.mirrors.start()
	w.screen, w.pipes = newScreen(rules.Exposed, &w.post.Notes), map[uint64]int{}
	w.working.Add(1)
	thread.Apart(func() {
		defer w.working.Done()
		w.serve()
	})
	if len(rules.Secrets)+len(rules.Mirrors) > 0 {
		w.working.Go(w.keepHidden)
	}
	return w, nil
}

// Stop leaves the next calls waiting. It returns the post, and the first paths that were refused.
func (w *Warden) Stop() (Post, []string) {
	_, _ = unix.Write(w.stop, []byte{1, 7: 0}) // a counter at 0 takes it
	close(w.stopped)
	w.working.Wait()
	for _, pipe := range w.pipes {
		unix.Close(pipe)
	}
	w.shadows.close()
	w.mirrors.finish()
	unix.Close(w.stop)
	return w.post, w.refused
}

func (w *Warden) serve() {
	const pause = 10 * time.Millisecond // between tries at what is waiting
	var unable error
	w.hands, unable = takeHands()
	watched := []unix.PollFd{{Fd: int32(w.post.Listener.Fd()), Events: unix.POLLIN}, {Fd: int32(w.stop), Events: unix.POLLIN}}
	for tried := time.Now(); ; {
		timeout := -1
		if len(w.post.Waiting) > 0 {
			for timeout = int(pause.Milliseconds()); w.stirred || time.Since(tried) >= pause; tried = time.Now() {
				w.stirred = false
				w.post.Waiting = slices.DeleteFunc(w.post.Waiting, w.attend)
			}
		}
		if n, _ := unix.Poll(watched, timeout); n > 0 && (watched[0].Revents&deserted != 0 || watched[1].Revents != 0) {
			w.post.Waiting = slices.DeleteFunc(w.post.Waiting, w.attend) // or what has been written to a pipe would be lost
			return
		} else if n <= 0 || watched[0].Revents&unix.POLLIN == 0 {
			continue
		}
		switch call, err := w.post.receive(); {
		case err != nil:
		case unable != nil:
			w.post.answer(&call, 0, unable)
		case !w.attend(call):
			w.post.Waiting = append(w.post.Waiting, call)
		}
	}
}

// attend reports whether it has answered.
func (w *Warden) attend(call Call) bool {
	w.caller = &caller{thread: int(call.Thread), disk: int(w.post.Unmirrored.Fd()), hands: w.hands, mirrors: &w.mirrors}
	result, err := w.carryOut(&call)
	if errors.Is(err, errKernels) && w.screens() && call.onlyReads() {
		result, err = w.openToRead(&call)
	}
	if errors.Is(err, errBlocks) {
		if err = w.caller.interruption(); err == nil {
			return false
		} else if call.signature().kind == locks { // the kernel knows better whether to restart it
			err = errKernels
		}
	}
	if pipe, isHeld := w.pipes[call.ID]; isHeld {
		unix.Close(pipe)
		delete(w.pipes, call.ID)
	}
	w.post.answer(&call, result, err)
	return true
}

func (w *Warden) carryOut(call *Call) (int, error) {
	if call.onlyReads() && call.arguments().get('f', 0)&(unix.O_CREAT|unix.O_TRUNC) == 0 {
		return 0, errKernels
	}
	if w.shadows.meet(w.caller); call.signature().kind == locks {
		return 0, w.flock(call)
	}
	c := &change{}
	defer c.close()
	if err := c.read(call, w.caller); err != nil {
		return 0, err
	}
	if err := w.screenChange(c); err != nil {
		return 0, err
	}
	if root := w.shadowed(c); root != "" {
		return w.shade(call, c, root)
	}
	result, err := w.reflecting(c, func() (int, error) { return w.judgeAndMake(call, c) })
	if err != nil {
		return result, err
	}
	w.stirred = w.stirred || c.to.is(unix.S_IFIFO)
	if w.screen.note(c); w.takesLock(c) {
		w.mirrors.lock()
	} else if w.locksWorkTree(c) {
		w.mirrors.settle()
	}
	return result, nil
}

func (w *Warden) judgeAndMake(call *Call, c *change) (int, error) {
	switch {
	case c.from.name != "" && c.from.isMissing(), c.to.isMissing() && !c.mayMake():
		return 0, unix.ENOENT
	case c.replaces || c.to.isMissing():
	case c.kind == opens && !c.isExclusive(): // it only reads
		return 0, errKernels
	default:
		return 0, unix.EEXIST
	}
	w.trouble, w.hasClaimed = nil, false
	c.partOf = repos.PartOf(c.to.path, w.near(&c.to))
	switch verdict := w.decide(c); {
	case w.trouble != nil:
		return 0, w.trouble
	case verdict == pass:
		defer w.expectIndex(c)()
		return w.makeAndReview(call, c)
	case verdict == save:
		if err := w.save(call, c); !errors.Is(err, unix.EROFS) {
			return 0, err
		}
	case verdict != refuse:
		return 0, errnos[verdict]
	}
	return 0, w.refusal(c)
}

func (w *Warden) refusal(c *change) unix.Errno {
	const mostNoted = 100
	cause := c.to.path
	if w.holdsStill(&c.from) {
		if cause = c.from.path; c.kind == hardLinks || !w.guards(cause) {
			return unix.EXDEV // as across a mount, so the caller may copy it
		}
	}
	if len(w.refused) < mostNoted && !slices.Contains(w.refused, cause) {
		w.refused = append(w.refused, cause)
	}
	if c.kind == opens && slices.Contains(w.refused, c.to.path) && !w.guards(c.to.path) {
		w.spare(&c.to)
	}
	return unix.EROFS
}
