package warden

import (
	"time"

	"golang.org/x/sys/unix"
)

// keepHidden follows what the person does to secrets and to the folders around them.
func (w *Warden) keepHidden() {
	const pause = 100 * time.Millisecond // a path that appears changes no mount
	mirrors := make([]mirror, len(w.Mirrors))
	for i := range mirrors {
		mirrors[i] = mirror{Mirror: w.Mirrors[i], post: &w.post}
	}
	select { // a system call that blocks would hold up the start
	case <-w.stopped:
		return
	case <-time.After(pause / 20):
	}
	watched := []unix.PollFd{{Fd: int32(w.post.Table.Fd()), Events: unix.POLLPRI}, {Fd: int32(w.stop), Events: unix.POLLIN}}
	for refreshed := time.Now(); ; {
		if _, _ = unix.Poll(watched, int(pause.Milliseconds())); watched[1].Revents != 0 {
			return
		}
		if w.hideBare(); time.Since(refreshed) >= 4*pause {
			for i := range mirrors {
				mirrors[i].refresh(w.stopped)
			}
			refreshed = time.Now()
		}
	}
}

// hideBare covers the secrets that no mount does. Linux detaches a mount whose file is replaced from outside, as a new login's is.
// After a failure the next round tries again.
func (w *Warden) hideBare() {
	for _, name := range w.Secrets {
		now := w.post.reach(name, 0) // it may have become a link, which the mount follows too
		if now.Mode == 0 || now.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
			continue
		}
		_ = w.post.send(func(e *errand) {
			if e.enter(); isFolder(now) {
				e.must(unix.SYS_MOUNT, e.text("tmpfs"), e.text(name), e.text("tmpfs"), unix.MS_RDONLY)
			} else {
				e.must(unix.SYS_MOUNT, e.text("/dev/null"), e.text(name), 0, unix.MS_BIND)
			}
		})
	}
}
