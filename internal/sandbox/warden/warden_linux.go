package warden

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// IsDeserted reports that the command's last process has gone. Without a listener it cannot tell.
func (p Post) IsDeserted() bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(p.Listener.Fd())}}, 0)
	return n > 0
}

// CanRead reports whether this process may read a child's memory, which some machines forbid.
// Outside a user namespace, a command of root's can also become a user whom only a capability may read.
func CanRead(child int, asAnyUser bool) bool {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // then it has none
	return errors.Is(caller{thread: child}.read(0, []byte{0}), unix.EFAULT) && (!asAnyUser || sets[0].Effective&(1<<unix.CAP_SYS_PTRACE) != 0)
}

// Warden answers one command's calls.
type Warden struct {
	judge
	post       Post
	stop       int // an event counter
	serving    sync.WaitGroup
	active     activity
	hasRefused atomic.Bool
	refused    []string
	spared     map[string]repos.Content
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32 // negative
	flags uint32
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
	w := &Warden{judge: judge{Rules: rules, disk: disk(post.Root.Fd()), repos: watch, claims: claims}, post: post, stop: stop, spared: map[string]repos.Content{}}
	w.active.threads = map[int]int{}
	w.names = slices.AppendSeq(slices.Collect(maps.Keys(rules.Guarded)), maps.Keys(rules.Lent))
	w.serving.Go(w.serve)
	return w, nil
}

// Stop leaves the next calls waiting. It returns the post, and the first paths that were refused.
func (w *Warden) Stop() (Post, []string) {
	_, _ = unix.Write(w.stop, []byte{1, 7: 0}) // a counter at 0 takes it
	w.serving.Wait()
	unix.Close(w.stop)
	return w.post, w.refused
}

func (w *Warden) serve() {
	watched := []unix.PollFd{{Fd: int32(w.post.Listener.Fd()), Events: unix.POLLIN}, {Fd: int32(w.stop), Events: unix.POLLIN}}
	const pause = 100 * time.Millisecond
	for looked := time.Now(); ; {
		n, err := unix.Poll(watched, int(pause.Milliseconds()))
		if time.Since(looked) >= pause {
			w.hideBare()
			looked = time.Now()
		}
		if n == 0 || errors.Is(err, unix.EINTR) {
			continue
		} else if watched[0].Revents&unix.POLLIN == 0 || watched[1].Revents != 0 {
			return
		}
		var r request
		if w.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&r)) != nil {
			continue // a signal has come first
		}
		w.active.note(int(r.thread))
		answer := w.answer(&r)
		_ = w.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) // the caller has been killed
		w.active.note(int(r.thread))                                        // again, since it slept until now
	}
}

func (w *Warden) ioctl(request uintptr, argument unsafe.Pointer) error {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, w.post.Listener.Fd(), request, uintptr(argument)); errno == 0 {
			return nil
		} else if errno != unix.EINTR {
			return errno
		}
	}
}

func (w *Warden) answer(r *request) response {
	goOn := response{id: r.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	fail := func(err error) response {
		errno, _ := errors.AsType[unix.Errno](err)
		return response{id: r.id, errno: -int32(cmp.Or(errno, unix.EIO))}
	}
	w.caller = caller{int(r.thread), w.disk}
	c, err := r.change(w.caller)
	if err != nil {
		return fail(err)
	} else if c.path == "" {
		return goOn
	}
	switch w.decide(c) {
	case pass:
		return goOn
	case unsupported:
		return fail(unix.EINVAL)
	case save:
		if err := w.save(c.path, path.Base(c.from)); err == nil {
			return response{id: r.id}
		} else if !errors.Is(err, unix.EROFS) {
			return fail(err)
		}
	case refuse:
	}
	return fail(w.refusal(c))
}

func (w *Warden) refusal(c change) unix.Errno {
	const mostNoted = 100
	cause := c.path
	w.hasRefused.Store(true)
	if w.holdsStill(c.from) {
		if cause = c.from; c.kind == hardLinks || !w.guards(c.from) {
			return unix.EXDEV // as across a mount, so the caller may copy it
		}
	}
	if len(w.refused) < mostNoted && !slices.Contains(w.refused, cause) {
		w.refused = append(w.refused, cause)
	}
	if c.kind == writes && slices.Contains(w.refused, c.path) && !w.guards(c.path) {
		w.spare(c.path)
	}
	return unix.EROFS
}
