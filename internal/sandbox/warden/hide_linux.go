package warden

import (
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// keepHidden follows what the person does to secrets and to the folders around them.
func (w *Warden) keepHidden() {
	const pause = 100 * time.Millisecond // a path that appears changes no mount
	select {                             // a system call that blocks would hold up the start
	case <-w.stopped:
		return
	case <-time.After(pause / 5):
	}
	w.mirrors.catchUp()
	watched := []unix.PollFd{
		{Fd: int32(w.stop), Events: unix.POLLIN}, {Fd: int32(w.post.Table.Fd()), Events: unix.POLLPRI}, {Fd: int32(w.mirrors.watch.fd), Events: unix.POLLIN},
	}
	stop, table := &watched[0], &watched[1]
	for hidden, surveyed := (time.Time{}), time.Now(); stop.Revents == 0; {
		if w.mirrors.catchUp(); table.Revents != 0 || time.Since(hidden) >= pause {
			w.hideBare()
			hidden = time.Now()
		}
		if time.Since(surveyed) >= 10*pause {
			w.mirrors.lookOver()
			surveyed = time.Now()
		}
		_, _ = unix.Poll(watched, int(w.mirrors.ripen(w.stopped, pause).Milliseconds()))
	}
}

// hideBare covers the secrets that are in sight: those that have been replaced where there is no mirror, and those that have become links.
// After a failure the next round tries again.
func (w *Warden) hideBare() {
	for _, name := range w.Secrets {
		var actual unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, name, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_BTIME, &actual) != nil || actual.Mode&unix.S_IFMT == unix.S_IFCHR {
			continue
		}
		if target, err := filepath.EvalSymlinks(name); target == name {
			w.post.hide(target, actual, w.post.Root)
		} else if err == nil { // the warden knows it by its name alone
			w.post.hide(target, actual, w.post.Root, w.post.Unmirrored)
		}
	}
}

// hide covers a file in those of some views in which it is in sight.
func (p *Post) hide(name string, actual unix.Statx_t, views ...*os.File) {
	for _, root := range views {
		if birthOf(identifyIn(root.Fd(), name)) == birthOf(actual) {
			_ = p.send(func(e *errand) { e.enter(); e.hide(root.Fd(), name, isFolder(actual)) })
		}
	}
}
