package warden

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// followProc follows a link in /proc, where "self" would be the warden, and most links are open files.
func (w *walk) followProc(link spot, after string, isLast bool) (spot, error) {
	target, err := link.target()
	if link.path == "/proc/self" || link.path == "/proc/thread-self" {
		if number, ok := strings.CutPrefix(after, "fd/"); ok && w.limits == 0 {
			number, below, _ := strings.Cut(number, "/")
			if fd, err := strconv.ParseUint(number, 10, 31); err == nil && (below != "" || w.follows) {
				return w.followDescriptor(int32(fd), below)
			}
		}
		depth := 0
		if err != nil { // the sandbox has its own processes, and the warden is not one of them
			depth = 1
		}
		if target, err = strconv.FormatUint(w.number("NStgid", depth, 10), 10), nil; link.name == "thread-self" {
			target += "/task/" + strconv.FormatUint(w.number("NSpid", depth, 10), 10)
		}
	}
	switch {
	case err != nil:
		return spot{}, err
	case w.at == "/proc":
		return w.follow(join(target, after))
	case w.hands.now != w.hands.own && int(link.stat.Uid) != w.hands.now.user, // only the warden may look into that process
		w.purpose == onlyReads && !w.mayInspect(&link):
		return spot{}, unix.EACCES
	case w.limits&unix.RESOLVE_NO_MAGICLINKS != 0:
		return spot{}, unix.ELOOP
	case w.limits&(scoped|unix.RESOLVE_NO_XDEV) != 0:
		return spot{}, unix.EXDEV
	}
	if isLast && w.purpose == onlyReads {
		if found, err := w.enterLink(link); found.name != "" || err != nil {
			return found, err
		}
	}
	var held unix.Statx_t
	_ = unix.Statx(link.dir, link.name, 0, described, &held) // then it is like nothing else
	if isLast {                                              // another process's file counts only if the command's name for it is the same file
		w.held = &held
	} else if err := w.check(target, held); err != nil {
		return spot{}, err
	}
	return w.followName(target, after)
}

func (w *walk) followDescriptor(fd int32, below string) (found spot, err error) {
	if below == "" {
		found, err = w.enterDescriptor(fd)
	} else if name, failure := w.nameOf(fd); failure != nil {
		err = failure
	} else {
		found, err = w.followName(name, below)
	}
	if errors.Is(err, unix.EBADF) {
		err = unix.ENOENT
	}
	return found, err
}

// enterDescriptor ends at one of the caller's own open files.
func (w *walk) enterDescriptor(fd int32) (spot, error) {
	own, err := w.descriptor(fd)
	if err != nil {
		return spot{}, err
	}
	found := nameless(own)
	isOpen := w.purpose == unscreened || found.isReadable(unix.AT_FDCWD, w.proc("fdinfo/"+strconv.Itoa(int(fd))))
	if isOpen && (w.purpose == onlyReads || found.is(unix.S_IFREG) && found.stat.Nlink == 0) {
		return found, nil
	}
	name, err := os.Readlink(found.name)
	if unix.Close(own); err != nil {
		return spot{}, err
	}
	w.held, w.follows = &found.stat, false
	return w.followName(name, "")
}

func nameless(own int) spot { return spot{dir: own, name: ownFile(own), stat: describe(own)} }

// enterLink ends at what one of the command's processes holds, or at no spot if that has to be found by its name.
func (w *walk) enterLink(link spot) (spot, error) {
	own, err := unix.Openat(link.dir, link.name, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return spot{}, err
	}
	if found := nameless(own); path.Base(w.at) != "fd" || found.isReadable(link.dir, "../fdinfo/"+link.name) {
		return found, nil
	}
	return spot{}, unix.Close(own)
}

// isReadable reports whether opening a file anew gives no more than the descriptor does that /proc describes at a path.
func (s *spot) isReadable(dir int, info string) bool {
	if !s.is(unix.S_IFREG) {
		return true
	}
	var position, flags, mount, inode uint64
	_, err := fmt.Sscanf(readWholeAt(dir, info), "pos: %d\nflags: %o\nmnt_id: %d\nino: %d", &position, &flags, &mount, &inode)
	return err == nil && flags&(unix.O_PATH|unix.O_WRONLY) == 0 && mount == s.stat.Mnt_id && inode == s.stat.Ino
}

// public are the entries of a process that /proc lets anyone open. Some check the reader later.
var public = strings.Fields("cgroup children cmdline comm cpuset gid_map io limits loginuid mountinfo mounts net oom_adj oom_score oom_score_adj " +
	"sched schedstat sessionid stat statm status task uid_map wchan")

// mayInspect reports whether the caller could itself open something in /proc. Landlock lets it look only into the command's processes.
func (c *caller) mayInspect(s *spot) bool {
	rest, isInProc := strings.CutPrefix(s.path, "/proc/")
	parts := strings.Split(rest, "/")
	if _, err := strconv.Atoi(parts[0]); err != nil { // a namespace's settings are those of the warden's
		return s.is(unix.S_IFDIR) || isInProc && (parts[0] != "sys" || s.stat.Mode&unix.S_IROTH != 0)
	}
	entry := 1
	if len(parts) > 2 && parts[1] == "task" {
		entry = 3
	}
	if len(parts) == entry || slices.Contains(public, parts[entry]) {
		return true
	}
	process, err := s.relative("/proc/" + path.Join(parts[:entry]...))
	return err == nil && (c.hands.now == c.hands.own || int(s.stat.Uid) == c.hands.now.user) && c.isCommands(s.dir, process)
}

// isCommands tells the command's threads from those that herma has in its namespace: an errand's, and a tree's first process.
func (c *caller) isCommands(dir int, process string) bool {
	const filters = "Seccomp_filters"
	var mounts unix.Statx_t
	if unix.Statx(dir, process+"/ns/mnt", 0, described, &mounts) != nil || !isSame(mounts, describe(int(c.mirrors.post.Mounts.Fd()))) {
		return false
	}
	theirs, herma := caller{state: readWholeAt(dir, process+"/status")}, caller{thread: os.Getpid()}
	return theirs.status(filters) != "" && theirs.status("Tgid") != "1" && theirs.number(filters, 0, 10) > herma.number(filters, 0, 10)
}

// followName takes the name of an open file, which starts at the command's root even if the caller has another.
func (w *walk) followName(name, after string) (spot, error) {
	dir, last := path.Split(name)
	if err := w.jump(path.Clean(dir)); err != nil {
		return spot{}, err
	}
	return w.follow(strings.TrimLeft(join(last, after), "/"))
}
