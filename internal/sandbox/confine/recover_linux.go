package confine

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// cover is a rule that can be mounted again. Linux detaches a mount whose file is replaced from outside, as editors and git do.
type cover struct {
	Rule
	dir  int // with name, what is shown if that is neither the path itself nor a blank
	name string
}

// covers opens what the rules show, before any of it is out of sight.
func (s scratch) covers(rules []Rule, mounts []mount) (covers []cover, err error) {
	onBlank := map[string]bool{} // which nothing outside can replace
	for _, m := range mounts {
		onBlank[m.Path] = m.onBlank
	}
	for _, rule := range rules {
		if onBlank[rule.Path] {
			continue
		}
		c := cover{Rule: rule, dir: s.fd, name: s.names[rule.Path]}
		if rule.Mirror {
			c.Access = Hidden
		}
		if rule.From != "" {
			if c.dir, err = unix.Open(rule.From, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err != nil {
				return nil, failed("open", rule.From, err)
			}
			c.name = ""
		}
		if rule.From != "" || rule.Access != Writable {
			covers = append(covers, c)
		}
	}
	return covers, nil
}

// keepCovered returns once a thread has been set apart, which keeps the right to mount that this one is about to drop.
func keepCovered(covers []cover) error {
	const pause = 100 * time.Millisecond // a path that appears changes no mount
	table, err := openTable()
	if err != nil {
		return err
	}
	apart := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		close(apart)
		time.Sleep(pause / 20) // a system call that blocks would hold up the start
		for {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(table), Events: unix.POLLPRI}}, int(pause.Milliseconds()))
			for i := range covers {
				covers[i].mend()
			}
		}
	}()
	<-apart
	return nil
}

// openTable returns a descriptor that can be polled for a change to the mounts.
func openTable() (int, error) {
	table, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return table, failed("open", "/proc/self/mountinfo", err)
}

// mend mounts the cover if its path is bare. After a failure the next round tries again.
func (c *cover) mend() {
	var now unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, c.Path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &now) != nil || now.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return
	}
	dir, name := c.dir, c.name
	switch {
	case c.From != "" || c.Link != "" || c.Access == Copied:
	case c.Access == ReadOnly:
		dir, name = unix.AT_FDCWD, c.Path
	case now.Mode&unix.S_IFMT == unix.S_IFDIR:
		name = "folder"
	default:
		name = "file"
	}
	fd, err := clone(dir, name, c.Access)
	if err == nil {
		_ = attach(fd, c.Path)
	}
	unix.Close(fd)
}
